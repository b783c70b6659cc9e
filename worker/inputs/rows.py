"""What a file reader is given and what it yields."""

from dataclasses import dataclass

from worker.errors import BadPostError
from worker.inputs.formats import InputFormat
from worker.inputs.skips import Skip
from worker.records import Post


@dataclass(frozen=True)
class ReadOptions:
    input_format: InputFormat = InputFormat.parse("posts")  # noqa: RUF009
    text_column: str | int | None = None
    label_column: str | int | None = None
    file_format: str | None = None
    progress: bool = False


@dataclass(frozen=True)
class Row:
    line: int
    outcome: Post | Skip | BadPostError
    record: bytes
