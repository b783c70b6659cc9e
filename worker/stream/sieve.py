"""Records in, outputs out. Each record ends as a verdict, a dead letter or a counted skip."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Sequence

from aiokafka import ConsumerRecord

from worker.broker.dead_letters import dead_headers
from worker.classifier import Classifier
from worker.errors import BadPostError, ModelError, Reason
from worker.inputs import InputFormat, Skip
from worker.records import Post, Source, Verdict
from worker.settings import Settings
from worker.stream.outputs import Output

log = logging.getLogger(__name__)

_MODEL_RETRY_PAUSES = (0.5, 2)
_RECORDS_BEFORE_A_HINT = 20


class Sieve:
    """Blocks while it scores. One thread at a time may call `sift`."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._format = InputFormat.parse(settings.input)
        self.classifier = Classifier.load(settings=settings)
        self.classifier.check()
        self._totals: Counter[str] = Counter()
        self._recent: Counter[Reason | None] = Counter()
        self._hinted: Reason | None = None

    def sift(self, records: Sequence[ConsumerRecord]) -> dict[str, list[Output]]:
        """What to publish, by topic."""
        outcomes = [self._read(record) for record in records]
        verdicts = iter(self._classify([each for each in outcomes if isinstance(each, Post)]))
        outputs: dict[str, list[Output]] = defaultdict(list)
        counted, reasons = [], []
        for record, read in zip(records, outcomes, strict=True):
            outcome = next(verdicts) if isinstance(read, Post) else read
            if isinstance(outcome, Verdict):
                output = Output.of(outcome)
                for topic in self._settings.labelled_topic, *outcome.queues:
                    outputs[topic].append(output)
                counted.append("flagged" if outcome.flagged else "passed")
            elif isinstance(outcome, BadPostError):
                headers = dead_headers(list(record.headers), outcome, _source(record))
                outputs[self._settings.dead_topic].append(Output(record.key, record.value, headers))
                counted.append(f"dead.{outcome.reason}")
                reasons.append(outcome.reason)
            else:
                counted.append(f"skipped.{outcome}")
        self._totals = self._totals + Counter(counted)
        self._hint(reasons, readable=sum(not isinstance(each, Skip) for each in outcomes))
        return outputs

    def summary(self) -> str:
        """Counts since the start. Any thread may ask."""
        totals = self._totals
        counts = (f"{name}={count}" for name, count in sorted(totals.items()))
        return " ".join([f"records={totals.total()}", *counts])

    def _read(self, record: ConsumerRecord) -> Post | Skip | BadPostError:
        try:
            return self._format.read(record.value, _source(record))
        except BadPostError as error:
            return error.with_traceback(None)

    def _classify(self, posts: list[Post]) -> list[Verdict | BadPostError]:
        for pause in _MODEL_RETRY_PAUSES:
            try:
                return self.classifier.classify_each(posts)
            except ModelError:
                log.warning("the model failed; trying again in %g s", pause)
                time.sleep(pause)
        return self.classifier.classify_each(posts)

    def _hint(self, reasons: list[Reason], *, readable: int) -> None:
        """Say which setting to look at, once, when most records begin to die for one reason."""
        self._recent.update(reasons)
        self._recent[None] += readable - len(reasons)
        if (total := self._recent.total()) < _RECORDS_BEFORE_A_HINT:
            return
        [(reason, count)] = self._recent.most_common(1)
        self._recent.clear()
        if reason and reason != self._hinted and 2 * count > total:
            self._hinted = reason
            name = "model" if reason is Reason.MODEL_ERROR else "input"
            log.warning(
                "%d of the last %d records went to %s as %s: look at POSTSIEVE_%s, which is %r",
                *(count, total, self._settings.dead_topic, reason),
                *(name.upper(), getattr(self._settings, name)),
            )


def _source(record: ConsumerRecord) -> Source:
    return {"topic": record.topic, "partition": record.partition, "offset": record.offset}
