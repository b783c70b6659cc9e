"""Read text line by line, without ever holding more of a line than a record may have."""

from collections.abc import Iterator
from typing import Self, TextIO

from worker.inputs.records.limits import MAX_RECORD_BYTES

PIECE_LENGTH = 65_536
_LINE_ENDS = ("\n", "\r")


class LongLine(str):
    """The start of a line that is too long to be a record. The rest was read and dropped.

    `quotes` counts the double quotes in the whole line, which tells whether a CSV row ends there.
    """

    quotes: int

    @classmethod
    def skip_rest(cls, start: str, text: TextIO) -> Self:
        """Read to the end of the line that begins with `start`."""
        line = cls(start[:PIECE_LENGTH])
        line.quotes, piece = start.count('"'), start
        while piece and not piece.endswith(_LINE_ENDS):
            piece = text.readline(PIECE_LENGTH)
            line.quotes += piece.count('"')
        return line


def read_lines(start: str, text: TextIO) -> Iterator[str]:
    """Yield each line with its line break. `start` is what has been read of the first one."""
    line = start if start.endswith(_LINE_ENDS) else start + text.readline(MAX_RECORD_BYTES)
    while line:
        yield LongLine.skip_rest(line, text) if len(line) > MAX_RECORD_BYTES else line
        line = text.readline(MAX_RECORD_BYTES + 1)
