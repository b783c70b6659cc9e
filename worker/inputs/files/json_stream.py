"""Split a JSON array, or a run of indented JSON values, without holding all of it.

The standard decoder finds where each value ends, so a file is read as a topic is: lone surrogates
and 64-bit ids survive, which they do not in the C parsers made for streaming.
"""

import json
import re
from collections.abc import Iterator

from worker.errors import BadPostError, FileError
from worker.inputs.files.lines import PIECE_LENGTH
from worker.inputs.records.limits import MAX_RECORD_BYTES, check_value_count, record_too_large
from worker.records import TOO_DEEP

_LONGEST_TOKEN = len("-Infinity")
_GAP = re.compile(r"[\s,]*")
_DECODER = json.JSONDecoder(strict=False, parse_int=str)


def split_json(pieces: Iterator[str]) -> Iterator[tuple[int, str]]:
    """Yield the line on which each value starts, and its source. `pieces` is the file's text."""
    window = _Window(pieces)
    in_array = False
    while character := window.next_character():
        if character == ("]" if in_array else "["):
            in_array = not in_array
            window.take(1)
        else:
            line = window.line
            yield line, window.take(window.value_length())
    if in_array:
        raise FileError("the JSON array is never closed, so the file is cut short; export it again")


class _Window:
    """The part of the file that has been read and not yet taken."""

    def __init__(self, pieces: Iterator[str]) -> None:
        self.line = 1
        self._pieces = pieces
        self._text = ""
        self._start = 0

    def take(self, length: int) -> str:
        taken = self._text[self._start : self._start + length]
        self._start += length
        self.line += taken.count("\n")
        return taken

    def next_character(self) -> str:
        """Skip white space and commas, and return what follows, or "" at the end of the file."""
        while True:
            if gap := _GAP.match(self._text, self._start):
                self.take(len(gap[0]))
            if self._start < len(self._text) or not self._extend():
                return self._text[self._start : self._start + 1]

    def value_length(self) -> int:
        """Return the length of the next value, reading more of the file until it is whole."""
        while True:
            try:
                return _DECODER.raw_decode(self._text, self._start)[1] - self._start
            except RecursionError:
                raise FileError(f"line {self.line}: {TOO_DEEP}") from None
            except json.JSONDecodeError as error:
                line = self.line + self._text.count("\n", self._start, error.pos)
                at_edge = len(self._text) - error.pos <= _LONGEST_TOKEN
                unfinished = at_edge or error.msg.startswith("Unterminated string")
                if not (unfinished and self._extend()):
                    cause = error.msg.removesuffix(" at").removesuffix(" starting")
                    raise FileError(
                        f"line {line}: not valid JSON: {cause}; correct it, or give --format"
                    ) from None

    def _extend(self) -> bool:
        """Read until an object may have ended, or twice as much is held. False at the end."""
        rest = self._text[self._start :]
        try:
            if len(rest) > MAX_RECORD_BYTES:
                raise record_too_large()
            check_value_count(rest)
        except BadPostError as error:
            raise FileError(
                f"line {self.line}: {error}; give an array of posts, or JSON Lines"
            ) from None
        added, length = [], 0
        for piece in self._pieces:
            added.append(piece)
            length += len(piece)
            if length > len(rest) or ("}" in piece and len(rest) < PIECE_LENGTH):
                break
        self._text, self._start = "".join([rest, *added]), 0
        return bool(added)
