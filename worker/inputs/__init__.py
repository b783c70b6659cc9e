"""Turn bytes and files into posts. Each of the three parts builds on the one before it.

- `records`: `InputFormat.read` turns one record of a stream into a post.
- `files`: `read_rows` does the same for each row of a file.
- `examples`: `read_examples` adds the rows' labels, for training and evaluation.
"""

from worker.inputs.examples.example import Example, Sampling
from worker.inputs.examples.reading import read_examples, with_decision
from worker.inputs.files.reading import read_rows
from worker.inputs.files.rows import FILE_FORMATS, ReadOptions, Row
from worker.inputs.records.formats import InputFormat
from worker.inputs.records.skips import Skip

__all__ = [
    "FILE_FORMATS",
    "Example",
    "InputFormat",
    "ReadOptions",
    "Row",
    "Sampling",
    "Skip",
    "read_examples",
    "read_rows",
    "with_decision",
]
