"""The options of the file reader, and the rows that it yields."""

import json
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from worker.errors import BadPostError, FileError
from worker.inputs.records.fields import Fields
from worker.inputs.records.formats import TEXT, InputFormat
from worker.inputs.records.skips import Skip
from worker.records import Category, Label, Post

FILE_FORMATS = ("csv", "tsv", "jsonl", "json", "xlsx", "text")

# What a row holds: a record as Kafka would carry it, a post's fields, or why it is unreadable.
Content = bytes | Fields | BadPostError


class RawRow(NamedTuple):
    """A row as a format's reader finds it, before it is made into a post."""

    line: int
    content: Content
    label_column: str | None = None  # in a table, the column that `ReadOptions` asked for


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. A column is given by its name or its number, from 1.

    `label_names` says what a user's own labels mean, and overrides the usual ones.
    `harm_columns` names the columns that hold harms, besides those named as Jigsaw's are.
    `random_sample` says that verdicts were chosen at random, and not by the queues.
    """

    input_format: InputFormat = field(default_factory=InputFormat.parse)
    text_column: str | int | None = None
    label_column: str | int | None = None
    file_format: str | None = None
    progress: bool = False
    label_names: Mapping[str, Label | Category] = field(default_factory=dict, hash=False)
    harm_columns: tuple[str, ...] = ()
    encoding: str = "UTF-8"
    random_sample: bool = False


DEFAULT_OPTIONS = ReadOptions()


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a file. `line` is where it starts, counted from 1."""

    line: int
    outcome: Post | Skip | BadPostError
    label_column: str | None = field(repr=False)
    _content: Content = field(repr=False)
    _format: InputFormat = field(repr=False)
    _path: Path | None = field(repr=False)

    @classmethod
    def parse(cls, raw: RawRow, input_format: InputFormat, path: Path | None) -> Self:
        """Make the row's post. If that fails, the error is the row's outcome."""
        line, content, label_column = raw
        outcome: Post | Skip | BadPostError
        try:
            if isinstance(content, bytes):
                outcome = input_format.read(content)
            else:
                outcome = Post.from_fields(content) if isinstance(content, dict) else content
        except BadPostError as error:
            outcome = error.with_traceback(None)
        return cls(line, outcome, label_column, content, input_format, path)

    @property
    def size(self) -> int:
        """About how many characters the row has in its file."""
        if isinstance(self._content, dict):
            return sum(len(str(value)) + 1 for value in self._content.values())
        return len(self._content) if isinstance(self._content, bytes) else 0

    @property
    def record(self) -> bytes:
        """The bytes from which a worker with the same input format gets this outcome.

        Raises `FileError` if there are none: the format cannot carry the row, or it is broken.
        """
        if isinstance(self._content, bytes):
            return self._content
        where = f"{file_name(self._path)}: line {self.line}"
        if not isinstance(self.outcome, Post):
            raise FileError(f"{where}: {self.outcome}")
        if self._format.preset == TEXT:
            record = self.outcome.text.encode()
        else:
            # The escape that this writes for a lone surrogate is also JSON's.
            record = json.dumps(self._content, ensure_ascii=False).encode(errors="backslashreplace")
        with suppress(BadPostError):
            if self._format.read(record) == self.outcome:
                return record
        raise FileError(
            f"{where}: a worker with POSTSIEVE_INPUT={self._format.spec!r} would not read this "
            "row as the same post; send records of that format, or unset POSTSIEVE_INPUT"
        )


def file_name(path: Path | None) -> str:
    """Name a file in a message."""
    return "standard input" if path is None else str(path)
