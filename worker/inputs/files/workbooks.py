"""Read the posts of an xlsx workbook. Its sheets are streamed, so empty areas take no memory."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import date, datetime, time
from itertools import chain, islice
from typing import Any

from worker.errors import FileError
from worker.inputs.files.rows import RawRow, ReadOptions
from worker.inputs.files.tables import TableRow, read_table

_MAX_ROWS = 1_048_576  # as in Excel
# A workbook is a zip file. Real ones unpack to about ten times their size.
_MAX_EXPANSION = 100
_ALWAYS_ALLOWED_BYTES = 16 * 2**20
# A spreadsheet keeps 15 digits of a number.
_EXACT_BELOW = 1e15


def read_workbook(data: bytes, options: ReadOptions) -> Iterator[RawRow]:
    """Return the rows of the one visible sheet that holds posts. Other sheets are passed over."""
    tables, errors = {}, []
    for sheet in _visible_sheets(data):
        rows = read_table(_sheet_rows(sheet), options, ragged=True)
        try:
            if first := next(rows, None):
                tables[sheet.title] = chain([first], rows)
        except _DamagedWorkbookError:
            raise
        except FileError as error:
            errors.append(f"sheet {sheet.title!r}: {error}")
    if len(tables) > 1:
        raise FileError(
            f"the sheets {' and '.join(map(repr, tables))} each hold posts; "
            "hide all but one, or save each as its own file"
        )
    if errors and not tables:
        raise FileError(errors[0])
    return chain(*tables.values())


class _DamagedWorkbookError(FileError):
    """The workbook cannot be read, as opposed to one of its sheets holding no posts."""


@contextmanager
def _reading_workbook() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # openpyxl passes on whatever zipfile and its XML parser raise.
        raise _DamagedWorkbookError(
            f"not a readable workbook ({error}); save it again as xlsx with no password, or as CSV"
        ) from None


def _visible_sheets(data: bytes) -> list[Any]:
    import openpyxl

    # Its warnings are about styles and extensions, which are not read here.
    warnings.filterwarnings("ignore", module=r"openpyxl\.")
    with _reading_workbook():
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(data)).infolist())
        if unpacked > max(_MAX_EXPANSION * len(data), _ALWAYS_ALLOWED_BYTES):
            raise ValueError(f"it unpacks to over the limit of {_MAX_EXPANSION} times its size")
        book = openpyxl.load_workbook(
            io.BytesIO(data), read_only=True, data_only=True, keep_links=False
        )
    return [sheet for sheet in book.worksheets if sheet.sheet_state == "visible"]


def _sheet_rows(sheet: Any) -> Iterator[TableRow]:
    from openpyxl.utils.escape import unescape

    # The size that a sheet declares may be too small, which would cut rows off, or huge.
    sheet.reset_dimensions()
    with _reading_workbook():
        for number, row in enumerate(islice(sheet.values, _MAX_ROWS + 1), 1):
            if number > _MAX_ROWS:
                raise ValueError(f"a sheet has over the limit of {_MAX_ROWS:,} rows")
            if row:
                yield number, [unescape(_cell_text(cell)) for cell in row]


def _cell_text(cell: object) -> str:
    if cell is None:
        return ""
    if isinstance(cell, datetime) and cell.time() == time.min:
        cell = cell.date()
    if isinstance(cell, date | time):
        return cell.isoformat()
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, int | float) and abs(cell) >= _EXACT_BELOW:
        return f"{cell:.14E}"
    if isinstance(cell, float) and cell.is_integer():
        return str(int(cell))
    return str(cell)
