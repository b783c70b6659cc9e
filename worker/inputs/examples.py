"""Posts with their labels, for training and evaluation."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

from worker.errors import BadPostError, FileError
from worker.inputs.files import read_rows
from worker.inputs.rows import DEFAULT_OPTIONS, ReadOptions, file_name
from worker.inputs.skips import Skip
from worker.inputs.vocabulary import (
    CATEGORIES,
    CATEGORY_NAMES,
    LABEL_NAMES,
    LABELS,
    TARGET_NAMES,
    TARGETS,
    UNLABELLED,
    find_column,
    key,
)
from worker.records import Category, Label, Post, Target

T = TypeVar("T")


@dataclass(frozen=True, slots=True)
class Example:
    """A post and what is known of it. None is unknown, not NOT."""

    post: Post
    label: Label | None
    category: Category | None
    target: Target | None


class _LabelColumns(NamedTuple):
    label: str | None
    category: list[str]
    target: list[str]


def read_examples(path: Path | None, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Example]:
    """Each post of a file with its labels. An unreadable row or label is a `FileError`."""
    column_found = False
    for row in read_rows(path, options):
        post = row.outcome
        if isinstance(post, Skip):
            continue
        try:
            if isinstance(post, BadPostError):
                raise post
            columns = _label_columns(tuple(post.meta), options.label_column)
            example = _example(post, columns)
        except (BadPostError, FileError) as error:
            raise FileError(f"{file_name(path)}: line {row.line}: {error}") from None
        column_found |= columns.label is not None
        yield example
    if options.label_column is not None and not column_found:
        raise FileError(
            f"{file_name(path)}: no row has the --label-column {options.label_column!r}; "
            "check its spelling"
        )


@lru_cache(maxsize=64)
def _label_columns(names: tuple[str, ...], given: str | int | None) -> _LabelColumns:
    def named(*wanted: str) -> list[str]:
        return [name for name in names if key(name) in wanted]

    if given is None:
        label = find_column(names, LABEL_NAMES)
    else:
        label = str(given) if str(given) in names else next(iter(named(key(given))), None)
    return _LabelColumns(label, named(*CATEGORY_NAMES), named(*TARGET_NAMES))


def _example(post: Post, columns: _LabelColumns) -> Example:
    label = None if columns.label is None else _label(post.meta[columns.label], columns.label)
    if label == "NOT":
        return Example(post, label, None, None)
    category = _first_known(post, columns.category, CATEGORIES)
    return Example(post, label, category, _first_known(post, columns.target, TARGETS))


def _label(value: Any, column: str) -> Label | None:
    if value is None or (word := key(value)) in UNLABELLED:
        return None
    if word not in LABELS:
        raise FileError(
            f"{value!r:.40} in {column!r} is not a known label; write HOF or NOT, 1 or 0, "
            "or choose another column with --label-column"
        )
    return LABELS[word]


def _first_known(post: Post, columns: list[str], known: Mapping[str, T]) -> T | None:
    """Other values are no error: a `category` or a `target` may be about anything."""
    words = (key(post.meta[column]) for column in columns)
    return next((known[word] for word in words if word in known), None)
