"""Turn rows of cells, from a delimited file or a worksheet, into posts' fields."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, zip_longest

from worker.errors import BadPostError, FileError, Reason
from worker.inputs.files.columns import PostColumns
from worker.inputs.files.headers import (
    HEAD_LENGTH,
    Cells,
    find_header,
    guess_names,
    header_names,
    is_surely_header,
    numbered_name,
)
from worker.inputs.files.rows import Content, RawRow, ReadOptions
from worker.inputs.files.vocabulary import TEXT_NAMES, find_column, named_column

MAX_COLUMNS = 16_384  # as in Excel

# The line on which a row starts, and its cells or the reason that it has none.
TableRow = tuple[int, Cells | BadPostError]


def read_table(
    rows: Iterable[TableRow], options: ReadOptions, *, ragged: bool = False
) -> Iterator[RawRow]:
    """Yield each row below the header. Raises `FileError` first if no column holds the text.

    `ragged` is for a worksheet, where a row of any width still has each cell in the right column.
    """
    rows = _filled_rows(rows)
    head = _read_head(rows, options)
    readable = [(line, cells) for line, cells in head if not isinstance(cells, BadPostError)]
    if not readable:
        if head:
            raise FileError(f"line {head[0][0]}: {head[0][1]}")
        return
    sample = [cells for _, cells in readable]
    if ragged:
        sample = list(zip(*zip_longest(*sample, fillvalue=""), strict=True))
    index = find_header(sample, options)
    header_line, header = (0, None) if index is None else readable[index]
    table = _Table(header, sample, options, ragged=ragged)
    for line, cells in chain(head, rows):
        if line > header_line:
            content = cells if isinstance(cells, BadPostError) else table.content(cells)
            yield RawRow(line, content, table.label_column)


def _filled_rows(rows: Iterable[TableRow]) -> Iterator[TableRow]:
    for line, cells in rows:
        if not isinstance(cells, BadPostError) and len(cells) > MAX_COLUMNS:
            cause = f"the row has more than the limit of {MAX_COLUMNS:,} cells"
            yield line, BadPostError(Reason.TOO_LONG, cause)
        elif isinstance(cells, BadPostError) or "".join(cells).strip():
            yield line, cells


def _read_head(rows: Iterator[TableRow], options: ReadOptions) -> list[TableRow]:
    """Read the first rows, but none past a sure header, as a pipe may be slow to send more."""
    head = []
    for index, (line, cells) in enumerate(rows):
        head.append((line, cells))
        is_header = not isinstance(cells, BadPostError) and is_surely_header(index, cells, options)
        if is_header or len(head) == HEAD_LENGTH:
            break
    return head


class _Table:
    """The names of a table's columns, and which of them hold the text and the label."""

    def __init__(
        self, header: Cells | None, head: Sequence[Cells], options: ReadOptions, *, ragged: bool
    ) -> None:
        self._header = header
        self._names = guess_names(head) if header is None else header_names(header)
        self._ragged = ragged
        text = self._text_column(options.text_column)
        self.label_column = None
        if options.label_column is not None:
            self.label_column = self._column(options.label_column, "--label-column")
        self._columns = PostColumns([n for n in self._names if n != self.label_column], text)
        self._always = {text} | {
            name for number, name in enumerate(self._names, 1) if name != numbered_name(number)
        }

    def content(self, cells: Cells) -> Content:
        """Return a row's fields. An empty cell in a column with no name is left out."""
        if len(cells) != len(self._names) and not self._ragged:
            return BadPostError(
                Reason.MALFORMED_ROW,
                f"expected {len(self._names)} cells in the row and found {len(cells)}; "
                "put a cell that holds the separator or a line break in double quotes",
            )
        beyond = map(numbered_name, range(len(self._names) + 1, len(cells) + 1))
        pairs = zip_longest(chain(self._names, beyond), cells, fillvalue="")
        return self._columns.fields(
            {name: cell for name, cell in pairs if cell or name in self._always}
        )

    def _text_column(self, given: str | int | None) -> str:
        if given is not None:
            return self._column(given, "--text-column")
        if name := find_column(self._names, TEXT_NAMES):
            return name
        raise FileError(
            f"found no text column: {self._describe()}; name or number it with --text-column, "
            "or give --format text if each line is a post"
        )

    def _column(self, given: str | int, option: str) -> str:
        """The name of the column that an option gives by name or by number."""
        wanted = str(given).strip().lower()
        if name := named_column(self._names, wanted):
            return name
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self._names):
            return self._names[int(wanted) - 1]
        raise FileError(f"{option} {given!r} matches no column: {self._describe()}")

    def _describe(self) -> str:
        if self._header is None:
            return f"no header was recognised, and the rows have {len(self._names)} cells"
        return f"the columns are {', '.join(map(repr, self._names))}"
