"""librdkafka's in-process broker. It needs no Java, and keeps only some 5 MB a partition."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from confluent_kafka import Producer


@contextmanager
def embedded_broker(topics: Sequence[str] = ()) -> Iterator[str]:
    """Serve the Kafka protocol on loopback, and give the address."""
    host = Producer({"test.mock.num.brokers": 1, "log_level": 0})
    try:
        for topic in topics:
            host.list_topics(topic, timeout=10)  # It makes a topic when one is first asked for.
        [broker] = host.list_topics(timeout=10).brokers.values()
        yield f"{broker.host}:{broker.port}"
    finally:
        host.close()
