"""Turn records into outputs. Each ends as a verdict, a dead letter or a counted skip."""

import logging
import time
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence

from aiokafka import ConsumerRecord

from worker import metrics
from worker.broker.dead_letters import dead_headers
from worker.classifier import Classifier
from worker.errors import BadPostError, ModelError, Reason
from worker.inputs import InputFormat, Skip
from worker.inputs.records.formats import source_of
from worker.policy import Policy
from worker.records import Post, Verdict
from worker.settings import Settings
from worker.stream.outputs import OutputRecord

log = logging.getLogger(__name__)

_MODEL_RETRY_PAUSES = (0.5, 2)
_RECORDS_BEFORE_A_HINT = 20


class Sieve:
    """Reads a chunk's records, scores the posts among them, and encodes the outputs.

    `classifier` must already be loaded. Any thread may assign another to the attribute: the chunk
    in hand is finished with the old one, and the next chunk uses the new one.
    """

    def __init__(self, settings: Settings, classifier: Classifier) -> None:
        self.classifier = classifier
        self._settings = settings
        self._format = InputFormat.parse(settings.input)
        self._totals: Counter[str] = Counter()
        self._recent: Counter[Reason | None] = Counter()
        self._hinted: Reason | None = None
        self._warned_of_deletions = False

    def sift(self, records: Sequence[ConsumerRecord]) -> dict[str, list[OutputRecord]]:
        """Return what to publish, by topic. It blocks, and only one thread may call it at once."""
        classifier = self.classifier
        policy = classifier.policy
        with metrics.STAGE.labels("stream", "read").time():
            read = [self._read(record) for record in records]
        with metrics.STAGE.labels("stream", "score").time():
            posts = [each for each in read if isinstance(each, Post)]
            verdicts = iter(_classify(classifier, posts))
        outcomes = [next(verdicts) if isinstance(each, Post) else each for each in read]
        outputs: dict[str, list[OutputRecord]] = defaultdict(list)
        labelled: list[OutputRecord] = []
        with metrics.STAGE.labels("stream", "encode").time():
            for record, outcome in zip(records, outcomes, strict=True):
                if isinstance(outcome, Verdict):
                    labelled.append(output := OutputRecord.of(outcome, record.headers))
                    for topic in outcome.queues:
                        outputs[topic].append(output)
                elif isinstance(outcome, BadPostError):
                    headers = dead_headers(list(record.headers), outcome, source_of(record))
                    letter = OutputRecord(record.key, record.value, headers)
                    outputs[self._settings.dead_topic].append(letter)
                elif outcome.is_deletion and (tombstone := self._tombstone(record, policy)):
                    labelled.append(tombstone)
                    for topic in policy.topics:
                        outputs[topic].append(tombstone)
        if labelled:
            outputs[self._settings.labelled_topic] = labelled
        self._count(outcomes, classifier.bundle.manifest.harm_thresholds)
        return outputs

    def summary(self) -> str:
        """Return the counts of records since the start, for the log. Any thread may call it."""
        totals = self._totals
        counts = (f"{name}={count}" for name, count in sorted(totals.items()))
        return " ".join([f"records={totals.total()}", *counts])

    def _read(self, record: ConsumerRecord) -> Post | Skip | BadPostError:
        try:
            return self._format.read(record.value, source_of(record))
        except BadPostError as error:
            return error.with_traceback(None)

    def _tombstone(self, record: ConsumerRecord, policy: Policy) -> OutputRecord | None:
        """Return what passes a deletion on, if the policy asks for that and the post is known."""
        if not policy.rules.verdicts.deletions:
            return None
        if post_id := self._format.deleted_id(record.key, record.value):
            return OutputRecord.tombstone(post_id)
        if not self._warned_of_deletions:
            self._warned_of_deletions = True
            log.warning(
                "the deletion at partition %d, offset %d does not give its post's id, so it and "
                "any like it get no tombstone: send a tombstone with that id as its key",
                *(record.partition, record.offset),
            )
        return None

    def _count(
        self,
        outcomes: Sequence[Verdict | Skip | BadPostError],
        harm_thresholds: Mapping[str, float],
    ) -> None:
        verdicts = [each for each in outcomes if type(each) is Verdict]
        flagged = sum(verdict.flagged for verdict in verdicts)
        others = outcomes if len(verdicts) < len(outcomes) else ()
        reasons = Counter(each.reason for each in others if isinstance(each, BadPostError))
        skips = Counter(each for each in others if isinstance(each, Skip))
        metrics.count_batch("stream", verdicts, harm_thresholds)
        metrics.POSTS.labels("stream", "dead").inc(reasons.total())
        metrics.POSTS.labels("stream", "skipped").inc(skips.total())
        counted = Counter(flagged=flagged, passed=len(verdicts) - flagged)
        for reason, count in reasons.items():
            metrics.DEAD_LETTERS.labels(reason.value).inc(count)
            counted[f"dead.{reason}"] = count
        counted.update({f"skipped.{skip}": count for skip, count in skips.items()})
        self._totals = self._totals + counted
        self._hint(reasons, scored=len(verdicts))

    def _hint(self, reasons: Counter[Reason], *, scored: int) -> None:
        """Say which setting to look at, once, when most records begin to die for one reason."""
        self._recent.update(reasons)
        self._recent[None] += scored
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


def _classify(classifier: Classifier, posts: list[Post]) -> list[Verdict | BadPostError]:
    """Score the posts. A model that fails on every post is tried three times in all."""
    for pause in _MODEL_RETRY_PAUSES:
        try:
            return classifier.classify_each(posts)
        except ModelError:
            log.warning("the model failed; trying again in %g s", pause)
            time.sleep(pause)
    return classifier.classify_each(posts)
