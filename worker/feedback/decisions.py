"""Join moderators' decisions with the verdicts that they are about."""

from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from itertools import chain
from sqlite3 import Connection
from typing import Any, NamedTuple

from pydantic import ValidationError

from worker.broker.reading import end_offsets, read_until, reading, seek_to_time
from worker.errors import BadPostError, first_problem
from worker.feedback.history import (
    Entry,
    VerdictLog,
    key_text,
    place_of,
    raw_records,
    scratch_database,
)
from worker.inputs import InputFormat
from worker.inputs.records.decoding import decode_json
from worker.inputs.records.formats import source_of
from worker.records import Decision, Post, Verdict
from worker.settings import Settings

Row = dict[str, Any]

# `verdicts` has one verdict for each post that was queued or decided. Its `text` is the post's
# own, read from the raw topic where the verdict does not have it whole.
_SCHEMA = """
CREATE TABLE decisions (id TEXT PRIMARY KEY, partition, timestamp, json);
CREATE TABLE verdicts (
    id TEXT PRIMARY KEY, source, rate, matches, seen, queued, recency, json, partition, offset,
    text, deleted
);
"""
# Producers' clocks differ, so they decide only between partitions.
_KEEP_LATEST_DECISION = """
INSERT INTO decisions VALUES (?, ?, ?, ?) ON CONFLICT DO UPDATE
SET partition = excluded.partition, timestamp = excluded.timestamp, json = excluded.json
WHERE excluded.partition = partition OR excluded.timestamp >= timestamp
"""
_KEPT = "SELECT source, rate, matches, seen, queued, recency FROM verdicts WHERE id = ?"
_KEEP = "INSERT OR REPLACE INTO verdicts VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, NULL, 0)"
_RERANK = "UPDATE verdicts SET (matches, seen, queued, recency) = (?, ?, ?, ?) WHERE id = ?"


class _Rank(NamedTuple):
    """How likely it is that a moderator saw a verdict. The earlier a field, the more it counts."""

    matches: bool  # The post's decision can be about it.
    seen: bool  # It was published before that decision.
    queued: bool
    recency: int


@dataclass
class Counts:
    """What became of the decisions and of the queued verdicts."""

    decided: int = 0
    undecided: int = 0
    bad: int = 0
    unmatched: int = 0
    without_text: int = 0
    deleted: int = 0


class DecisionJoin:
    """Gives a row for each decision, and for each queued verdict that has none.

    `report` is called with the kind, `bad` or `unmatched`, and a description of each decision
    that gives no row.
    """

    def __init__(
        self, settings: Settings, since: datetime | None, report: Callable[[str, str], None]
    ) -> None:
        self.counts = Counts()
        self.period: str | None = None  # As ISO 8601 writes an interval.
        self._settings, self._since, self._report = settings, since, report
        self._format = InputFormat.parse(settings.input)

    def rows(self) -> Iterator[Row]:
        with scratch_database(_SCHEMA) as database:
            self._load_decisions(database)
            self._load_verdicts(database)
            self._load_texts(database)
            yield from self._rows_of_verdicts(database)
            yield from self._rows_of_lone_decisions(database)

    def _load_decisions(self, database: Connection) -> None:
        settings = self._settings
        with reading(settings, [settings.decisions_topic], from_start=True) as consumer:
            ends = end_offsets(consumer)
            if self._since:
                seek_to_time(consumer, self._since, ends)
            for record in chain.from_iterable(read_until(consumer, ends)):
                if record.value is None:
                    post_id, stored = key_text(record), None
                elif decision := self._parse(record):
                    post_id, stored = decision.id, decision.to_json()
                else:
                    continue
                values = post_id, record.partition, record.timestamp, stored
                database.execute(_KEEP_LATEST_DECISION, values)
        database.execute("DELETE FROM decisions WHERE json IS NULL")

    def _parse(self, record: Any) -> Decision | None:
        try:
            return Decision.model_validate(decode_json(record.value))
        except BadPostError as error:
            problem = str(error)
        except ValidationError as invalid:
            problem = str(first_problem(invalid, Decision))
        self.counts.bad += 1
        self._report("bad", f"partition {record.partition}, offset {record.offset}: {problem}")
        return None

    def _load_verdicts(self, database: Connection) -> None:
        verdicts, oldest, newest = VerdictLog(self._settings, self._since), float("inf"), 0
        for entry in verdicts.read():
            if entry.verdict:
                oldest, newest = min(oldest, entry.timestamp), max(newest, entry.timestamp)
                self._consider(database, entry, entry.verdict)
            else:
                database.execute("UPDATE verdicts SET deleted = 1 WHERE id = ?", [entry.id])
        if newest > 0:
            start = (
                self._since.timestamp() if self._since and verdicts.has_earlier else oldest / 1e3
            )
            self.period = f"{_iso(start)}/{_iso(newest / 1e3)}"

    def _consider(self, database: Connection, entry: Entry, verdict: Verdict) -> None:
        """Keep a verdict if it is the likeliest so far to be the one that a moderator saw.

        A post has several after an edit or `rescore`. The best was published before the decision,
        was in a queue, and is the latest of those. Of two verdicts on one record, the higher
        `sample_rate` wins, since that was the record's chance of reaching a moderator at all.
        """
        query = "SELECT timestamp, json FROM decisions WHERE id = ?"
        decided_at, stored = database.execute(query, [entry.id]).fetchone() or (0, b"")
        matches = bool(stored) and _is_about(Decision.model_validate_json(stored), verdict)
        if not (matches or verdict.reason):
            return
        seen = not matches or entry.timestamp <= decided_at
        recency = entry.timestamp if seen else -entry.timestamp
        rank = _Rank(matches, seen, bool(verdict.reason), recency)
        source, rate = str(verdict.source), _sample_rate(verdict)
        if kept := database.execute(_KEPT, [entry.id]).fetchone():
            kept_source, kept_rate, kept_rank = kept[0], kept[1], _Rank(*kept[2:])
            if verdict.source and source == kept_source:
                wins, rank = (rate, rank) >= (kept_rate, kept_rank), max(rank, kept_rank)
                database.execute(_RERANK, (*rank, entry.id))
            else:
                wins = rank >= kept_rank
            if not wins:
                return
        incomplete = verdict.text is None or verdict.truncated
        place = place_of(verdict, self._settings) if incomplete else (None, None)
        database.execute(_KEEP, (entry.id, source, rate, *rank, verdict.to_json(), *place))

    def _load_texts(self, database: Connection) -> None:
        database.execute("CREATE INDEX places ON verdicts (partition, offset)")
        starts = "SELECT partition, MIN(offset) FROM verdicts WHERE offset NOT NULL GROUP BY 1"
        wanted = "SELECT id FROM verdicts WHERE partition = ? AND offset = ?"
        records = raw_records(self._settings, dict(database.execute(starts)))
        for record in chain.from_iterable(records):
            if database.execute(wanted, (record.partition, record.offset)).fetchone():
                with suppress(BadPostError):
                    if isinstance(post := self._format.read(record.value, source_of(record)), Post):
                        database.execute(
                            "UPDATE verdicts SET text = ? WHERE id = ? AND offset = ?",
                            (post.text, post.id, record.offset),
                        )

    def _rows_of_verdicts(self, database: Connection) -> Iterator[Row]:
        for stored, text, deleted, decided in database.execute(
            "SELECT v.json, v.text, v.deleted, d.json FROM verdicts v "
            "LEFT JOIN decisions d ON d.id = v.id AND v.matches"
        ):
            row = Verdict.model_validate_json(stored).model_dump()
            decision = Decision.model_validate_json(decided) if decided else None
            own_text = decision.text if decision else None
            if deleted:  # Only what the decision itself holds outlives the post.
                row |= {"text": own_text, "author": None, "created_at": None, "meta": {}}
            elif text is not None:
                row["text"] = text
            elif row["text"] is None:
                row["text"] = own_text
            if row["text"] is not None:
                yield self._row(row, decision)
            elif deleted:
                self.counts.deleted += 1
            else:
                self.counts.without_text += 1

    def _rows_of_lone_decisions(self, database: Connection) -> Iterator[Row]:
        for [stored] in database.execute(
            "SELECT d.json FROM decisions d "
            "WHERE NOT EXISTS (SELECT 1 FROM verdicts v WHERE v.id = d.id AND v.matches)"
        ):
            decision = Decision.model_validate_json(stored)
            if decision.text is None:
                self.counts.unmatched += 1
                self._report("unmatched", f"id {decision.id[:100]}: no verdict was found for it")
            else:
                post = decision.model_dump(include={"id", "text", "lang"})
                yield self._row(post | {"sample_rate": None}, decision)

    def _row(self, fields: Row, decision: Decision | None) -> Row:
        self.counts.decided += decision is not None
        self.counts.undecided += decision is None
        return fields | {
            "decision": decision and decision.decision,
            "decision_harms": (decision and decision.harms) or None,
            "reported": bool(decision and (decision.reported or not fields.get("reason"))),
            "period": self.period,
        }


def _sample_rate(verdict: Verdict) -> float:
    """Return a verdict's `sample_rate`. An older one lacks it, and one in no queue has 0."""
    return verdict.sample_rate or float(verdict.reason not in (None, "audit"))


def _is_about(decision: Decision, verdict: Verdict) -> bool:
    """Say whether a decision can be about a verdict that has the same id."""
    if decision.verdict_id:
        return decision.verdict_id == verdict.verdict_id
    if decision.text is None or verdict.text is None:
        return True
    if verdict.truncated:
        return decision.text.startswith(verdict.text)
    return decision.text == verdict.text


def _iso(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
