"""Posts with their labels, for training and evaluation."""

import shlex
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Self, TypeVar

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


class _Meanings(NamedTuple):
    """What the values in a label column and in a category column mean, by their `key`."""

    labels: Mapping[str, Label | Category]
    categories: Mapping[str, Category]

    @classmethod
    def with_own(cls, names: Mapping[str, Label | Category]) -> Self:
        own = {key(name): meaning for name, meaning in names.items()}
        categories = dict(CATEGORIES)
        for word, meaning in own.items():
            if meaning != "HOF" and meaning != "NOT":
                categories[word] = meaning
        return cls({**LABELS, **own}, categories)


def read_examples(path: Path | None, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Example]:
    """Each post of a file with its labels. An unreadable row or label is a `FileError`."""
    meanings = _Meanings.with_own(options.label_names)
    column_found = False
    for row in read_rows(path, options):
        post = row.outcome
        if isinstance(post, Skip):
            continue
        try:
            if isinstance(post, BadPostError):
                raise post
            columns = _label_columns(tuple(post.meta), options.label_column)
            example = _example(post, columns, meanings)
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


def _example(post: Post, columns: _LabelColumns, meanings: _Meanings) -> Example:
    meaning = None if columns.label is None else _meaning(post, columns.label, meanings)
    if meaning == "NOT":
        return Example(post, meaning, None, None)
    target = _first_known(post, columns.target, TARGETS)
    if meaning is None or meaning == "HOF":
        category = _first_known(post, columns.category, meanings.categories)
        return Example(post, meaning, category, target)
    return Example(post, "HOF", meaning, target)


def _meaning(post: Post, column: str, meanings: _Meanings) -> Label | Category | None:
    value = post.meta[column]
    word = "" if value is None else key(value)
    if word not in meanings.labels and word not in UNLABELLED:
        mapping = shlex.quote(f"{value!s:.40}=HOF")
        raise FileError(
            f"{value!r:.40} in {column!r} is not a known label; say what it means with "
            f"--label {mapping} (or NOT), or choose another column with --label-column"
        )
    return meanings.labels.get(word)


def _first_known(post: Post, columns: list[str], known: Mapping[str, T]) -> T | None:
    """Other values are no error: a `category` or a `target` may be about anything."""
    words = (key(post.meta[column]) for column in columns)
    return next((known[word] for word in words if word in known), None)
