"""CSV and TSV lines as rows of cells. A stray quote costs at most its own row."""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from operator import itemgetter

from worker.errors import BadPostError, Reason
from worker.inputs.files.headers import HEAD_LENGTH, Cells, count_names, header_rank
from worker.inputs.files.rows import ReadOptions
from worker.inputs.files.tables import TableRow
from worker.inputs.files.vocabulary import LABELS, key
from worker.records import MAX_TEXT_LENGTH

SEPARATORS = ",\t;"

# Under a header of one column, commas are part of the text.
_NO_SEPARATOR = "\x1f"
_IDENTIFIER = re.compile(r"[\w-]{0,40}\d[\w-]{0,40}")


@dataclass(frozen=True)
class _Dialect:
    separator: str
    padded: bool  # a space follows each separator
    always_quoted: bool


def read_delimited(lines: Iterator[str], usual: str, options: ReadOptions) -> Iterator[TableRow]:
    """Each row, with the line on which it starts. `usual` is the separator to expect."""
    head = []
    for line in lines:
        head.append(line)
        if len(head) == HEAD_LENGTH or any(
            count_names(split(line, separator), options) > 1 for separator in SEPARATORS
        ):
            break
    if head:
        yield from _rows(chain(head, lines), _find_dialect(head, usual, options))


def split(line: str, separator: str) -> list[str]:
    """A line's cells if quotes mean nothing."""
    return line.rstrip("\r\n").split(separator)


def _find_dialect(head: list[str], usual: str, options: ReadOptions) -> _Dialect:
    """The dialect of the line that is most like a header; with none, the most regular one."""
    filled = [line for line in head if line.strip()] or head

    def is_irregular(separator: str) -> bool:
        counts = Counter(line.count(separator) for line in filled if separator in line)
        return 2 * max(counts.values(), default=0) <= len(filled)

    candidates = [
        (header_rank(index, split(line, separator), options), line, separator)
        for index, line in enumerate(filled)
        for separator in sorted([usual, *SEPARATORS], key=is_irregular)
    ]
    (names, *_), line, separator = max(candidates, key=itemgetter(0))
    cells = split(line, separator)
    if names and len(cells) == 1:
        separator = _NO_SEPARATOR
    return _Dialect(
        separator,
        padded=len(cells) > 1 and all(cell.startswith(" ") for cell in cells[1:]),
        always_quoted=all(cell.strip().startswith('"') for cell in cells),
    )


def _rows(lines: Iterator[str], dialect: _Dialect) -> Iterator[TableRow]:
    returned: deque[str] = deque()
    taken: list[str] = []

    def take() -> Iterator[str]:
        while (line := returned.popleft() if returned else next(lines, None)) is not None:
            taken.append(line)
            yield line

    number = 1
    while True:
        taken.clear()
        reader = csv.reader(
            take(), delimiter=dialect.separator, skipinitialspace=dialect.padded, strict=True
        )
        cells: Cells | BadPostError | None
        try:
            cells = next(reader)
        except StopIteration:
            return
        except csv.Error:
            cells = None
        if cells is None or _quotes_are_text(taken, len(cells), dialect):
            returned.extendleft(reversed(taken[1:]))
            del taken[1:]
            cells = _read_alone(taken[0], dialect.separator)
        yield number, cells
        number += len(taken)


def _quotes_are_text(lines: list[str], width: int, dialect: _Dialect) -> bool:
    """Whether quotes that parse as CSV were in truth typed by the posts' authors."""
    if '"' not in lines[0] or dialect.always_quoted:
        return False
    rows = [split(line, dialect.separator) for line in lines if line.strip()]
    if dialect.separator == "\t":
        # A TSV writer quotes only a cell that holds a quote, a tab or a line break.
        unneeded = '""' not in lines[0] if len(lines) == 1 else width > 1
        return unneeded and all(len(row) == width for row in rows)
    # Prose has commas too, so the lines must also start with ids or end with labels.
    if len(rows) == 1 or width == 1 or any(len(row) < width for row in rows):
        return False
    return all(_IDENTIFIER.fullmatch(row[0]) for row in rows) or all(
        key(row[-1]) in LABELS for row in rows
    )


def _read_alone(line: str, separator: str) -> Cells | BadPostError:
    if separator == "\t":
        return split(line, separator)
    if len(line) > csv.field_size_limit():
        return BadPostError(
            Reason.TOO_LONG, f"a cell is longer than the limit of {MAX_TEXT_LENGTH:,} characters"
        )
    return BadPostError(
        Reason.MALFORMED_ROW,
        "a double quote opens a cell but does not close it; "
        'put the whole cell in quotes, and write a quote inside it as ""',
    )
