"""Score a past period again, and publish the verdicts whose queues change."""

import asyncio
import json
import math
import pickle
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import datetime
from sqlite3 import Connection
from typing import Any

from kafka import KafkaAdminClient

from worker.broker.admin import ensure_verdict_topics, request_capacity
from worker.broker.connection import connected
from worker.classifier import Classifier
from worker.errors import BadPostError, BrokerError, SettingsError
from worker.feedback.history import VerdictLog, place_of, raw_records, scratch_database
from worker.inputs import InputFormat
from worker.inputs.records.formats import source_of
from worker.policy import Rules
from worker.records import Post, Verdict
from worker.settings import Settings
from worker.stream.outputs import OutputRecord
from worker.stream.publisher import Publisher

Outputs = dict[str, list[OutputRecord]]

# `latest` has each post's latest verdict, which is `stale` if another model or policy made it.
# `partition` and `offset` are the post's, in the raw topic, and `route` is what `_route` gives.
# `changes` has the verdicts to publish.
_SCHEMA = """
CREATE TABLE latest (
    id TEXT PRIMARY KEY, logged_in, logged_at, partition, offset, route, stale, in_period,
    scored DEFAULT 0
) WITHOUT ROWID;
CREATE VIEW due AS SELECT * FROM latest WHERE stale AND in_period;
CREATE TABLE changes (id, partition, offset, route, output);
"""
# A post's verdicts share a partition unless the topic has grown. Only then do their times decide.
_KEEP_LATEST = """
INSERT INTO latest VALUES (?, ?, ?, ?, ?, ?, ?, ?, 0) ON CONFLICT DO UPDATE
SET (logged_in, logged_at, partition, offset, route, stale, in_period) = (
    excluded.logged_in, excluded.logged_at, excluded.partition, excluded.offset, excluded.route,
    excluded.stale, in_period OR excluded.in_period
)
WHERE excluded.logged_in = logged_in OR excluded.logged_at >= logged_at
"""
_PUBLISHED_AT_ONCE = 500


@dataclass
class Rescored:
    """How many posts were scored, changed queues, were deleted since, and could not be scored."""

    scored: int = 0
    changed: int = 0
    deleted: int = 0
    missing: int = 0
    gained: Counter[str] = field(default_factory=Counter)  # By topic, as is `lost`.
    lost: Counter[str] = field(default_factory=Counter)


class Rescoring:
    """One run over the posts that got a verdict from `since` until `until`.

    Only a post's latest version is scored, and it is compared with its latest verdict. So a second
    run publishes nothing, and a run that was cut short can be repeated.
    """

    def __init__(
        self, settings: Settings, classifier: Classifier, since: datetime, until: datetime | None
    ) -> None:
        self._settings, self._classifier = settings, classifier
        self._format = InputFormat.parse(settings.input)
        self._verdicts = VerdictLog(settings, since)
        self._until = until.timestamp() * 1000 if until else math.inf
        self._result = Rescored()

    def run(self, *, publish: bool) -> Rescored:
        with scratch_database(_SCHEMA) as database:
            self._check_policy(self._note_verdicts(database))
            starts = "SELECT partition, MIN(offset) FROM due WHERE offset NOT NULL GROUP BY 1"
            for records in raw_records(self._settings, dict(database.execute(starts))):
                self._score(database, records)
            [self._result.missing] = database.execute(
                "SELECT COUNT(*) FROM due WHERE NOT scored"
            ).fetchone()
            self._note_verdicts(database)  # Posts may have been edited or deleted meanwhile.
            batches = self._batches(database)
            if publish:
                asyncio.run(self._publish(batches, self._prepare_topics()))
            else:
                for _ in batches:
                    pass
        return self._result

    def _note_verdicts(self, database: Connection) -> Verdict | None:
        """Bring `latest` up to date with the labelled topic, and return the newest verdict read."""
        current = self._classifier.bundle.id, self._classifier.policy.id
        newest, newest_at = None, 0
        for post_id, partition, timestamp, verdict in self._verdicts.read():
            state: tuple[Any, ...] = None, None, None, False  # That of a deleted post.
            if verdict:
                stale = (verdict.model, verdict.policy) != current
                state = *place_of(verdict, self._settings), _route(verdict), stale
                if timestamp >= newest_at:
                    newest, newest_at = verdict, timestamp
            in_period = timestamp <= self._until
            kept = database.execute(
                _KEEP_LATEST, (post_id, partition, timestamp, *state, in_period)
            )
            if in_period and not kept.rowcount:
                database.execute("UPDATE latest SET in_period = 1 WHERE id = ?", [post_id])
        return newest

    def _check_policy(self, newest: Verdict | None) -> None:
        """Refuse to go on without the workers' policy, which may be what withholds the text."""
        if self._settings.policy or not newest:
            return
        name = newest.policy.rpartition("@")[0]
        # A file may be named `default` too. Under the same model, its hash then gives it away.
        same_model = newest.model == self._classifier.bundle.id
        other_rules = same_model and newest.policy != self._classifier.policy.id
        if name not in ("", Rules().name) or other_rules or newest.text is None:
            raise SettingsError(
                f"the workers use the policy {newest.policy}, and this command was given none: "
                "set POSTSIEVE_POLICY or --policy to its file"
            )

    def _score(self, database: Connection, records: Sequence[Any]) -> None:
        """Score the records that `due` points to, and add those that change to `changes`."""
        due = [each for record in records if (each := self._if_due(database, record))]
        verdicts = self._classifier.classify_each([post for _, post, _ in due])
        for (record, _, old_route), verdict in zip(due, verdicts, strict=True):
            if isinstance(verdict, BadPostError):
                continue
            self._result.scored += 1
            database.execute("UPDATE latest SET scored = 1 WHERE id = ?", [verdict.id])
            if (route := _route(verdict)) != old_route:
                output = pickle.dumps(OutputRecord.of(verdict, record.headers))
                change = verdict.id, record.partition, record.offset, route, output
                database.execute("INSERT INTO changes VALUES (?, ?, ?, ?, ?)", change)

    def _if_due(self, database: Connection, record: Any) -> tuple[Any, Post, str] | None:
        """Return a record with its post and old route if it is to be scored. Apply a deletion."""
        place = record.partition, record.offset
        with suppress(BadPostError):
            post = self._format.read(record.value, source_of(record))
            if isinstance(post, Post):
                query = "SELECT route FROM due WHERE id = ? AND partition = ? AND offset = ?"
                found = database.execute(query, (post.id, *place)).fetchone()
                return (record, post, found[0]) if found else None
            if post.is_deletion and (post_id := self._format.deleted_id(record.key, record.value)):
                # Unless the post was made again after its deletion.
                query = (
                    "UPDATE latest SET stale = 0 WHERE id = ? AND stale AND in_period "
                    "AND NOT (partition IS ? AND offset > ?)"
                )
                self._result.deleted += database.execute(query, (post_id, *place)).rowcount
        return None

    def _batches(self, database: Connection) -> Iterator[tuple[Outputs, list[OutputRecord]]]:
        """Count the changes, and yield them: by the queues that they newly reach, and all."""
        changes = database.execute(
            "SELECT p.route, c.route, c.output "
            "FROM changes c CROSS JOIN due p USING (id, partition, offset)"
        )
        while rows := changes.fetchmany(_PUBLISHED_AT_ONCE):
            queued: Outputs = defaultdict(list)
            outputs = [pickle.loads(output) for _, _, output in rows]
            for (*routes, _), output in zip(rows, outputs, strict=True):
                old, new = (set(json.loads(route)["queues"]) for route in routes)
                self._result.changed += old != new
                self._result.gained.update(new - old)
                self._result.lost.update(old - new)
                for topic in new - old:
                    queued[topic].append(output)
            yield queued, outputs

    def _prepare_topics(self) -> int:
        """Make the policy's topics, and return how many bytes a request may carry."""
        with connected(KafkaAdminClient, self._settings) as admin:
            ensure_verdict_topics(admin, self._settings, self._classifier.policy)
            return request_capacity(admin, self._settings)

    async def _publish(
        self, batches: Iterator[tuple[Outputs, list[OutputRecord]]], capacity: int
    ) -> None:
        settings, publisher = self._settings, Publisher(self._settings, capacity)
        try:
            async with asyncio.timeout(settings.stall_timeout) as deadline:
                await publisher.start()
                for queued, outputs in batches:
                    deadline.reschedule(asyncio.get_running_loop().time() + settings.stall_timeout)
                    # The labelled topic comes last, since a verdict there marks its post as done.
                    await publisher.publish(queued)
                    await publisher.publish({settings.labelled_topic: outputs})
        except TimeoutError:
            raise BrokerError(
                f"Kafka at {settings.broker} stopped confirming verdicts: run the command again"
            ) from None
        finally:
            with suppress(TimeoutError):
                await asyncio.wait_for(publisher.stop(), 5)


def _route(verdict: Verdict) -> str:
    """Return a verdict's queues as JSON, with the rate that weights it if it was audited."""
    audit = verdict.sample_rate if verdict.reason == "audit" else None
    return json.dumps({"queues": sorted(verdict.queues), "audit": audit})
