"""Choose thresholds that meet a goal on a sample: a budget of flags, or a precision."""

import math
from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from worker.classifier import Classifier
from worker.errors import FileError
from worker.evaluation.forecast import Scored, share_interval
from worker.policy import Rules, likeliest_category
from worker.policy.rules import Levels, Thresholds
from worker.policy.thresholds import own_threshold, prefixes
from worker.records import UNKNOWN_LANGUAGE, Label, Post

_BATCH = 1000
# With ten flags, the true rate may still be half or double; fewer say nothing.
_FEWEST_FLAGS = 10
_SCORE_STEP = 1e-6


class _Cuts(NamedTuple):
    """Each threshold worth trying, from the highest down, with its flags and the right ones."""

    thresholds: NDArray[np.float64]
    flags: NDArray[np.int64]
    hits: NDArray[np.int64]


@dataclass(frozen=True)
class Budget:
    """Flag as many posts as `share` allows."""

    share: float

    def __str__(self) -> str:
        return f"a budget of {100 * self.share:.4g}%"

    def choose(self, cuts: _Cuts, posts: int) -> float:
        allowed = math.floor(self.share * posts + 1e-9)
        if allowed < _FEWEST_FLAGS:
            needed = math.ceil(_FEWEST_FLAGS / self.share - 1e-9)
            raise FileError(f"{posts:,} posts are too few for {self}: give {needed:,} or more")
        if cuts.flags[0] > allowed:
            raise FileError(
                f"{cuts.flags[0] / posts:.2%} of the sample is flagged at any threshold, by deny "
                "terms, by the policy's other thresholds or with a score of 1: raise --budget"
            )
        return float(cuts.thresholds[cuts.flags <= allowed][-1])


@dataclass(frozen=True)
class Precision:
    """Flag as many posts as leaves even the low end of the precision's interval at `share`."""

    share: float

    def __str__(self) -> str:
        return f"a precision of {100 * self.share:.4g}%"

    def choose(self, cuts: _Cuts, posts: int) -> float:
        assured, _ = share_interval(cuts.hits, cuts.flags)
        if assured.max() < self.share:
            raise FileError(
                f"these {posts:,} labelled posts can assure a precision of at most "
                f"{math.floor(100 * assured.max())}%: ask for less, or label more"
            )
        return float(cuts.thresholds[assured >= self.share][-1])


def score_sample(
    classifier: Classifier, labelled: Iterable[tuple[Post, Label | None]]
) -> list[Scored]:
    sample, waiting = [], iter(labelled)
    while batch := list(islice(waiting, _BATCH)):
        verdicts = classifier.classify(post for post, _ in batch)
        for (post, label), each in zip(batch, verdicts, strict=True):
            denied = post.text if each.reason == "deny_term" else ""
            sample.append(Scored(each.id, denied, each.lang, each.score, each.scores, label))
    return sample


def tuned(
    base: Rules, sample: Sequence[Scored], goal: Budget | Precision, *, by_language: bool
) -> tuple[Rules, list[str]]:
    """`base` with a new default threshold, and the languages too rare for one of their own.

    Its other rules stay, and what they flag counts towards the goal.
    """
    kept = _with_defaults(base.thresholds, None, {} if by_language else None)
    default = goal.choose(_cuts(kept, sample), len(sample))
    if not by_language:
        return base.model_copy(update={"thresholds": _with_defaults(kept, default, None)}), []
    groups = defaultdict(list)
    for post in sample:
        groups[post.lang].append(post)
    if list(groups) == [UNKNOWN_LANGUAGE]:
        raise FileError("no post of the sample has a known language: leave out --by-language")
    chosen, rare = {}, []
    for lang, group in sorted(groups.items()):
        try:
            chosen[lang] = goal.choose(_cuts(kept, group), len(group))
        except FileError:
            rare.append(lang)
            if chosen.keys() & prefixes(lang):  # Or `hi-Latn` would take the threshold of `hi`.
                chosen[lang] = default
    return base.model_copy(update={"thresholds": _with_defaults(kept, default, chosen)}), rare


def _with_defaults(
    own: Thresholds, default: float | None, by_language: Mapping[str, float] | None
) -> Thresholds:
    """With `by_language`, it replaces the default of every language."""
    languages = own.languages
    if by_language is not None:
        tables = {
            tag: languages.get(tag, Levels()).model_copy(update={"default": by_language.get(tag)})
            for tag in sorted({*languages, *by_language})
        }
        languages = {tag: table for tag, table in tables.items() if table != Levels()}
    return own.model_copy(update={"default": default, "languages": languages})


def _cuts(kept: Thresholds, sample: Sequence[Scored]) -> _Cuts:
    scores = np.array([_rank(kept, post) for post in sample])
    hof = np.array([post.label == "HOF" for post in sample], bool)
    movable = scores[(scores > 0) & (scores <= 1)]
    above_all = min(1, round(movable.max() + _SCORE_STEP, 6)) if len(movable) else 1
    thresholds = np.unique([*movable, above_all])[::-1]

    def reaching(among: NDArray[np.float64]) -> NDArray[np.int64]:
        return len(among) - np.searchsorted(np.sort(among), thresholds)

    return _Cuts(thresholds, reaching(scores), reaching(scores[hof]))


def _rank(kept: Thresholds, post: Scored) -> float:
    """Its score, or above or below every threshold if another rule settles the post."""
    if post.denied_text:
        return math.inf
    own = own_threshold(kept, post.lang, likeliest_category(post.scores))
    if own is None:
        return post.score
    return math.inf if post.score >= own else 0
