"""Score the requests that are waiting together, one batch at a time.

HTTP has this one thread for scoring and the stream has its own, so neither queues behind the other.
"""

import asyncio
import logging
import time
from collections import deque
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from itertools import islice

from worker import metrics
from worker.classifier import Classifier
from worker.errors import BadPostError, ModelError
from worker.logs import error_location
from worker.records import Post, Verdict
from worker.web.refusals import Refusal, overloaded

log = logging.getLogger(__name__)

# With a wait this long, no more requests are taken.
_BUSY_SECONDS = 1
# A pace measured for less than this may be a hiccup.
_PACE_SECONDS = 0.25
_GIVE_UP_SECONDS = 10
_RETRY_SECONDS = 5
# A post costs about as much as this many characters more.
_POST_OVERHEAD = 50


@dataclass(eq=False)
class _Job:
    posts: Sequence[Post]
    counted: int
    size: int
    outcomes: asyncio.Future[list[Verdict | BadPostError]] = field(default_factory=asyncio.Future)
    since: float = field(default_factory=time.monotonic)


class Batcher:
    """Scores requests in batches. A batch is whatever arrived while the last one was scored."""

    def __init__(self, classifier: Classifier, batch_size: int) -> None:
        self.classifier = classifier
        self._batch_size = batch_size
        self._waiting: deque[_Job] = deque()
        self._working: asyncio.Task[None] | None = None
        self._retrying: asyncio.Task[None] | None = None
        self._stuck_since: float | None = None
        self._seconds_a_character = 0.0

    @property
    def stalled_for(self) -> float:
        """Seconds for which the model has been at work, or failing, with nothing to show."""
        return time.monotonic() - self._stuck_since if self._stuck_since else 0

    def refuse_if_behind(self) -> None:
        """Raise a 429 if the oldest request has waited too long, or a new one would."""
        waited = time.monotonic() - self._waiting[0].since if self._waiting else 0
        predicted = sum(job.size for job in self._waiting) * self._seconds_a_character
        if max(waited, predicted) > _BUSY_SECONDS:
            raise overloaded()

    async def classify(self, posts: Sequence[Post], *, parts: Sequence[Post] = ()) -> list[Verdict]:
        """Return verdicts for `posts`, and then for `parts`, which the metrics leave out."""
        if not (posts or parts):
            return []
        self.refuse_if_behind()
        both = [*posts, *parts]
        job = _Job(both, len(posts), sum(len(post.text) + _POST_OVERHEAD for post in both))
        self._waiting.append(job)
        self._working = self._working or asyncio.create_task(self._work())
        giving_up = asyncio.get_running_loop().call_later(_GIVE_UP_SECONDS, self._drop, job)
        try:
            outcomes = await job.outcomes
        finally:  # Also when the client hangs up.
            giving_up.cancel()
            self._drop(job)
        verdicts = []
        for index, outcome in enumerate(outcomes):
            if isinstance(outcome, BadPostError):
                raise Refusal(500, f"posts[{index}]: {outcome}")
            verdicts.append(outcome)
        return verdicts

    def _drop(self, job: _Job) -> None:
        if job in self._waiting:
            self._waiting.remove(job)
            _fail(job, overloaded())

    async def _work(self) -> None:
        started, done = time.monotonic(), 0
        while self._waiting:
            jobs = [self._waiting.popleft()]
            room = self._batch_size - len(jobs[0].posts)
            while self._waiting and (room := room - len(self._waiting[0].posts)) >= 0:
                jobs.append(self._waiting.popleft())
            await self._answer(jobs)
            done += sum(job.size for job in jobs)
            if (seconds := time.monotonic() - started) > _PACE_SECONDS:
                self._seconds_a_character = seconds / done
        self._working, self._seconds_a_character = None, 0

    async def _answer(self, jobs: list[_Job]) -> None:
        self._stuck_since = self._stuck_since or time.monotonic()
        try:
            answers = await asyncio.to_thread(self._score, jobs)
        except Exception as error:
            cause = error if isinstance(error, ModelError) else error_location(error)
            log.error("scoring failed: %s", cause)
            self._retrying = self._retrying or asyncio.create_task(self._retry())
            for job in jobs:
                _fail(job, Refusal(503, "the model is failing: see the server's log"))
        else:
            self._stuck_since = None
            for job, outcomes in zip(jobs, answers, strict=True):
                if not job.outcomes.done():
                    job.outcomes.set_result(outcomes)

    async def _retry(self) -> None:
        """Try the model until it works, since a server that fails its probes gets no requests."""
        while self._stuck_since:
            await asyncio.sleep(_RETRY_SECONDS)
            with suppress(Refusal):
                await self.classify([], parts=[Post(text="Good morning.")])
        self._retrying = None

    def _score(self, jobs: list[_Job]) -> list[list[Verdict | BadPostError]]:
        classifier = self.classifier  # A reload may replace it meanwhile.
        with metrics.STAGE.labels("http", "score").time():
            outcomes = iter(classifier.classify_each([p for job in jobs for p in job.posts]))
        answers = [list(islice(outcomes, len(job.posts))) for job in jobs]
        counted = (o for job, own in zip(jobs, answers, strict=True) for o in own[: job.counted])
        verdicts = [outcome for outcome in counted if isinstance(outcome, Verdict)]
        metrics.count_batch("http", verdicts, classifier.bundle.manifest.harm_thresholds)
        return answers


def _fail(job: _Job, refusal: Refusal) -> None:
    if not job.outcomes.done():
        job.outcomes.set_exception(refusal)
