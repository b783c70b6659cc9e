"""Read topics without joining a consumer group."""

import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import datetime
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from worker.broker.connection import connected
from worker.errors import BrokerError
from worker.settings import Settings

Offsets = dict[TopicPartition, int]

_RECORDS_A_POLL, _PATIENCE_SECONDS = 2000, 60


@contextmanager
def reading(
    settings: Settings, topics: Sequence[str], *, from_start: bool
) -> Iterator[KafkaConsumer]:
    """Yield a consumer that is assigned every partition of `topics`."""
    options = {
        "auto_offset_reset": "earliest" if from_start else "latest",
        "isolation_level": "read_committed",
        "allow_auto_create_topics": False,
        "fetch_max_wait_ms": 100,
    }
    with connected(KafkaConsumer, settings, **options) as consumer:
        assignment = []
        for topic in topics:
            if not (partitions := consumer.partitions_for_topic(topic)):
                raise BrokerError(
                    f"Kafka at {settings.broker} shows no topic '{topic}': check the name and "
                    "the ACLs, or start the worker, which makes its topics"
                )
            assignment += [TopicPartition(topic, partition) for partition in partitions]
        consumer.assign(assignment)
        yield consumer


def end_offsets(consumer: KafkaConsumer) -> Offsets:
    """Return the offset after the last record of each of the consumer's partitions."""
    return dict(consumer.end_offsets(consumer.assignment()))


def seek_to_time(consumer: KafkaConsumer, when: datetime, ends: Offsets) -> bool:
    """Move to the first records that are not older than `when`. Return whether any are older."""
    firsts = consumer.beginning_offsets(list(ends))
    found = consumer.offsets_for_times(dict.fromkeys(ends, max(when.timestamp() * 1000, 0)))
    starts = {tp: found[tp].offset if found.get(tp) else end for tp, end in ends.items()}
    for tp, offset in starts.items():
        consumer.seek(tp, offset)
    return any(offset > firsts[tp] for tp, offset in starts.items())


def read_until(consumer: KafkaConsumer, ends: Mapping[TopicPartition, int]) -> Iterator[list[Any]]:
    """Yield lists of records, until the consumer has reached `ends` in every partition.

    Raises `BrokerError` if the broker gives nothing for a minute.
    """
    last_left, waited = 0, 0.0
    while left := sum(max(end - consumer.position(tp), 0) for tp, end in ends.items()):
        if left != last_left:
            last_left, waited = left, 0
        elif waited > _PATIENCE_SECONDS:
            raise BrokerError("Kafka stopped giving records: check the broker, and try again")
        started = time.monotonic()
        polled = consumer.poll(500, max_records=_RECORDS_A_POLL)
        waited += time.monotonic() - started
        yield [record for tp, own in polled.items() for record in own if record.offset < ends[tp]]
