"""Evaluate a classifier on one file of labelled posts."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from pydantic import BaseModel

from worker.classifier import Classifier
from worker.errors import FileError
from worker.evaluation.figures import Figures, ThresholdFigures, by_threshold, figures
from worker.evaluation.harms import HarmResult, measure_harm
from worker.evaluation.quality import (
    Judged,
    Result,
    by_language,
    measure,
    with_verdicts,
)
from worker.evaluation.sampling import Sample, weigh
from worker.evaluation.scoring import as_sampled, weighted, without_meta
from worker.inputs import Example, ReadOptions, read_examples
from worker.policy import Policy, Prediction
from worker.records import Verdict

# Verdicts have detected languages, many of them rare. Those with fewer rows than this are pooled.
_FEWEST_ROWS = 30
_OTHER_LANGUAGES = "other"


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
    sample: Sample
    judged: list[Judged]  # The examples that are labelled HOF or NOT. A user's report weighs 0.
    unlabelled: int
    figures: list[Figures]
    thresholds: list[ThresholdFigures]
    results: list[Result]  # Only if the labelled rows stand for the whole stream.
    harms: list[HarmResult]
    missing_harms: list[str]  # The harms that the file labels and the model does not give.
    flag_rates: list[FlagRate]

    @property
    def weighed(self) -> list[Judged]:
        return [each for each in self.judged if each.weight]


def evaluate_file(
    classifier: Classifier, file: Path, options: ReadOptions, per_day: float | None = None
) -> Evaluation:
    """Measure a classifier on a file. It is read whole first, so that a bad row is found early."""
    examples = list(map(without_meta, read_examples(file, options)))
    if not examples:
        raise FileError(f"{file} has no post: give a file that has some")
    manifest = classifier.bundle.manifest
    named = {name for example in examples for name in example.harms}
    harms = [name for name in manifest.harms if name in named]
    usable = [row for row, each in enumerate(examples) if each.label or each.harms.keys() & harms]
    if not usable and any(each.sampling and each.sampling.period for each in examples):
        raise FileError(f"{file} has no decision yet: run `postsieve decisions` again later")
    sample = weigh(examples)
    rows = sorted({*usable, *sample.rows}) if usable else range(len(examples))
    scored = dict(zip(rows, with_verdicts(classifier, (examples[n] for n in rows)), strict=True))
    if sample.from_queues:
        scored = _pooling_rare_languages(scored)
    judged = [
        each._replace(weight=float(sample.weights[row]))
        for row, each in scored.items()
        if each.example.label
    ]
    overall, thresholds = _figures(classifier.policy, examples, sample, scored, per_day)
    weighed = [each for each in judged if each.weight]
    return Evaluation(
        file,
        sample,
        judged,
        unlabelled=len(examples) - len(judged),
        figures=overall,
        thresholds=thresholds,
        results=measure(weighed, manifest.heads) if sample.is_whole else [],
        harms=_harms(classifier, harms, examples, scored),
        missing_harms=sorted(named.difference(harms)),
        flag_rates=[] if usable else list(_flag_rates(list(scored.values()))),
    )


def _pooling_rare_languages(scored: dict[int, Judged]) -> dict[int, Judged]:
    counts = Counter(each.lang for each in scored.values())
    rare = {lang for lang, count in counts.items() if count < _FEWEST_ROWS}
    return {
        row: each._replace(lang=_OTHER_LANGUAGES) if each.lang in rare and len(rare) > 1 else each
        for row, each in scored.items()
    }


def _figures(
    policy: Policy,
    examples: Sequence[Example],
    sample: Sample,
    scored: Mapping[int, Judged],
    per_day: float | None,
) -> tuple[list[Figures], list[ThresholdFigures]]:
    unweighted = {
        row: as_sampled(policy, examples[row].post.text, _prediction(scored[row].verdict))
        for row in sample.rows
    }
    posts, per_weight = weighted(policy, examples, sample, unweighted), sample.per_weight(per_day)
    overall: list[Figures] = []
    thresholds: list[ThresholdFigures] = []
    for lang, rows in by_language(list(posts), lambda row: scored[row].lang).items():
        own = [posts[row] for row in rows]
        flagged = np.array([scored[row].verdict.flagged for row in rows])
        overall.append(figures(lang, own, flagged, per_weight))
        thresholds.extend(by_threshold(lang, policy, own, per_weight))
    return overall, thresholds


def _prediction(verdict: Verdict) -> Prediction:
    return Prediction(verdict.id, (verdict.lang,), verdict.score, verdict.scores, verdict.harms)


def _harms(
    classifier: Classifier,
    harms: Sequence[str],
    examples: Sequence[Example],
    scored: Mapping[int, Judged],
) -> list[HarmResult]:
    thresholds = classifier.bundle.manifest.harm_thresholds | classifier.policy.rules.harms.flag
    samples = {harm: weigh(examples, harm) for harm in harms}
    results = []
    for lang, rows in by_language(list(scored), lambda row: scored[row].lang).items():
        for harm, sample in samples.items():
            known = [
                scored[row]._replace(weight=float(sample.weights[row]))
                for row in rows
                if sample.weights[row] and harm in examples[row].harms
            ]
            if known:
                results.append(measure_harm(lang, harm, thresholds[harm], known, sample.is_whole))
    return results


def _flag_rates(scored: Sequence[Judged]) -> Iterator[FlagRate]:
    for lang, group in by_language(scored, lambda each: each.lang).items():
        flagged = sum(each.verdict.flagged for each in group)
        yield FlagRate(lang=lang, posts=len(group), flagged=flagged, share=flagged / len(group))
