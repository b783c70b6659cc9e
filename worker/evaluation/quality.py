"""Measure verdicts against labels on HASOC's sub-tasks, by language."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field
from sklearn.metrics import confusion_matrix, roc_auc_score

from worker.classifier import Classifier
from worker.evaluation.intervals import Floats
from worker.evaluation.metrics import calibration_error, macro_f1, macro_f1_interval
from worker.evaluation.scoring import in_batches
from worker.inputs import Example
from worker.records import CATEGORIES, UNKNOWN_LANGUAGE, Verdict
from worker.scorers.hasoc import Head

T = TypeVar("T")

ALL_LANGUAGES = "all"
# As in HASOC's official scores, B and C count a post that is not HOF as a class of its own.
CLASSES: dict[Head, tuple[str, ...]] = {
    "A": ("NOT", "HOF"),
    "B": ("NONE", *CATEGORIES),
    "C": ("NONE", "TIN", "UNT"),
}


class Judged(NamedTuple):
    """An example and its verdict."""

    example: Example
    verdict: Verdict
    lang: str  # The one that the row declares. Detected ones would make many tiny groups.
    weight: float = 1  # How many posts of the stream it stands for.


class Result(BaseModel):
    """The quality of one sub-task in one language."""

    lang: str
    task: Head
    posts: int
    macro_f1: float
    interval: tuple[float, float] = Field(description="95%, by bootstrap over posts.")
    precision: dict[str, float | None] = Field(description="By class; null if never predicted.")
    recall: dict[str, float | None] = Field(description="By class; null if it does not occur.")
    confusion: dict[str, dict[str, int]] = Field(
        description="By label, then by prediction. Weighted rows count as the posts they stand for."
    )
    auc: float | None = None
    calibration_error: float | None = None


def judge(classifier: Classifier, examples: Iterable[Example]) -> list[Judged]:
    """Pair each example that is labelled HOF or NOT with its verdict."""
    return list(with_verdicts(classifier, (example for example in examples if example.label)))


def with_verdicts(classifier: Classifier, examples: Iterable[Example]) -> Iterator[Judged]:
    for batch in in_batches(examples):
        verdicts = classifier.classify([each.post for each in batch])
        for example, verdict in zip(batch, verdicts, strict=True):
            yield Judged(example, verdict, example.post.lang or UNKNOWN_LANGUAGE)


def by_language(items: Sequence[T], language: Callable[[T], str]) -> dict[str, Sequence[T]]:
    """Group by language. If there are several, a group of all the items comes first."""
    groups = defaultdict(list)
    for item in items:
        groups[language(item)].append(item)
    return {**({ALL_LANGUAGES: items} if len(groups) > 1 else {}), **dict(sorted(groups.items()))}


def columns(judged: Sequence[Judged]) -> tuple[NDArray[np.bool_], Floats, Floats]:
    """Return whether each post is labelled HOF, its score, and its weight."""
    hof = np.array([each.example.label == "HOF" for each in judged])
    scores, weights = np.array([(each.verdict.score, each.weight) for each in judged], float).T
    return hof, scores, weights


def measure(judged: Sequence[Judged], heads: Sequence[Head]) -> list[Result]:
    """Return a result for each language, and each of `heads` that it has labels for."""
    groups = by_language(judged, lambda each: each.lang)
    languages_with = {
        "A": set(groups),
        "B": {each.lang for each in judged if each.example.category},
        "C": {each.lang for each in judged if each.example.target},
    }
    results = []
    for lang, everything in groups.items():
        for head in heads:
            group = [each for each in everything if each.lang in languages_with[head]]
            cells = [
                (*pair, each.weight)
                for each in group
                if (pair := _truth_and_prediction(head, each.example, each.verdict))
            ]
            if cells:
                results.append(_result(lang, head, cells))
            if head == "A":
                hof, scores, weights = columns(group)
                results[-1].calibration_error = calibration_error(scores, hof, weights)
                if 0 < hof.mean() < 1:
                    results[-1].auc = float(roc_auc_score(hof, scores, sample_weight=weights))
    return results


def _truth_and_prediction(head: Head, example: Example, verdict: Verdict) -> tuple[str, str] | None:
    truth, prediction = {
        "A": (example.label, verdict.label),
        "B": (example.category, verdict.category),
        "C": (example.target, verdict.target),
    }[head]
    if head != "A" and example.label == "NOT":
        return "NONE", prediction or "NONE"
    return (truth, prediction or "NONE") if truth else None


def _result(lang: str, head: Head, cells: list[tuple[str, str, float]]) -> Result:
    classes = CLASSES[head]
    truths, predictions, weights = zip(*cells, strict=True)
    confusion, squares = (
        confusion_matrix(truths, predictions, labels=classes, sample_weight=np.power(weights, n))
        for n in (1.0, 2.0)
    )

    def share_right(totals: Iterable[float]) -> dict[str, float | None]:
        shares = zip(classes, confusion.diagonal(), totals, strict=True)
        return {name: right / total if total else None for name, right, total in shares}

    return Result(
        lang=lang,
        task=head,
        posts=len(cells),
        macro_f1=float(macro_f1(confusion)),
        interval=macro_f1_interval(confusion, squares),
        precision=share_right(confusion.sum(axis=0)),
        recall=share_right(confusion.sum(axis=1)),
        confusion={
            truth: dict(zip(classes, row, strict=True))
            for truth, row in zip(classes, confusion.round().astype(int).tolist(), strict=True)
        },
    )
