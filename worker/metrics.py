"""Every Prometheus metric. docs/operations.md describes each.

Update them once a batch, never once a post. No label's value may come from a post.
"""

import threading
from collections.abc import Iterator, Mapping, Sequence
from itertools import product
from typing import Protocol

import numpy as np
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector
from prometheus_client.core import HistogramMetricFamily
from prometheus_client.registry import Collector

from worker.errors import Reason

# Not the global registry, which belongs to whichever program imports `Classifier`.
REGISTRY = CollectorRegistry()
ProcessCollector(registry=REGISTRY)

_WAYS = "stream", "http"
_SECONDS = 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30
_POSTS = 1, 2, 5, 10, 20, 50, 100, 200, 500, 1000, 5000


class Counted(Protocol):
    """What the metrics read of a verdict."""

    score: float
    flagged: bool
    harms: dict[str, float]


class _Scores(Collector):
    """A histogram that takes a whole batch at once. The library's costs microseconds a value."""

    _BOUNDS = np.arange(1, 21) / 20

    def __init__(self) -> None:
        self._counts = {via: np.zeros(len(self._BOUNDS), np.int64) for via in _WAYS}
        self._sums = dict.fromkeys(_WAYS, 0.0)
        self._lock = threading.Lock()

    def observe(self, via: str, scores: Sequence[float]) -> None:
        counts = np.bincount(self._BOUNDS.searchsorted(scores), minlength=len(self._BOUNDS))
        with self._lock:
            self._counts[via] += counts
            self._sums[via] += sum(scores)

    def collect(self) -> Iterator[HistogramMetricFamily]:
        family = HistogramMetricFamily("postsieve_score", "Posts' scores.", labels=["via"])
        with self._lock:
            for via, counts in self._counts.items():
                buckets = list(zip(map(str, self._BOUNDS), counts.cumsum().tolist(), strict=True))
                family.add_metric([via], [*buckets, ("+Inf", buckets[-1][1])], self._sums[via])
        yield family


def _counter(name: str, meaning: str, *labels: str) -> Counter:
    return Counter(name, meaning, labels, registry=REGISTRY)


def _gauge(name: str, meaning: str, *labels: str) -> Gauge:
    return Gauge(name, meaning, labels, registry=REGISTRY)


def _histogram(name: str, meaning: str, buckets: Sequence[float], *labels: str) -> Histogram:
    return Histogram(name, meaning, labels, buckets=buckets, registry=REGISTRY)


INFO = _gauge("postsieve_info", "Always 1.", "version", "model", "policy")
# `via` is stream or http. `outcome` is flagged, passed, dead or skipped.
POSTS = _counter("postsieve_posts_total", "Posts, by what became of them.", "via", "outcome")
HARMS = _counter("postsieve_harms_total", "Posts in which a harm is present.", "via", "harm")
DEAD_LETTERS = _counter("postsieve_dead_letters_total", "Records with no verdict.", "reason")
PUBLISHED = _counter("postsieve_published_total", "Records that the broker confirmed.", "topic")
LAG = _gauge("postsieve_lag_records", "Unfinished records in this worker's partitions.")
STALLED = _gauge("postsieve_stalled_seconds", "Time without progress while work may be waiting.")
BATCH = _histogram("postsieve_batch_posts", "Posts scored together.", _POSTS, "via")
# `stage` is read, score, encode or publish. HTTP has only score.
STAGE = _histogram("postsieve_stage_seconds", "A batch's time.", _SECONDS, "via", "stage")
_SCORES = _Scores()
REGISTRY.register(_SCORES)
# `stage` is "1" for every post that a cascade scores, "2" for those that it passes on.
CASCADE = _counter("postsieve_cascade_posts_total", "Posts that a cascade's stage scored.", "stage")
CACHE = _counter("postsieve_cache_lookups_total", "Vectors looked for in Redis.", "result")
# `result` is applied or refused.
RELOADS = _counter("postsieve_reloads_total", "Changes of the policy or the model.", "result")
RELOAD_FAILING = _gauge("postsieve_reload_failing", "1 while the files on disk are refused.")
REQUESTS = _counter("postsieve_http_requests_total", "HTTP requests answered.", "route", "status")
LATENCY = _histogram("postsieve_http_request_seconds", "Time to a 200.", _SECONDS, "route")

# `rate` misses a series' first step unless it was exported as zero before.
for _labels in *product(_WAYS, ["flagged", "passed"]), ("stream", "dead"), ("stream", "skipped"):
    POSTS.labels(*_labels)
for _reason in Reason:
    DEAD_LETTERS.labels(_reason.value)
for _result in "applied", "refused":
    RELOADS.labels(_result)


def declare_harms(names: Sequence[str]) -> None:
    """Export the counts of a model's harms as zero, before any post is scored."""
    for labels in product(_WAYS, names):
        HARMS.labels(*labels)


def count_batch(
    via: str, verdicts: Sequence[Counted], harm_thresholds: Mapping[str, float]
) -> None:
    """Count the verdicts of one batch. A harm is present from its threshold."""
    if not verdicts:
        return
    flagged = sum(verdict.flagged for verdict in verdicts)
    POSTS.labels(via, "flagged").inc(flagged)
    POSTS.labels(via, "passed").inc(len(verdicts) - flagged)
    BATCH.labels(via).observe(len(verdicts))
    _SCORES.observe(via, [verdict.score for verdict in verdicts])
    harms = [verdict.harms for verdict in verdicts] if harm_thresholds else []
    for name, threshold in harm_thresholds.items():
        HARMS.labels(via, name).inc(len([each for each in harms if each[name] >= threshold]))
