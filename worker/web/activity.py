"""What the live page shows: five minutes of rates, and the latest flags. All of it is in memory."""

import asyncio
import time
from collections import Counter, deque
from collections.abc import Callable, Sequence
from typing import Any

from worker import metrics
from worker.records import Span, Verdict

_SECONDS_KEPT, FLAGS_KEPT = 300, 25
_TEXT_SHOWN, _LEAD_IN, _ID_SHOWN = 400, 100, 80


class Activity:
    def __init__(self) -> None:
        self._history: deque[dict[str, float | None]] = deque(maxlen=_SECONDS_KEPT + 1)
        self._flags: deque[dict[str, Any]] = deque(maxlen=FLAGS_KEPT)

    def note(self, flagged: Sequence[Verdict]) -> None:
        """Keep a short excerpt of the latest of these verdicts. Any thread may call it."""
        now = time.time()
        # A list, so that a snapshot never sees half of a batch.
        self._flags.extendleft([_excerpt(each) | {"time": now} for each in flagged[-FLAGS_KEPT:]])

    async def record_history(self, broker_problem: Callable[[], str | None]) -> None:
        """Note the totals each second. While the broker has a problem, the lag is unknown."""
        while True:
            [gauge] = metrics.LAG.collect()
            lag = None if broker_problem() else gauge.samples[0].value
            self._history.append({"time": time.time(), "lag": lag, **_totals()})
            await asyncio.sleep(1)

    def snapshot(self) -> dict[str, Any]:
        return {"history": list(self._history), "flags": list(self._flags)}


def _totals() -> Counter[str]:
    [posts] = metrics.POSTS.collect()
    by_outcome: Counter[str] = Counter()
    for sample in posts.samples:
        if sample.name.endswith("_total"):
            by_outcome[sample.labels["outcome"]] += int(sample.value)
    return by_outcome


def _excerpt(verdict: Verdict) -> dict[str, Any]:
    """Return what the page shows of a verdict. A long text is cut around its best evidence."""
    text, evidence = verdict.text, verdict.evidence if verdict.text else []
    if text and len(text) > _TEXT_SHOWN:
        strongest = max(evidence, key=lambda span: span["weight"])["start"] if evidence else 0
        start = max(min(strongest - _LEAD_IN, len(text) - _TEXT_SHOWN), 0)
        end, cut = start + _TEXT_SHOWN, "…" * (start > 0)
        text = cut + text[start:end] + "…" * (end < len(text))
        shift = len(cut) - start
        evidence = [
            Span(
                start=max(span["start"], start) + shift,
                end=min(span["end"], end) + shift,
                weight=span["weight"],
            )
            for span in evidence
            if span["start"] < end and span["end"] > start
        ]
    return {
        "id": verdict.id[:_ID_SHOWN],
        "text": text,
        "evidence": evidence,
        "score": verdict.score,
        "category": verdict.category,
        "harms": {name: verdict.harms[name] for name in verdict.likely_harms()},
        "lang": verdict.lang,
        "reason": verdict.reason,
    }
