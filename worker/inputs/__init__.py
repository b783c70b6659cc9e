"""Bytes and files in, posts out.

`InputFormat.read` turns one Kafka record into a post. `read_rows` does so for each row of a file,
and `read_examples` adds the rows' labels.
"""

from worker.inputs.examples import Example, read_examples
from worker.inputs.files import read_rows
from worker.inputs.formats import InputFormat
from worker.inputs.rows import FILE_FORMATS, ReadOptions, Row
from worker.inputs.skips import Skip

__all__ = [
    "FILE_FORMATS",
    "Example",
    "InputFormat",
    "ReadOptions",
    "Row",
    "Skip",
    "read_examples",
    "read_rows",
]
