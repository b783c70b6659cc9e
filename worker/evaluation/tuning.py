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
from worker.evaluation.forecast import SampledPost
from worker.evaluation.intervals import share_interval
from worker.policy import Policy
from worker.policy.rules import Levels
from worker.policy.thresholds import prefixes
from worker.records import UNKNOWN_LANGUAGE, Post

_BATCH = 1000
# With ten flags, the true rate may still be half or double; fewer say nothing.
_FEWEST_FLAGS = 10
_SCORE_STEP = 1e-6
# Stand-ins for a threshold that is not chosen yet: no score reaches one, and all but 0 the other.
_UNREACHABLE, _LOWEST = 2.0, _SCORE_STEP


class _Cuts(NamedTuple):
    """The thresholds worth trying, highest first, with each one's flags and correct flags."""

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
                "terms, harms, the policy's other thresholds or a score of 1: raise --budget"
            )
        return float(cuts.thresholds[cuts.flags <= allowed][-1])


@dataclass(frozen=True)
class Precision:
    """Flag as many posts as possible while the precision's whole interval reaches `share`."""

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
    classifier: Classifier, labelled: Iterable[tuple[Post, bool | None]]
) -> list[SampledPost]:
    """Score the posts once, so that many thresholds can be tried on them."""
    sample, waiting = [], iter(labelled)
    while batch := list(islice(waiting, _BATCH)):
        predictions = classifier.predict([post for post, _ in batch])
        for (post, truth), prediction in zip(batch, predictions, strict=True):
            denied = classifier.policy.decide(post.text, prediction).reason == "deny_term"
            sample.append(SampledPost(post.text if denied else "", prediction, truth))
    return sample


def tuned(
    base: Policy, sample: Sequence[SampledPost], goal: Budget | Precision, *, by_language: bool
) -> tuple[Policy, list[str]]:
    """Return `base` with new default thresholds, and the languages that cannot have their own.

    The policy's other rules stay, and what they flag counts towards the goal.
    """
    own: dict[str, float] | None = {} if by_language else None
    strict, lax = (_with_defaults(base, each, own) for each in (_UNREACHABLE, _LOWEST))
    default = goal.choose(_cuts(strict, lax, sample), len(sample))
    if not by_language:
        return _with_defaults(base, default, None), []
    groups = defaultdict(list)
    for post in sample:
        groups[post.prediction.languages[0]].append(post)
    if list(groups) == [UNKNOWN_LANGUAGE]:
        raise FileError("no post of the sample has a known language: leave out --by-language")
    chosen, unmet = _by_language(base, groups, goal, default)
    return _with_defaults(base, default, chosen), sorted(unmet)


def tuned_for_harm(
    base: Policy, sample: Sequence[SampledPost], goal: Budget | Precision, harm: str
) -> Policy:
    """Return `base` with a new `harms.flag` for `harm`. The goal is about that harm alone."""
    scores = np.array([post.prediction.harms[harm] for post in sample])
    threshold = goal.choose(_cuts_of(scores, sample), len(sample))
    own = base.rules.harms
    return base.with_rules(harms=own.model_copy(update={"flag": own.flag | {harm: threshold}}))


def _by_language(
    base: Policy,
    groups: Mapping[str, Sequence[SampledPost]],
    goal: Budget | Precision,
    default: float,
) -> tuple[dict[str, float], set[str]]:
    """Choose each language's threshold, and name the languages in which the goal cannot be met.

    A post that declares one language and is detected as another gets the lower of their
    thresholds. So the lowest is settled first, and what it flags counts in the other languages.
    """
    chosen: dict[str, float] = {}
    unmet: set[str] = set()
    while True:
        # An unmet `hi-Latn` needs an entry, or it would take the threshold of `hi`.
        met = groups.keys() - unmet
        settled = chosen | {lang: default for lang in unmet if met.intersection(prefixes(lang))}
        if not (unsettled := sorted(met - chosen.keys())):
            return settled, unmet
        strict, lax = (
            _with_defaults(base, default, settled | dict.fromkeys(unsettled, each))
            for each in (_UNREACHABLE, _LOWEST)
        )
        found = {}
        for lang in unsettled:
            try:
                found[lang] = goal.choose(_cuts(strict, lax, groups[lang]), len(groups[lang]))
            except FileError:
                unmet.add(lang)
        if len(found) < len(unsettled):
            chosen.clear()  # The default now applies to more posts, so begin again.
        else:
            lowest = min(found, key=found.__getitem__)
            chosen[lowest] = found[lowest]


def _with_defaults(base: Policy, default: float, by_language: Mapping[str, float] | None) -> Policy:
    """Set the default threshold. `by_language`, if given, replaces every language's default."""
    own = base.rules.thresholds
    languages = own.languages
    if by_language is not None:
        tables = {
            tag: languages.get(tag, Levels()).model_copy(update={"default": by_language.get(tag)})
            for tag in sorted({*languages, *by_language})
        }
        languages = {tag: table for tag, table in tables.items() if table != Levels()}
    return base.with_rules(
        thresholds=own.model_copy(update={"default": default, "languages": languages})
    )


def _cuts(strict: Policy, lax: Policy, sample: Sequence[SampledPost]) -> _Cuts:
    """`strict` and `lax` have the threshold that is being chosen at its two extremes."""

    def rank(post: SampledPost) -> float:
        """Return its score, or a value past every threshold if another rule settles the post."""
        if strict.decide(post.denied_text, post.prediction).label == "HOF":
            return math.inf
        return post.prediction.score if lax.decide("", post.prediction).label == "HOF" else 0

    return _cuts_of(np.array(list(map(rank, sample))), sample)


def _cuts_of(scores: NDArray[np.float64], sample: Sequence[SampledPost]) -> _Cuts:
    truth = np.array([post.truth for post in sample], bool)
    movable = scores[(scores > 0) & (scores <= 1)]
    above_all = min(1, round(movable.max() + _SCORE_STEP, 6)) if len(movable) else 1
    thresholds = np.unique([*movable, above_all])[::-1]

    def reaching(among: NDArray[np.float64]) -> NDArray[np.int64]:
        return len(among) - np.searchsorted(np.sort(among), thresholds)

    return _Cuts(thresholds, reaching(scores), reaching(scores[truth]))
