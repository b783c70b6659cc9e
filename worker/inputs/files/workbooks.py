"""The posts of an xlsx workbook, which unlike the other formats is held in memory."""

import io
from collections.abc import Iterator
from datetime import date, time
from itertools import chain

from worker.errors import FileError
from worker.inputs.files.rows import Content, ReadOptions
from worker.inputs.files.tables import read_table

# A spreadsheet keeps 15 digits of a number.
_EXACT_BELOW = 1e15


def read_workbook(data: bytes, options: ReadOptions) -> Iterator[tuple[int, Content]]:
    """The rows of the one visible sheet that holds posts; notes on other sheets are passed over."""
    tables, errors = {}, []
    for name, sheet in _visible_sheets(data).items():
        rows = read_table(enumerate(sheet, 1), options)
        try:
            if first := next(rows, None):
                tables[name] = chain([first], rows)
        except FileError as error:
            errors.append(f"sheet {name!r}: {error}")
    if len(tables) > 1:
        raise FileError(
            f"the sheets {' and '.join(map(repr, tables))} each hold posts; "
            "hide all but one, or save each as its own file"
        )
    if errors and not tables:
        raise FileError(errors[0])
    return chain(*tables.values())


def _visible_sheets(data: bytes) -> dict[str, list[list[str]]]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    try:
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        sheets = [
            book.get_sheet_by_name(sheet.name, load_merged_cells=False)
            for sheet in book.sheets_metadata
            if sheet.typ == SheetTypeEnum.WorkSheet and sheet.visible == SheetVisibleEnum.Visible
        ]
    except CalamineError as error:
        raise FileError(
            f"not a readable workbook ({error}); save it again as xlsx with no password, or as CSV"
        ) from None
    return {
        sheet.name: [list(map(_cell_text, row)) for row in sheet.to_python(skip_empty_area=False)]
        for sheet in sheets
    }


def _cell_text(cell: object) -> str:
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, int | float) and abs(cell) >= _EXACT_BELOW:
        return f"{cell:.14E}"
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)
