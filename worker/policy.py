"""From a score to a label and queues. Pure: no model, no Kafka."""

import hashlib
from dataclasses import dataclass
from typing import Literal, NamedTuple

from worker.records import Label


class Decision(NamedTuple):
    label: Label
    queues: tuple[str, ...]
    reason: Literal["score"] | None


_PASS = Decision("NOT", (), None)


@dataclass(frozen=True)
class Policy:
    """Flag what reaches the threshold."""

    threshold: float
    flagged_topic: str

    @property
    def id(self) -> str:
        rules = f"{self.threshold} {self.flagged_topic}"
        return f"default@{hashlib.sha256(rules.encode()).hexdigest()[:6]}"

    def decide(self, score: float) -> Decision:
        if score < self.threshold:
            return _PASS
        return Decision("HOF", (self.flagged_topic,), "score")
