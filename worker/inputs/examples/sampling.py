"""Read the fields of a verdict that say how its post came to be reviewed."""

from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from functools import lru_cache
from typing import Any, get_args

from worker.errors import FileError
from worker.inputs.examples.columns import DECISION, LabelColumns
from worker.inputs.examples.example import Period, Sampling
from worker.inputs.examples.values import as_share, is_missing
from worker.inputs.files.vocabulary import key
from worker.records import QueueReason

_REASONS: dict[str, QueueReason] = {key(reason): reason for reason in get_args(QueueReason)}


def read_sampling(cells: Mapping[str, Any], columns: LabelColumns) -> Sampling | None:
    """Return how a row was sampled, or None if it is an ordinary labelled post.

    A flag or a near miss with no `sample_rate`, as in an older verdict, has a rate of 1.
    """
    if columns.sampling is None:
        return None
    given = {
        field: cells[name]
        for field, name in columns.sampling.items()
        if not is_missing(cells[name])
    }
    rate = _rate(given["sample_rate"]) if "sample_rate" in given else None
    reason = _REASONS.get(key(given.get("reason")))
    if reason is None and rate is not None:
        reason = "audit" if rate < 1 else "score"
    elif reason is None and given.get("label") == "HOF":
        reason = "score"
    if rate is None and reason not in (None, "audit"):
        rate = 1.0
    decided_outside_queues = reason is None and key(columns.label) == DECISION
    return Sampling(
        rate=rate,
        reason=reason,
        score=_score(given.get("score", 0)),
        threshold=as_share(given.get("threshold")),
        policy=str(given["policy"]) if "policy" in given else None,
        reported=decided_outside_queues or key(given.get("reported")) in ("true", "yes", "1"),
        period=_period(str(given["period"])) if "period" in given and _is_ours(columns) else None,
    )


def _is_ours(columns: LabelColumns) -> bool:
    """Whether `postsieve decisions` wrote the row. In any other, `period` is the user's own."""
    return "reported" in (columns.sampling or ())


def _score(value: Any) -> float:
    if (score := as_share(value)) is None:
        raise FileError(f"{value!r:.40} is not a verdict's 'score'; keep the one that it had")
    return score


def _rate(value: Any) -> float:
    if (rate := as_share(value)) is None or rate < 1e-9:
        raise FileError(
            f"{value!r:.40} is not a 'sample_rate'; write the chance that the post reached a "
            "queue, above 0 and up to 1, or leave it empty for a post that was in no queue"
        )
    return rate


@lru_cache(maxsize=64)
def _period(value: str) -> Period:
    with suppress(ValueError):
        start, end = (
            moment if moment.tzinfo else moment.replace(tzinfo=UTC)
            for moment in map(datetime.fromisoformat, value.strip().split("/"))
        )
        if start <= end:
            return start, end
    raise FileError(
        f"{value!r:.60} is not a 'period'; write its start and its end, as "
        "2027-01-01T00:00:00Z/2027-01-08T00:00:00Z, or leave it empty"
    )
