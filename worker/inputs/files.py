"""Read a file of posts."""

import sys
from collections.abc import Iterator
from pathlib import Path

from worker.errors import BadPostError
from worker.inputs.rows import ReadOptions, Row

DEFAULT_OPTIONS = ReadOptions()


def read_rows(path: Path | None, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Row]:
    with path.open("rb") if path else sys.stdin.buffer as stream:
        for line, record in enumerate(stream, 1):
            if record.strip():
                try:
                    yield Row(line, options.input_format.read(record), record)
                except BadPostError as error:
                    yield Row(line, error, record)
