"""Labelled files as one table, without duplicates, split into training and validation rows."""

import csv
import hashlib
import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, fields
from pathlib import Path
from typing import Annotated, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import Field, TypeAdapter

from worker.errors import FileError
from worker.inputs import ReadOptions, read_examples
from worker.records import CATEGORIES, UNKNOWN_LANGUAGE
from worker.scorers.hasoc import HEADS, Head
from worker.scorers.manifest import DataSource
from worker.scorers.outputs import Output
from worker.text import Preprocessing, read_words
from worker.training.recipe import FEWEST_OF_A_LABEL, Source

_SCORES = TypeAdapter(dict[str | None, Annotated[float, Field(ge=0, le=1)]])
_ROW = np.dtype(
    [
        ("texts", object),
        ("langs", object),
        ("weights", np.float32),
        ("validates", bool),
        ("targets", np.float32),
        ("categories", bool, len(CATEGORIES)),
        ("targeted", np.float32),
    ]
)


@dataclass(frozen=True)
class Dataset:
    """One array a column. A row trains only the heads whose labels it has."""

    texts: NDArray[np.object_]
    langs: NDArray[np.object_]
    weights: NDArray[np.float32]
    validates: NDArray[np.bool_]
    targets: NDArray[np.float32]  # The chance of HOF: 1 or 0, unless a teacher gave it
    categories: NDArray[np.bool_]  # [row, category]: those that it may be; all, if unknown
    targeted: NDArray[np.float32]  # 1, 0, or NaN if unknown

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> Self:
        return type(self)(*(getattr(self, column.name)[rows] for column in fields(self)))

    @property
    def hof(self) -> NDArray[np.bool_]:
        return self.targets >= 0.5

    @property
    def languages(self) -> list[str]:
        return sorted(set(self.langs) - {UNKNOWN_LANGUAGE})

    def classes(self, output: Output) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """The rows whose label for `head` is known, and those labels as numbers."""
        if output.name == "HOF":
            return np.arange(len(self)), self.hof.astype(np.intp)
        if output.classes:
            known = np.flatnonzero(self.categories.sum(axis=1) == 1)
            return known, self.categories[known].argmax(axis=1)
        known = np.flatnonzero(~np.isnan(self.targeted))
        return known, self.targeted[known].astype(np.intp)

    def heads(self, wanted: Sequence[Head]) -> list[Head]:
        """Head A, and those of `wanted` for which two classes or more are labelled."""
        learnable = [head for head in wanted if len(set(self.classes(HEADS[head])[1])) > 1]
        return ["A", *learnable]

    def distinct(self, preprocessing: Preprocessing) -> Self:
        """Drop rows with no tokens, and all but the first that differ only in case or links."""
        texts = self.texts.tolist()
        plain = read_words(texts, "undisguised")
        own = plain if preprocessing == "undisguised" else read_words(texts, preprocessing)
        firsts: dict[bytes, int] = {}
        for row in np.flatnonzero(own.texts.lengths).tolist():
            firsts.setdefault(plain.letters_of(row), row)
        return self[np.fromiter(firsts.values(), np.intp)]

    def check_both_labels(self) -> None:
        hof = self.hof[self.validates]
        for label, count in ("HOF", hof.sum()), ("NOT", (~hof).sum()):
            if count < FEWEST_OF_A_LABEL:
                raise FileError(
                    f"{count} distinct posts are labelled {label}, and training needs "
                    f"{FEWEST_OF_A_LABEL} or more: add some, or check --label-column"
                )

    def split(self, validation_share: float, seed: int) -> tuple[Self, Self]:
        """Training and validation rows, with the same share of HOF in each."""
        held_out = np.zeros(len(self), bool)
        generator = np.random.default_rng(seed)
        for label in self.hof, ~self.hof:
            rows = np.flatnonzero(label & self.validates)
            count = min(max(round(len(rows) * validation_share), 1), len(rows) - 1)
            held_out[generator.choice(rows, count, replace=False)] = True
        return self[~held_out], self[held_out]


def read_dataset(
    sources: Sequence[Source],
    options: ReadOptions,
    *,
    strip: re.Pattern[str] | None,
    data: Path | None,
) -> tuple[Dataset, list[DataSource]]:
    """The labelled rows of `sources`, and what the manifest records of each."""
    rows: list[tuple[object, ...]] = []
    credits = []
    for source in sources:
        before = len(rows)
        taught = read_scores(source.teacher) if source.teacher else {}
        for example in read_examples(source.file, options):
            post, score = example.post, taught.get(example.post.id)
            if example.label and score is not None:
                score = source.trust * score + (1 - source.trust) * (example.label == "HOF")
            elif score is None and (label := example.label or source.unlabelled):
                score = float(label == "HOF")
            if score is None:
                continue
            hof = score >= 0.5
            may_be = (example.category,) if example.category else source.categories
            rows.append(
                (
                    strip.sub(" ", post.text) if strip else post.text,
                    source.lang or post.lang or UNKNOWN_LANGUAGE,
                    source.weight * (source.hof_weight if hof else 1),
                    source.validates,
                    score,
                    [not hof or category in may_be for category in CATEGORIES],
                    example.target == "TIN" if hof and example.target else np.nan,
                )
            )
        if len(rows) == before:
            raise FileError(f"{source.file} has no labelled post: name its --label-column")
        if source.sample and source.sample < len(rows) - before:
            rows[before:] = random.Random(0).sample(rows[before:], source.sample)
        credits.append(_credit(source.file, len(rows) - before, data))
    table = np.array(rows, _ROW)
    return Dataset(*(table[column.name].copy() for column in fields(Dataset))), credits


def read_scores(path: Path) -> dict[str | None, float]:
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            scores = {row["id"]: row["score"] for row in csv.DictReader(file)}
        return _SCORES.validate_python(scores)
    except (OSError, KeyError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "scores are from 0 to 1"
        raise FileError(f"cannot read {path} ({cause}): give a CSV of id,score") from None


def _credit(path: Path, rows: int, data: Path | None) -> DataSource:
    """A file in the data folder is named with its set; any other, with no folder at all."""
    name = f"{path.parent.name}/{path.name}" if data and path.is_relative_to(data) else path.name
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return DataSource(name=name, rows=rows, sha256=digest)
