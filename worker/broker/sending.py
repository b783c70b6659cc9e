"""Produce records, and know of each whether the broker took it."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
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
        self._waiting: deque[tuple[str, Any, Callable[[], Any]]] = deque()
        self._waiting_bytes = 0

    def send(
        self, name: str, key: bytes | None, value: bytes, headers: Headers | None = None
    ) -> None:
        """`name` is how `too_large` will refer to this record."""
        # kafka-python cannot write a header with no value.
        written = [(header, content or b"") for header, content in headers or []]
        produce = partial(self._producer.send, self._topic, value, key, written)
        try:
            self._waiting.append((name, produce(), produce))
        except MessageSizeTooLargeError:
            self.too_large.append(name)
        self._waiting_bytes += len(value)
        if len(self._waiting) >= _UNCONFIRMED_RECORDS or self._waiting_bytes > _UNCONFIRMED_BYTES:
            self.flush()

    def flush(self) -> None:
        """Wait for the broker's answer on everything sent so far."""
        self._waiting_bytes = 0
        refused = []
        while self._waiting:
            name, answer, produce = self._waiting.popleft()
            if not self._confirm(answer):
                refused.append((name, produce))
        # The broker refuses a whole batch, so each of its records is offered again alone.
        for name, produce in refused:
            if not self._confirm(produce()):
                self.too_large.append(name)

    def _confirm(self, answer: Any) -> bool:
        try:
            answer.get()
        except MessageSizeTooLargeError:
            return False
        self.confirmed += 1
        return True


@contextmanager
def sending(settings: Settings) -> Iterator[Sender]:
    options = {"linger_ms": 5, "max_request_size": _UNCONFIRMED_BYTES, "metrics_enabled": False}
    # An idempotent kafka-python producer refuses what follows a record that was too large.
    options |= {"enable_idempotence": False, "acks": -1, "max_in_flight_requests_per_connection": 1}
    with connected(KafkaProducer, settings, **options) as producer:
        sender = Sender(producer, settings.raw_topic)
        yield sender
        sender.flush()
