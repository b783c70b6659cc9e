"""Which offsets may be committed. A commit never passes a record whose output is unconfirmed."""

import asyncio
from collections import deque
from dataclasses import dataclass, field

from aiokafka import ConsumerRecord, TopicPartition

Offsets = dict[TopicPartition, int]


@dataclass(eq=False, repr=False)
class Chunk:
    """Records fetched together, and for each of their partitions the offset after the last."""

    records: list[ConsumerRecord[bytes, bytes]] = field(default_factory=list)
    ends: Offsets = field(default_factory=dict)
    size: int = 0


class Ledger:
    """Chunks in the order of fetching. Faust's own acks play no part: it acks what it skips."""

    def __init__(self) -> None:
        self.committable: Offsets = {}
        self._open: deque[Chunk] = deque()
        self._confirmed: set[Chunk] = set()
        self._changed = asyncio.Event()

    @property
    def settled(self) -> bool:
        return not (self._open or self.committable)

    @property
    def open_records(self) -> int:
        return sum(len(chunk.records) for chunk in self._open)

    def enter(self, chunk: Chunk) -> None:
        self._open.append(chunk)

    def confirm(self, chunk: Chunk) -> None:
        """The broker holds every output of `chunk`."""
        self._confirmed.add(chunk)
        while self._open and self._open[0] in self._confirmed:
            done = self._open.popleft()
            self._confirmed.remove(done)
            self.committable.update(done.ends)
        self._changed.set()

    def discharge(self, offsets: Offsets) -> None:
        """Forget offsets that were committed, or are another worker's to commit now."""
        self.committable = dict(self.committable.items() - offsets.items())

    async def wait_until_open(self, at_most: int) -> None:
        while len(self._open) > at_most:
            self._changed.clear()
            await self._changed.wait()
