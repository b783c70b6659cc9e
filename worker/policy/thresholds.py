"""Which threshold applies to a post: the policy's if it has one, else the model's."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from worker.policy.rules import Thresholds
from worker.records import Category


class Model(Protocol):
    """What a policy reads from a bundle's manifest."""

    @property
    def threshold(self) -> float: ...
    @property
    def language_thresholds(self) -> Mapping[str, float]: ...
    @property
    def heads(self) -> Sequence[str]: ...


def prefixes(tag: str) -> list[str]:
    """`hi-Latn-IN`, `hi-Latn`, `hi`."""
    parts = tag.split("-")
    return ["-".join(parts[:count]) for count in range(len(parts), 0, -1)]


def own_threshold(own: Thresholds, lang: str, category: Category | None) -> float | None:
    """A category's beats a default, and within each, the longest language tag wins."""
    tables = [*(own.languages[tag] for tag in prefixes(lang) if tag in own.languages), own]
    keys = (category, "default") if category else ("default",)
    return next(filter(None, (getattr(table, key) for key in keys for table in tables)), None)


def model_threshold(model: Model, lang: str) -> float:
    return next(filter(None, map(model.language_thresholds.get, prefixes(lang))), model.threshold)
