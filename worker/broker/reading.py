"""Read topics without joining a consumer group."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from kafka import KafkaConsumer, TopicPartition

from worker.broker.connection import connected
from worker.errors import BrokerError
from worker.settings import Settings

Offsets = dict[TopicPartition, int]

_RECORDS_A_POLL = 2000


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


def read_until(consumer: KafkaConsumer, ends: Mapping[TopicPartition, int]) -> Iterator[list[Any]]:
    """Yield lists of records, until the consumer has reached `ends` in every partition."""
    while any(consumer.position(tp) < end for tp, end in ends.items()):
        polled = consumer.poll(500, max_records=_RECORDS_A_POLL)
        yield [record for tp, own in polled.items() for record in own if record.offset < ends[tp]]
