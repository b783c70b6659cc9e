"""`Service` holds what the routes serve: the loaded model and, in a worker, the stream's state."""

from collections.abc import Callable
from importlib.metadata import version
from typing import Protocol

from worker import metrics
from worker.classifier import Classifier
from worker.records import Decision
from worker.settings import Settings
from worker.web.activity import Activity
from worker.web.admission import Admission
from worker.web.batcher import Batcher
from worker.web.refusals import Refusal

_LOADING, _STOPPING = "the model is loading", "the server is stopping"
_SILENT_SECONDS = 5


class Stream(Protocol):
    """The stream, as the server's thread sees it. Nothing here may block."""

    @property
    def joined(self) -> bool: ...

    @property
    def stalled_for(self) -> float: ...

    @property
    def broker_silent_for(self) -> float: ...

    async def publish_decision(self, decision: Decision) -> None:
        """Return once the broker has confirmed the decision, or raise `BrokerError`."""


class Service:
    def __init__(self, settings: Settings, stream: Stream | None = None) -> None:
        self.settings = settings
        self.activity = Activity()
        self.admission = Admission()
        # None under `postsieve serve`, which has no broker.
        self.publish_decision = stream.publish_decision if stream else None
        self.reload_problem: Callable[[], str | None] = lambda: None
        self._stream = stream
        self._stopping = False
        self._batcher: Batcher | None = None
        self._about: dict[str, str] = {}

    def score_with(self, classifier: Classifier) -> None:
        """Start answering requests with `classifier`, which must already be loaded.

        Any thread may call it again with another. The batch in hand is finished with the old one.
        """
        old, new = self._about, {"model": classifier.bundle.id, "policy": classifier.policy.id}
        metrics.INFO.labels(version("postsieve"), *new.values()).set(1)
        if old and old != new:
            metrics.INFO.remove(version("postsieve"), *old.values())
        metrics.declare_harms(classifier.bundle.manifest.harms)
        self._batcher = self._batcher or Batcher(classifier, self.settings.batch_size)
        self._batcher.classifier, self._about = classifier, new

    async def drain(self) -> None:
        """Take no more requests to score, and wait until those in hand are answered."""
        self._stopping = True
        await self.admission.wait_until_idle()

    def batcher(self) -> Batcher:
        """Return the batcher, or raise a `Refusal` if it cannot take a request now."""
        if self._stopping:
            raise Refusal(503, _STOPPING)
        if not self._batcher:
            raise Refusal(503, _LOADING)
        self._batcher.refuse_if_behind()
        return self._batcher

    def stalled_for(self) -> float:
        return max((part.stalled_for for part in (self._stream, self._batcher) if part), default=0)

    def why_unhealthy(self) -> str | None:
        # Half, so that a probe sees it before the watchdog ends the process.
        if (seconds := self.stalled_for()) > self.settings.stall_timeout / 2:
            return f"no progress for {seconds:.0f} s"
        return None

    def why_not_ready(self) -> str | None:
        if self._stopping:
            return _STOPPING
        if not self._batcher:
            return _LOADING
        if self._stream and not self._stream.joined:
            return "not in the consumer group"
        return self.why_unhealthy()

    def why_broker_is_silent(self) -> str | None:
        """Name the broker if it has stopped answering. The lag is then unknown."""
        if self._stream and (seconds := self._stream.broker_silent_for) > _SILENT_SECONDS:
            return f"Kafka at {self.settings.broker} has not answered for {seconds:.0f} s"
        return None

    def snapshot(self) -> dict[str, object]:
        return {
            **self._about,
            "topic": self.settings.raw_topic if self._stream else None,
            "problem": self.why_not_ready(),
            "broker_problem": self.why_broker_is_silent(),
            "reload_problem": self.reload_problem(),
            **self.activity.snapshot(),
        }
