"""Track which offsets may be committed: none passes a record whose outputs are unconfirmed."""

import asyncio
from collections import deque
from dataclasses import dataclass, field
from typing import NamedTuple

from aiokafka import ConsumerRecord, TopicPartition


class Position(NamedTuple):
    """The offset that follows a record, and that record's timestamp in milliseconds."""

    offset: int
    timestamp: int


Ends = dict[TopicPartition, Position]


@dataclass(eq=False, repr=False)
class Chunk:
    """Records fetched together, and for each of their partitions the position after the last."""

    records: list[ConsumerRecord[bytes, bytes]] = field(default_factory=list)
    ends: Ends = field(default_factory=dict)
    size: int = 0


class Ledger:
    """The chunks that are being worked on, in the order in which they were fetched.

    Faust's own acks play no part, because Faust also acks the events that it skips.
    """

    def __init__(self) -> None:
        self.committable: Ends = {}
        self._open: deque[Chunk] = deque()
        self._confirmed: set[Chunk] = set()
        self._changed = asyncio.Event()

    @property
    def is_empty(self) -> bool:
        """Whether everything that was fetched has been published and committed."""
        return not (self._open or self.committable)

    @property
    def open_records(self) -> int:
        return sum(len(chunk.records) for chunk in self._open)

    def add(self, chunk: Chunk) -> None:
        self._open.append(chunk)

    def confirm(self, chunk: Chunk) -> None:
        """Note that the broker has confirmed every output of `chunk`."""
        self._confirmed.add(chunk)
        while self._open and self._open[0] in self._confirmed:
            done = self._open.popleft()
            self._confirmed.remove(done)
            self.committable.update(done.ends)
        self._changed.set()

    def forget(self, offsets: Ends) -> None:
        """Forget offsets that were committed, or are another worker's to commit now."""
        self.committable = dict(self.committable.items() - offsets.items())

    async def wait_until_open(self, at_most: int) -> None:
        """Wait until no more than `at_most` chunks are unconfirmed."""
        while len(self._open) > at_most:
            self._changed.clear()
            await self._changed.wait()
