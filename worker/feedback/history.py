"""Read past verdicts, and the records that they were made from."""

import logging
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager
from datetime import datetime
from itertools import chain
from typing import Any, NamedTuple

from pydantic import ValidationError

from worker.broker.reading import Offsets, end_offsets, read_until, reading, seek_to_time
from worker.errors import FileError
from worker.records import Verdict
from worker.settings import Settings

log = logging.getLogger(__name__)


@contextmanager
def scratch_database(schema: str) -> Iterator[sqlite3.Connection]:
    """Yield a database in a temporary file, which goes when the process does."""
    try:
        with closing(sqlite3.connect("")) as database:
            database.executescript(f"PRAGMA journal_mode = OFF; PRAGMA temp_store = FILE; {schema}")
            yield database
    except sqlite3.OperationalError as error:
        raise FileError(
            f"cannot keep a temporary table ({error}): set TMPDIR to a folder with more room, "
            "or give a later --since"
        ) from None


class Entry(NamedTuple):
    """A record of the labelled topic. `verdict` is None if the post was deleted."""

    id: str
    partition: int
    timestamp: int  # In milliseconds.
    verdict: Verdict | None


class VerdictLog:
    """The labelled topic, from the time `since` on."""

    def __init__(self, settings: Settings, since: datetime | None) -> None:
        self.has_earlier = False  # Whether the topic also holds records from before `since`.
        self._settings, self._since = settings, since
        self._ends: Offsets = {}

    def read(self) -> Iterator[Entry]:
        """Yield the entries up to the present end. A later call goes on from there."""
        topic, others = self._settings.labelled_topic, 0
        with reading(self._settings, [topic], from_start=True) as consumer:
            ends = end_offsets(consumer)
            if self._since and not self._ends:
                self.has_earlier = seek_to_time(consumer, self._since, ends)
            for tp, offset in self._ends.items():
                consumer.seek(tp, offset)
            for record in chain.from_iterable(read_until(consumer, ends)):
                if record.value is None:
                    yield Entry(key_text(record), record.partition, record.timestamp, None)
                    continue
                try:
                    verdict = Verdict.model_validate_json(record.value)
                except ValidationError:
                    others += 1
                else:
                    yield Entry(verdict.id, record.partition, record.timestamp, verdict)
        self._ends = ends
        if others:
            log.warning("passed over %d records of %s that are not verdicts", others, topic)


def key_text(record: Any) -> str:
    return str((record.key or b"").decode(errors="replace"))


def place_of(verdict: Verdict, settings: Settings) -> tuple[int, int] | tuple[None, None]:
    """Return the partition and offset of a verdict's post, if it came from the raw topic."""
    if verdict.source and verdict.source["topic"] == settings.raw_topic:
        return verdict.source["partition"], verdict.source["offset"]
    return None, None


def raw_records(settings: Settings, starts: Mapping[int, int]) -> Iterator[list[Any]]:
    """Yield lists of the raw topic's records, from each partition's offset in `starts` on."""
    if not starts:
        return
    with reading(settings, [settings.raw_topic], from_start=True) as consumer:
        ends = end_offsets(consumer)
        for tp, first in consumer.beginning_offsets(list(ends)).items():
            consumer.seek(tp, min(max(starts.get(tp.partition, ends[tp]), first), ends[tp]))
        yield from read_until(consumer, ends)
