"""Produce records, and know of each whether the broker took it."""

from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from kafka import KafkaProducer
from kafka.errors import MessageSizeTooLargeError

from worker.broker.connection import connected
from worker.broker.dead_letters import Headers
from worker.settings import Settings

_UNCONFIRMED_RECORDS, _UNCONFIRMED_BYTES = 5000, 16 << 20


class Sender:
    """Sends to the raw topic. A record that is too large is noted; other failures raise."""

    def __init__(self, producer: KafkaProducer, topic: str) -> None:
        self.confirmed = 0
        self.too_large: list[str] = []
        self._producer = producer
        self._topic = topic
        self._waiting: deque[tuple[str, Any]] = deque()
        self._waiting_bytes = 0

    def send(
        self, name: str, key: bytes | None, value: bytes, headers: Headers | None = None
    ) -> None:
        """`name` is how `too_large` will refer to this record."""
        # kafka-python cannot write a header with no value.
        written = [(header, content or b"") for header, content in headers or []]
        try:
            self._waiting.append((name, self._producer.send(self._topic, value, key, written)))
        except MessageSizeTooLargeError:
            self.too_large.append(name)
        self._waiting_bytes += len(value)
        if len(self._waiting) >= _UNCONFIRMED_RECORDS or self._waiting_bytes > _UNCONFIRMED_BYTES:
            self.flush()

    def flush(self) -> None:
        """Wait for the broker's answer on everything sent so far."""
        self._waiting_bytes = 0
        while self._waiting:
            name, answer = self._waiting.popleft()
            try:
                answer.get()
            except MessageSizeTooLargeError:
                self.too_large.append(name)
            else:
                self.confirmed += 1


@contextmanager
def sending(settings: Settings) -> Iterator[Sender]:
    options = {"linger_ms": 5, "max_request_size": _UNCONFIRMED_BYTES, "metrics_enabled": False}
    with connected(KafkaProducer, settings, **options) as producer:
        sender = Sender(producer, settings.raw_topic)
        yield sender
        sender.flush()
