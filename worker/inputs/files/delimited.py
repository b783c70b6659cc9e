"""Split the lines of a CSV or TSV file into rows of cells, with the standard `csv` module.

Valid CSV is always read as CSV. A row that is not valid is reported, and reading goes on at the
next line. The one exception is a quote in TSV that no writer would have put there. It is part of
the text, because many corpora are published as TSV that does not quote at all.
"""

import csv
import re
from collections import Counter, deque
from collections.abc import Iterator
from itertools import chain

from worker.errors import BadPostError, FileError, Reason
from worker.inputs.files.headers import HEAD_LENGTH, Cells, header_rank, is_surely_header
from worker.inputs.files.lines import LongLine
from worker.inputs.files.rows import ReadOptions
from worker.inputs.files.tables import MAX_COLUMNS, TableRow
from worker.inputs.records.limits import MAX_RECORD_BYTES, record_too_large

SEPARATORS = ",\t;"

# A table of one column has no separator, so `csv` is given a character that no text can hold.
_NO_SEPARATOR = "\ud800"
# Excel quotes a cell that has a comma, even in TSV.
_NEEDLESSLY_QUOTED = re.compile('"[^",]+"')
_BAD_QUOTE = (
    "a double quote opens a cell but does not close it; "
    'put the whole cell in quotes, and write a quote inside it as ""'
)


def read_delimited(lines: Iterator[str], usual: str, options: ReadOptions) -> Iterator[TableRow]:
    """Yield each row with the line on which it starts. `usual` is the separator to expect."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES + 1))
    head: list[str] = []
    for line in lines:
        head.append(line)
        index = sum(not earlier.isspace() for earlier in head[:-1])
        if len(head) == HEAD_LENGTH or any(
            is_surely_header(index, split(line, each), options) for each in SEPARATORS
        ):
            break
    return _rows(_Lines(chain(head, lines)), _choose_separator(head, usual, options))


def split(line: str, separator: str) -> list[str]:
    """Split a line at each separator, taking quotes as ordinary characters."""
    return line.rstrip("\r\n").split(separator, MAX_COLUMNS)


def _choose_separator(head: list[str], usual: str, options: ReadOptions) -> str:
    """Return the header's separator, or else the first that gives most rows the same width."""
    candidates = []
    for separator in dict.fromkeys([usual, *SEPARATORS]):
        parsed = csv.reader((line[:MAX_COLUMNS] for line in head), delimiter=separator)
        rows = [row for row in parsed if "".join(row).strip()]
        widths = Counter(len(row) for row in rows if len(row) > 1)
        is_regular = 2 * max(widths.values(), default=0) > len(rows)
        for index, row in enumerate(rows):
            candidates.append((header_rank(index, row, options), is_regular, separator, row))
    if not candidates:
        return usual
    (names, *_), _, separator, header = max(candidates, key=lambda candidate: candidate[:2])
    return _NO_SEPARATOR if names and len(header) == 1 else separator


class _Lines:
    """Hands lines to `csv`, and remembers those of the current row so that they can be put back."""

    def __init__(self, lines: Iterator[str]) -> None:
        self.number = 1  # the line on which the current row starts
        self.taken: list[str] = []
        self._lines = lines
        self._returned: deque[str] = deque()

    def of_next_row(self) -> Iterator[str]:
        """Yield lines for as long as `csv` asks. Raises `BadPostError` if the first is too long."""
        self.number += len(self.taken)
        self.taken, length = [], 0
        while line := self._returned.popleft() if self._returned else next(self._lines, ""):
            self.taken.append(line)
            length += len(line)
            if isinstance(line, LongLine) and len(self.taken) == 1 and line.quotes % 2 == 0:
                raise record_too_large()
            if isinstance(line, LongLine) or length > MAX_RECORD_BYTES:
                raise FileError(
                    f"line {self.number}: {record_too_large()}, or a double quote is not closed"
                )
            yield line

    def keep_first(self) -> str:
        """End the current row after its first line, and return that line."""
        self._returned.extendleft(reversed(self.taken[1:]))
        del self.taken[1:]
        return self.taken[0]


def _rows(lines: _Lines, separator: str) -> Iterator[TableRow]:
    # In TSV, the first row with a double quote shows whether the file quotes its cells.
    is_quoted = None if separator == "\t" else True
    last_failure = 0
    while True:
        reader = csv.reader(
            lines.of_next_row(),
            delimiter=separator,
            quoting=csv.QUOTE_NONE if is_quoted is False else csv.QUOTE_MINIMAL,
            strict=True,
        )
        cells: Cells | BadPostError
        try:
            cells = next(reader)
        except StopIteration:
            return
        except BadPostError as error:
            yield lines.number, error
            continue
        except csv.Error:
            cells = BadPostError(Reason.MALFORMED_ROW, _BAD_QUOTE)
        if is_quoted is None and '"' in lines.taken[0]:
            is_quoted = _is_quoted_by_writer(cells, lines)
            if not is_quoted:
                cells = split(lines.keep_first(), separator)
        if isinstance(cells, BadPostError):
            # Reading the same lines over and over would take quadratic time.
            if lines.number < last_failure < lines.number + len(lines.taken):
                raise FileError(f"line {lines.number}: {_BAD_QUOTE}")
            last_failure = max(last_failure, lines.number + len(lines.taken) - 1)
            line = lines.keep_first()
            cells = split(line, separator) if separator == "\t" else cells
        yield lines.number, cells


def _is_quoted_by_writer(cells: Cells | BadPostError, lines: _Lines) -> bool:
    """Whether a writer of TSV could have given the current row the quotes that it has."""
    if isinstance(cells, BadPostError):
        return False
    source, pieces = "".join(lines.taken), split(lines.taken[0], "\t")
    if any(map(_NEEDLESSLY_QUOTED.fullmatch, pieces)):
        # A writer that quotes all cells, or all strings, does so from its first row.
        return lines.number == 1 or (len(pieces) > 1 and all(p.startswith('"') for p in pieces))
    quoted = (cell.replace('"', '""') for cell in cells[:MAX_COLUMNS] if '"' in cell)
    return all(f'"{cell}"' in source for cell in quoted)
