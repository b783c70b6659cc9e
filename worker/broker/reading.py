"""Read topics without joining a consumer group."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from kafka import KafkaConsumer, TopicPartition

from worker.broker.connection import connected
from worker.errors import BrokerError
from worker.settings import Settings


@contextmanager
def reading(
    settings: Settings, topics: Sequence[str], *, from_start: bool
) -> Iterator[KafkaConsumer]:
    """A consumer that is assigned every partition of `topics`."""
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
