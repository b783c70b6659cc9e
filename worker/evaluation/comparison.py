"""Count what changes when the same posts go through another model or policy."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Literal

from pydantic import BaseModel

from worker.classifier import Classifier
from worker.records import Post, Verdict

Kind = Literal["newly_flagged", "no_longer_flagged", "rerouted"]


class Tally(BaseModel):
    """Posts in one queue now and after the change, and those that come and go."""

    current: int = 0
    new: int = 0
    gained: int = 0
    lost: int = 0

    def add(self, current: bool, new: bool) -> None:
        self.current += current
        self.new += new
        self.gained += new and not current
        self.lost += current and not new


class Change(BaseModel):
    current: Verdict
    new: Verdict


class Comparison(BaseModel):
    """The result of `compare`.

    `languages` counts the flags in each language, and `harms` the flags on posts in which either
    model finds the harm. `examples` are the changes whose scores moved most.
    """

    current: dict[str, str]
    new: dict[str, str]
    posts: int
    changed: dict[Kind, int]
    queues: dict[str, Tally]
    languages: dict[str, Tally]
    harms: dict[str, Tally]
    examples: dict[Kind, list[Change]]


def compare(
    current: Classifier, new: Classifier, batches: Iterable[list[Post]], *, examples: int
) -> Comparison:
    """Classify each batch with both classifiers. Only one batch is held in memory at a time."""
    queues = {topic: Tally() for topic in (*current.policy.topics, *new.policy.topics)}
    languages: dict[str, Tally] = defaultdict(Tally)
    levels = current.bundle.manifest.harm_thresholds, new.bundle.manifest.harm_thresholds
    harms = {name: Tally() for each in levels for name in each}
    kept: dict[Kind, list[Change]] = {"newly_flagged": [], "no_longer_flagged": [], "rerouted": []}
    changed, posts = dict.fromkeys(kept, 0), 0
    for batch in batches:
        posts += len(batch)
        for before, after in zip(current.classify(batch), new.classify(batch), strict=True):
            languages[before.lang].add(before.flagged, after.flagged)
            for name in _present(before, levels[0]) | _present(after, levels[1]):
                harms[name].add(before.flagged, after.flagged)
            for topic in {*before.queues, *after.queues}:
                queues[topic].add(topic in before.queues, topic in after.queues)
            if kind := _kind(before, after):
                changed[kind] += 1
                kept[kind].append(Change(current=before, new=after))
        kept = {kind: heapq.nlargest(examples, each, key=_size) for kind, each in kept.items()}
    return Comparison(
        current=_named(current),
        new=_named(new),
        posts=posts,
        changed=changed,
        queues=queues,
        languages=dict(sorted(languages.items())),
        harms=harms,
        examples=kept,
    )


def _present(verdict: Verdict, thresholds: Mapping[str, float]) -> set[str]:
    return {name for name, threshold in thresholds.items() if verdict.harms[name] >= threshold}


def _kind(before: Verdict, after: Verdict) -> Kind | None:
    if before.flagged != after.flagged:
        return "newly_flagged" if after.flagged else "no_longer_flagged"
    return "rerouted" if set(before.queues) != set(after.queues) else None


def _size(change: Change) -> tuple[float, float]:
    """Rank a change by how far its score moved, and then by its distance from the old threshold."""
    before, after = change.current, change.new
    return abs(after.score - before.score), abs(before.score - before.threshold)


def _named(classifier: Classifier) -> dict[str, str]:
    return {"model": classifier.bundle.id, "policy": classifier.policy.id}
