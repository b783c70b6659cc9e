"""Give a policy the thresholds that meet a goal on a sample."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

import numpy as np

from worker.errors import FileError
from worker.evaluation.cuts import EXTREMES, ranks, with_defaults
from worker.evaluation.goals import Goal
from worker.evaluation.scoring import SampledPost
from worker.policy import Policy
from worker.policy.thresholds import prefixes
from worker.records import UNKNOWN_LANGUAGE


def tuned(
    base: Policy, sample: Sequence[SampledPost], goal: Goal, *, by_language: bool
) -> tuple[Policy, list[str]]:
    """Return `base` with new default thresholds, and the languages that cannot have their own.

    The policy's other rules stay, and what they flag counts towards the goal.
    """
    own: dict[str, float] | None = {} if by_language else None
    strict, lax = (with_defaults(base, each, own) for each in EXTREMES)
    default = goal.choose(ranks(strict, lax, sample), sample)
    if not by_language:
        return with_defaults(base, default, None), []
    groups = defaultdict(list)
    for post in sample:
        groups[post.prediction.languages[0]].append(post)
    if list(groups) == [UNKNOWN_LANGUAGE]:
        raise FileError("no post of the sample has a known language: leave out --by-language")
    chosen, unmet = _by_language(base, groups, goal, default)
    return with_defaults(base, default, chosen), sorted(unmet)


def tuned_for_harm(base: Policy, sample: Sequence[SampledPost], goal: Goal, harm: str) -> Policy:
    """Return `base` with a new `harms.flag` for `harm`. The goal is about that harm alone."""
    scores = np.array([post.prediction.harms[harm] for post in sample])
    threshold = goal.choose(scores, sample)
    own = base.rules.harms
    return base.with_rules(harms=own.model_copy(update={"flag": own.flag | {harm: threshold}}))


def _by_language(
    base: Policy,
    groups: Mapping[str, Sequence[SampledPost]],
    goal: Goal,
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
            with_defaults(base, default, settled | dict.fromkeys(unsettled, each))
            for each in EXTREMES
        )
        found = {}
        for lang in unsettled:
            try:
                found[lang] = goal.choose(ranks(strict, lax, groups[lang]), groups[lang])
            except FileError:
                unmet.add(lang)
        if len(found) < len(unsettled):
            chosen.clear()  # The default now applies to more posts, so begin again.
        else:
            lowest = min(found, key=found.__getitem__)
            chosen[lowest] = found[lowest]
