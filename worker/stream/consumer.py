"""Faust's consumer, changed to deliver chunks and to commit from the ledger.

Every private name of Faust's that postsieve relies on is here, and is why Faust is pinned.
Faust would drop fetched records at a rebalance or a stop. Here fetching halts first, and what was
fetched is published and committed, so nothing is in flight while partitions move.
"""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer, errors
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.tuples import ConsumerMessage

from worker import metrics
from worker.settings import Settings
from worker.stream.batches import patch_batch_reader
from worker.stream.fetching import ChunkFetcher, Survey, consumer_options
from worker.stream.ledger import Chunk, Ledger, Offsets
from worker.stream.watchdog import Watchdog, failing_fast

log = logging.getLogger(__name__)
# Subclasses would otherwise log Faust's chatter under postsieve's name.
FAUST_LOG = logging.getLogger("faust")

# One chunk is published while the next is scored and a third is fetched.
_CHUNKS_IN_FLIGHT = 3
_LAG_SECONDS, _LAG_CHECKS_A_STALL = 1, 5


class ChunkSchema(faust.Schema[None, Chunk]):
    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class ChunkedApp(faust.App):
    """An app with this consumer, no state on disk, and queues that a rebalance cannot clear."""

    consumer: "ChunkedConsumer"
    logger = FAUST_LOG

    def __init__(self, settings: Settings, **options: Any) -> None:
        self.settings = settings
        self.watchdog = Watchdog(settings.stall_timeout)
        # It stays true through a rebalance, or every worker would turn unready at once.
        self.joined = False
        super().__init__(settings.group, **options)

    @property
    def stalled_for(self) -> float:
        return self.watchdog.seconds_unfed

    def FlowControlQueue(self, maxsize: int | None = None, **_: Any) -> Any:
        return super().FlowControlQueue(maxsize, clear_on_resume=False)

    async def on_first_start(self) -> None:
        self.watchdog.start()

    async def on_stop(self) -> None:
        self.joined = False
        await self.consumer.settle()
        await super().on_stop()

    def _new_transport(self) -> Any:
        return _Transport(self.conf.broker_consumer, self)


class ChunkedConsumer(driver.Consumer):
    app: ChunkedApp
    logger = FAUST_LOG

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.ledger = Ledger()
        self.fetcher = ChunkFetcher(self.app.settings)
        self._assigned = asyncio.Event()
        self._fetching = asyncio.Lock()
        self._committing = asyncio.Lock()

    async def settle(self) -> None:
        """Stop fetching, see every fetched record through, and commit."""
        self._assigned.clear()
        async with self._fetching:
            await self.ledger.wait_until_open(0)
            await self.commit()

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self.settle()
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        await super().on_partitions_assigned(assigned, generation_id)
        if not self.app.should_stop:
            log.info("reading partitions %s", sorted(tp.partition for tp in assigned))
            self._assigned.set()
            self.app.joined = True

    async def commit(self, *_: Any, **__: Any) -> bool:
        async with self._committing:
            if offsets := dict(self.ledger.committable):
                with failing_fast():
                    if await self._on_thread(partial(_commit, offsets)):
                        self.app.watchdog.feed()
                self.ledger.discharge(offsets)
        return bool(offsets)

    async def perform_seek(self) -> None:
        """Not needed: aiokafka starts each assignment at the committed offsets."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Not needed: the watchdog finds stalls, and acts on them."""

    async def _drain_messages(self, fetcher: Any) -> None:
        self.add_future(self._watch_lag())
        flow = self.app.flow_control
        # Stopping cancels this task, and during a rebalance Faust would take that for a crash.
        with failing_fast(), suppress(asyncio.CancelledError):
            while not self.should_stop:
                await self._assigned.wait()
                await flow.acquire()
                await self.ledger.wait_until_open(_CHUNKS_IN_FLIGHT - 1)
                async with self._fetching:
                    if self._assigned.is_set() and flow.is_active():
                        await self._deliver(await self._on_thread(self.fetcher.fetch))

    async def _deliver(self, chunk: Chunk) -> None:
        if chunk.records:
            self.ledger.enter(chunk)
            last: Any = chunk.records[-1]
            envelope = last.topic, last.partition, last.offset, 0.0, 0, None, None, chunk, None
            generation = self.app.consumer_generation_id
            await self.callback(ConsumerMessage(*envelope, 0, chunk.size, generation_id=generation))  # type: ignore[arg-type]

    async def _watch_lag(self) -> None:
        """An idle worker is healthy only if the broker confirms that it has nothing to do."""
        patience = self.app.settings.stall_timeout / _LAG_CHECKS_A_STALL
        while not self.should_stop:
            await self.sleep(_LAG_SECONDS)
            if not self._assigned.is_set():
                continue
            idle = self.ledger.settled
            if survey := await self._on_thread(partial(_survey, self.fetcher, patience)):
                metrics.LAG.set(survey.unread + self.ledger.open_records)
                if idle and survey.keeps_up:
                    self.app.watchdog.feed()

    async def _on_thread(self, call: Any) -> Any:
        """Run `call(aiokafka's consumer)` on that consumer's own event loop."""
        work = call(self._thread._ensure_consumer())
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(work, self._thread.thread_loop)
        )

    def _new_consumer_thread(self) -> Any:
        return _Thread(self, loop=self.loop, beacon=self.beacon)


async def _commit(offsets: Offsets, consumer: AIOKafkaConsumer) -> bool:
    try:
        await consumer.commit(offsets)
    except (errors.CommitFailedError, errors.IllegalStateError):
        log.warning("the group moved on before a commit: some posts will get a second verdict")
        return False
    return True


async def _survey(
    fetcher: ChunkFetcher, seconds: float, consumer: AIOKafkaConsumer
) -> Survey | None:
    try:
        return await asyncio.wait_for(fetcher.survey(consumer), seconds)
    except (errors.KafkaError, errors.IllegalStateError, TimeoutError):
        return None


class _Thread(driver.AIOKafkaConsumerThread):
    app: ChunkedApp
    logger = FAUST_LOG

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        patch_batch_reader()
        return AIOKafkaConsumer(**consumer_options(self.app.settings))


class _Transport(driver.Transport):
    Consumer = ChunkedConsumer
