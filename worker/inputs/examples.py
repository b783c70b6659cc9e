"""Posts with their labels, for training and evaluation."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from worker.errors import BadPostError, FileError
from worker.inputs.files import DEFAULT_OPTIONS, read_rows
from worker.inputs.rows import ReadOptions
from worker.records import Category, Label, Post, Target


@dataclass(frozen=True, slots=True)
class Example:
    post: Post
    label: Label | None
    category: Category | None
    target: Target | None


def read_examples(path: Path | None, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Example]:
    for row in read_rows(path, options):
        if isinstance(row.outcome, BadPostError):
            raise FileError(f"{path}, line {row.line}: {row.outcome}")
        if isinstance(post := row.outcome, Post):
            yield Example(post, *(post.meta.get(key) for key in ("label", "category", "target")))
