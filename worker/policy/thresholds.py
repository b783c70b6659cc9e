"""Find the threshold that applies to a post: the policy's if it has one, or else the model's."""

from collections.abc import Mapping, Sequence
from typing import Protocol

from worker.policy.rules import Thresholds
from worker.records import Category


class ModelOutput(Protocol):
    """What a policy reads of one output in a bundle's manifest."""

    @property
    def name(self) -> str: ...
    @property
    def threshold(self) -> float: ...
    @property
    def language_thresholds(self) -> Mapping[str, float]: ...


class Model(Protocol):
    """What a policy reads of a bundle's manifest. The first output is the verdict's `score`."""

    @property
    def outputs(self) -> Sequence[ModelOutput]: ...
    @property
    def harms(self) -> Sequence[str]: ...
    @property
    def categories(self) -> Sequence[str]: ...


def prefixes(tag: str) -> list[str]:
    """Return a tag and its shorter forms: `hi-Latn-IN`, `hi-Latn` and `hi`."""
    parts = tag.split("-")
    return ["-".join(parts[:count]) for count in range(len(parts), 0, -1)]


def policy_threshold(own: Thresholds, lang: str, category: Category | None) -> float | None:
    """Return the policy's threshold. A category's beats a default; then the longest tag wins."""
    tables = [*(own.languages[tag] for tag in prefixes(lang) if tag in own.languages), own]
    keys = (category, "default") if category else ("default",)
    return next(filter(None, (getattr(table, key) for key in keys for table in tables)), None)


def model_threshold(output: ModelOutput, lang: str) -> float:
    """Return the threshold that the model itself has for an output in a language."""
    return next(filter(None, map(output.language_thresholds.get, prefixes(lang))), output.threshold)
