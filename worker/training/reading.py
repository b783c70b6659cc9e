"""Read a recipe's labelled files into a `Dataset`."""

import csv
import hashlib
import logging
import math
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Annotated, NamedTuple

import numpy as np
from pydantic import Field, TypeAdapter

from worker.errors import FileError, SettingsError
from worker.evaluation.sampling import weigh
from worker.inputs import Example, ReadOptions, read_examples
from worker.records import CATEGORIES, UNKNOWN_LANGUAGE, Category
from worker.scorers.hasoc import CATEGORY, HEADS, HOF, TARGETED
from worker.scorers.manifest import DataSource
from worker.settings import Settings
from worker.training.dataset import Dataset
from worker.training.recipe import Recipe, TrainingFile

log = logging.getLogger(__name__)

_SCORES = TypeAdapter(dict[str | None, Annotated[float, Field(ge=0, le=1)]])
_UNKNOWN_CATEGORY = (math.nan,) * len(CATEGORIES)
_RESERVED = {name for output in HEADS.values() for name in (output.name, *output.classes)}


class _Row(NamedTuple):
    text: str
    lang: str
    weight: float
    validates: bool
    stands_for: float
    at_random: bool
    hof: float
    category: tuple[float, ...]
    targeted: float
    harms: Mapping[str, float]


def read_distinct(
    recipe: Recipe, files: Sequence[Path], options: ReadOptions, settings: Settings
) -> tuple[Dataset, list[DataSource]]:
    """Read `files` and the recipe's own sources, and merge the copies of each post."""
    sources = [TrainingFile(file=file) for file in files]
    for source in recipe.sources:
        if not (settings.data or source.file.is_absolute()):
            raise SettingsError(f"the recipe reads {source.file}: set POSTSIEVE_DATA to its folder")
        sources.append(source.model_copy(update={"file": Path(settings.data or "", source.file)}))
    if not (sources or (recipe.kind == "transformer" and recipe.hof_labels)):
        raise SettingsError("there is nothing to train on: name one or more labelled files")
    read, credits = read_dataset(sources, recipe, options, settings.data)
    rows, conflicts = read.merge_duplicates(recipe.preprocessing)
    log.info("%d posts, after dropping %d duplicate or empty", len(rows), len(read) - len(rows))
    if conflicts:
        log.warning("%d posts have conflicting labels, and learn the mean of them", conflicts)
    return rows, credits


def read_dataset(
    sources: Sequence[TrainingFile], recipe: Recipe, options: ReadOptions, data: Path | None
) -> tuple[Dataset, list[DataSource]]:
    """Return the rows that have a label or a harm, and what the manifest records of each file."""
    rows: list[_Row] = []
    credits = []
    for source in sources:
        own = list(_read_rows(source, recipe, options))
        if not own:
            raise FileError(f"{source.file} has no labelled post: name its --label-column")
        if source.sample and source.sample < len(own):
            own = random.Random(0).sample(sorted(own, key=repr), source.sample)
        rows += own
        credits.append(_credit(source.file, len(own), data))
    targets = {
        HOF.name: np.array([row.hof for row in rows], np.float32)[:, None],
        CATEGORY.name: np.array([row.category for row in rows], np.float32).reshape(
            -1, len(CATEGORIES)
        ),
        TARGETED.name: np.array([row.targeted for row in rows], np.float32)[:, None],
    }
    for harm in sorted({harm for row in rows for harm in row.harms}):
        if harm in _RESERVED:
            raise FileError(f"a harm cannot be named {harm!r}, as a label is: rename it")
        shares = [row.harms.get(harm, math.nan) for row in rows]
        targets[harm] = np.array(shares, np.float32)[:, None]
    dataset = Dataset(
        texts=np.array([row.text for row in rows], object),
        langs=np.array([row.lang for row in rows], object),
        weights=np.array([row.weight for row in rows], np.float32),
        validates=np.array([row.validates for row in rows], bool),
        stands_for=np.array([row.stands_for for row in rows], np.float32),
        at_random=np.array([row.at_random for row in rows], bool),
        targets=targets,
    )
    return dataset, credits


def read_scores(path: Path) -> dict[str | None, float]:
    """Read a teacher's CSV of `id,score`."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            scores = {row["id"]: row["score"] for row in csv.DictReader(file)}
        return _SCORES.validate_python(scores)
    except (OSError, KeyError, ValueError) as error:
        cause = error.strerror if isinstance(error, OSError) else "scores are from 0 to 1"
        raise FileError(f"cannot read {path} ({cause}): give a CSV of id,score") from None


def _read_rows(source: TrainingFile, recipe: Recipe, options: ReadOptions) -> Iterator[_Row]:
    taught = read_scores(source.teacher) if source.teacher else {}
    examples = read_examples(source.file, options)
    # Only a correction knows how its rows were sampled. Other kinds stream far larger files.
    sampled = (
        _sampled(examples) if recipe.kind == "correction" else ((e, 1, True) for e in examples)
    )
    for example, stands_for, at_random in sampled:
        post = example.post
        hof = _hof_share(example, source, taught.get(post.id))
        if not example.weight or (math.isnan(hof) and not example.harms):
            continue
        is_hof = hof >= 0.5
        yield _Row(
            text=recipe.strip.sub(" ", post.text) if recipe.strip else post.text,
            lang=source.lang or post.lang or UNKNOWN_LANGUAGE,
            weight=example.weight * source.weight * (source.hof_weight if is_hof else 1),
            validates=source.validates,
            stands_for=stands_for,
            at_random=at_random,
            hof=hof,
            category=_category_shares(example, hof, source.categories, recipe.category_harms),
            targeted=float(example.target == "TIN") if is_hof and example.target else math.nan,
            harms=example.harms,
        )


def _sampled(examples: Iterable[Example]) -> Iterator[tuple[Example, float, bool]]:
    """Yield each example with the `stands_for` and `at_random` of its row."""
    every = list(examples)
    sample = weigh(every)
    for example, weight in zip(every, sample.weights.tolist(), strict=True):
        if not sample.from_queues:
            yield example, 1, True
        else:
            audited = example.sampling is not None and example.sampling.reason == "audit"
            yield example, weight, audited and weight > 0


def _hof_share(example: Example, source: TrainingFile, taught: float | None) -> float:
    own = example.hof_share
    if taught is not None:
        return taught if own is None else source.trust * taught + (1 - source.trust) * own
    if own is not None:
        return own
    return float(source.unlabelled == "HOF") if source.unlabelled else math.nan


def _category_shares(
    example: Example,
    hof: float,
    allowed: Sequence[Category],
    category_harms: Mapping[Category, Sequence[str]],
) -> tuple[float, ...]:
    """Return the row's own category, or else the one that its harms imply, or else `allowed`."""
    if example.category:
        allowed = [example.category]
    elif hof > 0 and (implied := _implied_by_harms(example.harms, category_harms)):
        shares = [implied.get(name, 0) * (name in allowed) for name in CATEGORIES]
        if total := sum(shares):
            return tuple(share / total for share in shares)
    if not hof >= 0.5:
        return _UNKNOWN_CATEGORY
    share = 1 if len(set(allowed)) == 1 else math.nan
    return tuple(share if name in allowed else 0 for name in CATEGORIES)


def _implied_by_harms(
    harms: Mapping[str, float], category_harms: Mapping[Category, Sequence[str]]
) -> dict[Category, float]:
    """Give each category in turn its strongest harm's share of what the earlier ones have left."""
    shares, left = {}, 1.0
    for category, names in category_harms.items():
        if not (known := [harms[name] for name in names if name in harms]):
            return {}
        shares[category] = left * max(known)
        left -= shares[category]
    return shares


def _credit(path: Path, rows: int, data: Path | None) -> DataSource:
    """A file in the data folder is named with its set; any other, with no folder at all."""
    name = f"{path.parent.name}/{path.name}" if data and path.is_relative_to(data) else path.name
    with path.open("rb") as file:
        digest = hashlib.file_digest(file, "sha256").hexdigest()
    return DataSource(name=name, rows=rows, sha256=digest)
