"""Measure how well a classifier's verdicts match labels, by language, sub-task and harm."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

import numpy as np
from pydantic import BaseModel, Field
from sklearn.metrics import confusion_matrix, roc_auc_score

from worker.classifier import Classifier
from worker.errors import FileError
from worker.evaluation.harms import HarmResult, measure_harm
from worker.evaluation.metrics import calibration_error, macro_f1, macro_f1_interval
from worker.inputs import Example, ReadOptions, read_examples
from worker.records import CATEGORIES, UNKNOWN_LANGUAGE, Verdict
from worker.scorers.hasoc import Head

Judged = tuple[Example, Verdict]

ALL_LANGUAGES = "all"
# As in HASOC's official scores, B and C count a post that is not HOF as a class of its own.
CLASSES: dict[Head, tuple[str, ...]] = {
    "A": ("NOT", "HOF"),
    "B": ("NONE", *CATEGORIES),
    "C": ("NONE", "TIN", "UNT"),
}
_BATCH = 1000


class Result(BaseModel):
    """The quality of one sub-task in one language."""

    lang: str
    task: Head
    posts: int
    macro_f1: float
    interval: tuple[float, float] = Field(description="95%, by bootstrap over posts.")
    precision: dict[str, float | None] = Field(description="By class; null if never predicted.")
    recall: dict[str, float | None] = Field(description="By class; null if it does not occur.")
    confusion: dict[str, dict[str, int]] = Field(description="By label, then by prediction.")
    auc: float | None = None
    calibration_error: float | None = None


class FlagRate(BaseModel):
    """How many posts of one language were flagged."""

    lang: str
    posts: int
    flagged: int
    share: float


@dataclass(frozen=True)
class Evaluation:
    """The results for one file. It gets `flag_rates` only if it has nothing else to measure."""

    file: Path
    judged: list[Judged]  # The examples that are labelled HOF or NOT.
    unlabelled: int
    results: list[Result]
    harms: list[HarmResult]
    missing_harms: list[str]  # The harms that the file labels and the model does not give.
    flag_rates: list[FlagRate]


def evaluate_file(classifier: Classifier, file: Path, options: ReadOptions) -> Evaluation:
    """Measure a classifier on a file. It is read whole first, so that a bad row is found early."""
    examples = list(read_examples(file, options))
    if not examples:
        raise FileError(f"{file} has no post: give a file that has some")
    manifest = classifier.bundle.manifest
    known = manifest.harms
    missing = sorted({name for example in examples for name in example.harms}.difference(known))
    usable = [each for each in examples if each.label or not each.harms.keys().isdisjoint(known)]
    classified = _with_verdicts(classifier, iter(usable or examples))
    groups = by_language(classified)
    judged = [pair for pair in classified if pair[0].label]
    thresholds = manifest.harm_thresholds | classifier.policy.rules.harms.flag
    harms = [
        result
        for lang, group in groups.items()
        for name, threshold in thresholds.items()
        if (result := measure_harm(lang, name, threshold, group))
    ]
    results = measure(judged, manifest.heads)
    rates = [] if usable else [_flag_rate(*each) for each in groups.items()]
    return Evaluation(file, judged, len(examples) - len(judged), results, harms, missing, rates)


def judge(classifier: Classifier, examples: Iterable[Example]) -> list[Judged]:
    """Pair each example that is labelled HOF or NOT with its verdict."""
    return _with_verdicts(classifier, (example for example in examples if example.label))


def by_language(judged: Sequence[Judged]) -> dict[str, Sequence[Judged]]:
    """Group by the language that rows declare. Detected ones would make many tiny groups."""
    groups = defaultdict(list)
    for pair in judged:
        groups[_declared(pair[0])].append(pair)
    return {**({ALL_LANGUAGES: judged} if len(groups) > 1 else {}), **dict(sorted(groups.items()))}


def measure(judged: Sequence[Judged], heads: Sequence[Head]) -> list[Result]:
    """Return a result for each language, and each of `heads` that it has labels for."""
    groups = by_language(judged)
    languages_with = {
        "A": set(groups),
        "B": {_declared(example) for example, _ in judged if example.category},
        "C": {_declared(example) for example, _ in judged if example.target},
    }
    results = []
    for lang, everything in groups.items():
        for head in heads:
            group = [each for each in everything if _declared(each[0]) in languages_with[head]]
            if pairs := [pair for each in group if (pair := _truth_and_prediction(head, *each))]:
                results.append(_result(lang, head, pairs))
            if head == "A":
                scores = np.array([verdict.score for _, verdict in group])
                hof = np.array([example.label == "HOF" for example, _ in group])
                results[-1].calibration_error = calibration_error(scores, hof)
                if 0 < hof.mean() < 1:
                    results[-1].auc = float(roc_auc_score(hof, scores))
    return results


def _declared(example: Example) -> str:
    return example.post.lang or UNKNOWN_LANGUAGE


def _with_verdicts(classifier: Classifier, examples: Iterator[Example]) -> list[Judged]:
    judged: list[Judged] = []
    while batch := list(islice(examples, _BATCH)):
        judged += zip(batch, classifier.classify([each.post for each in batch]), strict=True)
    return judged


def _flag_rate(lang: str, group: Sequence[Judged]) -> FlagRate:
    flagged = sum(verdict.flagged for _, verdict in group)
    return FlagRate(lang=lang, posts=len(group), flagged=flagged, share=flagged / len(group))


def _truth_and_prediction(head: Head, example: Example, verdict: Verdict) -> tuple[str, str] | None:
    truth, prediction = {
        "A": (example.label, verdict.label),
        "B": (example.category, verdict.category),
        "C": (example.target, verdict.target),
    }[head]
    if head != "A" and example.label == "NOT":
        return "NONE", prediction or "NONE"
    return (truth, prediction or "NONE") if truth else None


def _result(lang: str, head: Head, pairs: list[tuple[str, str]]) -> Result:
    classes = CLASSES[head]
    confusion = confusion_matrix(*zip(*pairs, strict=True), labels=classes)

    def share_right(totals: Iterable[int]) -> dict[str, float | None]:
        shares = zip(classes, confusion.diagonal(), totals, strict=True)
        return {name: right / total if total else None for name, right, total in shares}

    return Result(
        lang=lang,
        task=head,
        posts=len(pairs),
        macro_f1=float(macro_f1(confusion)),
        interval=macro_f1_interval(confusion),
        precision=share_right(confusion.sum(axis=0)),
        recall=share_right(confusion.sum(axis=1)),
        confusion={
            truth: dict(zip(classes, row, strict=True))
            for truth, row in zip(classes, confusion.tolist(), strict=True)
        },
    )
