import io

import openpyxl


def workbook(stray=None, **sheets):
    """An xlsx file with these sheets of rows, each with an "x" in the cell `stray`."""
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
        if stray:
            sheet[stray] = "x"
    file = io.BytesIO()
    book.save(file)
    return file.getvalue()
