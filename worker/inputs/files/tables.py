"""Rows of cells, from a delimited file or a worksheet, as posts' fields."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import chain

from worker.errors import BadPostError, FileError, Reason
from worker.inputs.files.columns import Columns
from worker.inputs.files.headers import (
    HEAD_LENGTH,
    Cells,
    count_names,
    find_header,
    guess_names,
    header_names,
    numbered,
)
from worker.inputs.files.rows import Content, ReadOptions
from worker.inputs.files.vocabulary import TEXT_NAMES, find_column, key

TableRow = tuple[int, Cells | BadPostError]


def read_table(rows: Iterable[TableRow], options: ReadOptions) -> Iterator[tuple[int, Content]]:
    """Each data row, with its line. Raises `FileError` first if the text cannot be located."""
    rows = (row for row in rows if isinstance(row[1], BadPostError) or "".join(row[1]).strip())
    head = _read_head(rows, options)
    readable = [(line, cells) for line, cells in head if not isinstance(cells, BadPostError)]
    if not readable:
        if head:
            raise FileError(f"line {head[0][0]}: {head[0][1]}")
        return
    sample = [cells for _, cells in readable]
    index = find_header(sample, options)
    header_line, header = (0, None) if index is None else readable[index]
    table = _Table(header, sample, options)
    for line, cells in chain(head, rows):
        if line > header_line and not table.repeats_header(cells):
            yield line, cells if isinstance(cells, BadPostError) else table.content(cells)


def _read_head(rows: Iterator[TableRow], options: ReadOptions) -> list[TableRow]:
    """The first rows, up to one that is surely the header: a pipe may be slow to send more."""
    head = []
    for line, cells in rows:
        head.append((line, cells))
        is_header = not isinstance(cells, BadPostError) and count_names(cells, options) > 1
        if is_header or len(head) == HEAD_LENGTH:
            break
    return head


class _Table:
    def __init__(self, header: Cells | None, head: Sequence[Cells], options: ReadOptions) -> None:
        self._header = header
        self._names = guess_names(head) if header is None else header_names(header)
        self._unnamed = {name for n, name in enumerate(self._names, 1) if name == numbered(n)}
        # Empty names at the end are a trailing separator, which a row need not have.
        named = [n for n, cell in enumerate(header or self._names, 1) if cell.strip()]
        self._fewest_cells = named[-1]
        text = self._text_index(options.text_column)
        if options.label_column is not None:
            # Labels are looked up in `meta`, by the name or number that was asked for.
            label = self._index(options.label_column, "--label-column")
            self._names[label] = str(options.label_column)
        self._unnamed.discard(self._names[text])
        self._columns = Columns(self._names, self._names[text])

    def repeats_header(self, cells: Cells | BadPostError) -> bool:
        """Whether this is the header again, as in files that were joined."""
        return cells == self._header and len(self._names) > 1

    def content(self, cells: Cells) -> Content:
        if not self._fewest_cells <= len(cells) <= len(self._names):
            return BadPostError(
                Reason.MALFORMED_ROW,
                f"expected {len(self._names)} cells in the row and found {len(cells)}; "
                "put a cell that holds the separator or a line break in double quotes",
            )
        pairs = zip(self._names, chain(cells, [""] * len(self._names)), strict=False)
        return self._columns.fields(
            {name: cell for name, cell in pairs if cell or name not in self._unnamed}
        )

    def _text_index(self, given: str | int | None) -> int:
        if given is not None:
            return self._index(given, "--text-column")
        if name := find_column(self._names, TEXT_NAMES):
            return self._names.index(name)
        raise FileError(
            f"found no text column: {self._describe()}; name or number it with --text-column, "
            "or give --format text if each line is a post"
        )

    def _index(self, given: str | int, option: str) -> int:
        wanted, keys = str(given).strip().lower(), list(map(key, self._names))
        if wanted in self._names:
            return self._names.index(wanted)
        if key(wanted) in keys:
            return keys.index(key(wanted))
        if wanted.isdecimal() and 1 <= int(wanted) <= len(self._names):
            return int(wanted) - 1
        raise FileError(f"{option} {given!r} matches no column: {self._describe()}")

    def _describe(self) -> str:
        if self._header is None:
            return f"no header was recognised, and the rows have {len(self._names)} cells"
        return f"the columns are {', '.join(map(repr, self._names))}"
