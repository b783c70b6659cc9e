"""Produce records, and keep count of those that the broker has confirmed."""

from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, KafkaProducer
from kafka.errors import MessageSizeTooLargeError

from worker.broker.admin import request_capacity
from worker.broker.connection import connected
from worker.broker.dead_letters import Headers
from worker.errors import PostsieveError
from worker.settings import Settings

_UNCONFIRMED_RECORDS, _UNCONFIRMED_BYTES = 5000, 16 << 20


class _Pending(NamedTuple):
    """A record that is not yet confirmed. `produce` sends it again and returns a new future."""

    name: str
    future: Any
    produce: Callable[[], Any]


class Sender:
    """Sends records to one topic. One that is too large is noted, and other failures raise."""

    def __init__(self, producer: KafkaProducer, topic: str) -> None:
        self.confirmed = 0
        self.too_large: list[str] = []
        self._producer = producer
        self._topic = topic
        self._pending: deque[_Pending] = deque()
        self._pending_bytes = 0

    def send(
        self, name: str, key: bytes | None, value: bytes, headers: Headers | None = None
    ) -> None:
        """Queue a record. Messages to the user call it `name`, such as `line 7`."""
        # kafka-python cannot write a header with no value.
        written = [(header, content or b"") for header, content in headers or []]
        produce = partial(self._producer.send, self._topic, value, key, written)
        try:
            self._pending.append(_Pending(name, produce(), produce))
        except MessageSizeTooLargeError:
            self.too_large.append(name)
        self._pending_bytes += len(value)
        if len(self._pending) >= _UNCONFIRMED_RECORDS or self._pending_bytes > _UNCONFIRMED_BYTES:
            self.flush()

    def flush(self) -> None:
        """Block until the broker has answered for everything sent so far."""
        self._pending_bytes = 0
        self._producer.flush()
        while self._pending:
            name, future, produce = self._pending[0]
            # The broker refuses a whole batch for its size, so each record is tried again alone.
            if _fitted(future) or _fitted(produce()):
                self.confirmed += 1
            else:
                self.too_large.append(name)
            self._pending.popleft()

    def progress(self) -> str:
        """Say how many records arrived, for the message of a failure."""
        arrived = self.confirmed + sum(record.future.succeeded() for record in self._pending)
        missing = next((each.name for each in self._pending if not each.future.succeeded()), None)
        first = f", and the first that did not is {missing}" if missing else ""
        return f"{arrived} records reached {self._topic}{first}"


def _fitted(future: Any) -> bool:
    """Wait for the broker's answer. Return False if it is "too large", and raise other errors."""
    try:
        future.get()
    except MessageSizeTooLargeError:
        return False
    return True


@contextmanager
def sending(settings: Settings, topic: str, *, count: bool = False) -> Iterator[Sender]:
    """Yield a `Sender`, and flush it at the end.

    With `count`, the message of any failure in the block also says how many records arrived.
    """
    with connected(KafkaAdminClient, settings) as admin:
        capacity = request_capacity(admin, settings)
    options = {"linger_ms": 5, "max_request_size": capacity, "metrics_enabled": False}
    # An idempotent kafka-python producer refuses what follows a record that was too large.
    options |= {"enable_idempotence": False, "acks": -1, "max_in_flight_requests_per_connection": 1}
    sender = None
    try:
        with connected(KafkaProducer, settings, **options) as producer:
            yield (sender := Sender(producer, topic))
            sender.flush()
    except PostsieveError as error:
        # The producer has been closed by now, so every record that it held has its answer.
        if sender and count:
            error.args = (f"{error}; {sender.progress()}",)
        raise
