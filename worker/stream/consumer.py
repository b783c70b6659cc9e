"""Faust's consumer, changed to deliver chunks and to commit from the ledger.

Every private name of Faust's that postsieve relies on is here, and is why Faust is pinned.
Faust would drop fetched records at a rebalance or a stop. Here fetching halts first, and what was
fetched is published and committed, so nothing is in flight while partitions move.
"""

import asyncio
import logging
import time
from contextlib import suppress
from typing import Any

import faust
from aiokafka import AIOKafkaConsumer
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from faust.types.tuples import ConsumerMessage
from kafka import KafkaAdminClient

from worker import metrics
from worker.broker.admin import check_group
from worker.settings import Settings
from worker.stream.batches import patch_batch_reader
from worker.stream.fetching import ChunkFetcher, consumer_options
from worker.stream.ledger import Chunk, Ledger
from worker.stream.positions import Positions
from worker.stream.watchdog import Watchdog, failing_fast

log = logging.getLogger(__name__)
# Subclasses would otherwise log Faust's chatter under postsieve's name.
FAUST_LOG = logging.getLogger("faust")

# One chunk is published while the next is scored and a third is fetched.
_CHUNKS_IN_FLIGHT = 3
_CHECK_SECONDS, _LAG_CHECKS_A_STALL = 1, 5


class ChunkSchema(faust.Schema[None, Chunk]):
    """Hands the agent its `Chunk` as it is, with nothing to deserialise."""

    def loads_value(self, app: Any, message: Any, **_: Any) -> Any:
        return message.value


class ChunkedApp(faust.App):
    """An app with this consumer, no state on disk, and queues that a rebalance cannot clear.

    A subclass must set `admin` before the app starts.
    """

    admin: KafkaAdminClient
    consumer: "ChunkedConsumer"
    logger = FAUST_LOG

    def __init__(self, settings: Settings, **options: Any) -> None:
        self.settings = settings
        self.watchdog = Watchdog(settings.stall_timeout)
        # This stays true through a rebalance, or every worker would turn unready at once.
        self.joined = False
        super().__init__(settings.group, **options)

    @property
    def stalled_for(self) -> float:
        return self.watchdog.seconds_unfed

    @property
    def broker_silent_for(self) -> float:
        """Seconds since the broker last answered the checks that are made each second."""
        return self.consumer.silent_for if self.joined else 0

    def FlowControlQueue(self, maxsize: int | None = None, **_: Any) -> Any:
        return super().FlowControlQueue(maxsize, clear_on_resume=False)

    async def on_first_start(self) -> None:
        self.watchdog.start()

    async def on_stop(self) -> None:
        self.joined = False
        await self.consumer.drain()
        await super().on_stop()

    async def on_shutdown(self) -> None:
        await super().on_shutdown()
        self.admin.close()

    def _new_transport(self) -> Any:
        return _Transport(self.conf.broker_consumer, self)


class ChunkedConsumer(driver.Consumer):
    """Delivers each `Chunk` as one Faust event, and commits what the ledger allows."""

    app: ChunkedApp
    logger = FAUST_LOG

    def __init__(self, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        self.ledger = Ledger()
        self.positions = Positions(self.app.admin, self.app.settings.raw_topic)
        self.fetcher = ChunkFetcher(self.app.settings, self.positions)
        self._assigned = asyncio.Event()
        self._fetching = asyncio.Lock()
        self._committing = asyncio.Lock()
        self._lag_measured_at = time.monotonic()

    @property
    def silent_for(self) -> float:
        """Seconds since the broker last answered. Lag is not asked for during a rebalance."""
        answered_at = self.positions.answered_at
        if self._assigned.is_set():
            answered_at = min(answered_at, self._lag_measured_at)
        return time.monotonic() - answered_at

    async def drain(self) -> None:
        """Stop fetching until the next assignment, and finish and commit what was fetched."""
        self._assigned.clear()
        async with self._fetching:
            await self._finish_chunks()

    async def on_partitions_revoked(self, revoked: set[TP]) -> None:
        await self.drain()
        await super().on_partitions_revoked(revoked)

    async def on_partitions_assigned(self, assigned: set[TP], generation_id: int = 0) -> None:
        await super().on_partitions_assigned(assigned, generation_id)
        if not self.app.should_stop:
            if not self.app.joined:
                # The check before joining cannot see a worker that starts at the same moment.
                with failing_fast():
                    await asyncio.to_thread(check_group, self.app.admin, self.app.settings)
            log.info("reading partitions %s", sorted(tp.partition for tp in assigned))
            self.positions.note_assignment()
            self._lag_measured_at = time.monotonic()
            self._assigned.set()
            self.app.joined = True

    async def commit(self, *_: Any, **__: Any) -> bool:
        async with self._committing:
            if ends := dict(self.ledger.committable):
                with failing_fast():
                    if await self._on_thread(self.positions.commit, ends):
                        self.app.watchdog.feed()
                self.ledger.forget(ends)
        return bool(ends)

    async def perform_seek(self) -> None:
        """Do nothing. `Positions.restore` seeks at the start of each assignment."""

    def verify_event_path(self, now: float, tp: TP) -> None:
        """Do nothing. The watchdog finds stalls, and acts on them."""

    async def _drain_messages(self, fetcher: Any) -> None:
        """Fetch and deliver chunks until the consumer stops. Faust runs this as a task."""
        self.add_future(self._watch_lag())
        self.add_future(self._watch_topic())
        flow = self.app.flow_control
        # Stopping cancels this task, and during a rebalance Faust would take that for a crash.
        with failing_fast(), suppress(asyncio.CancelledError):
            while not self.should_stop:
                await self._assigned.wait()
                await flow.acquire()
                await self.ledger.wait_until_open(_CHUNKS_IN_FLIGHT - 1)
                async with self._fetching:
                    if not (self._assigned.is_set() and flow.is_active()):
                        continue
                    if self.positions.in_doubt:
                        await self._finish_chunks()
                        await self._on_thread(self.positions.restore)
                    else:
                        await self._deliver(await self._on_thread(self.fetcher.fetch))

    async def _finish_chunks(self) -> None:
        await self.ledger.wait_until_open(0)
        await self.commit()

    async def _deliver(self, chunk: Chunk) -> None:
        if chunk.records:
            self.ledger.add(chunk)
            last: Any = chunk.records[-1]
            envelope = last.topic, last.partition, last.offset, 0.0, 0, None, None, chunk, None
            generation = self.app.consumer_generation_id
            await self.callback(ConsumerMessage(*envelope, 0, chunk.size, generation_id=generation))  # type: ignore[arg-type]

    async def _watch_lag(self) -> None:
        """Report the lag, and feed the watchdog when the broker confirms that there is none."""
        patience = self.app.settings.stall_timeout / _LAG_CHECKS_A_STALL
        while not self.should_stop:
            await self.sleep(_CHECK_SECONDS)
            if not self._assigned.is_set():
                continue
            idle = self.ledger.is_empty
            if lag := await self._on_thread(self.fetcher.lag, patience):
                self._lag_measured_at = time.monotonic()
                metrics.LAG.set(lag.unread + self.ledger.open_records)
                if idle and lag.keeps_up:
                    self.app.watchdog.feed()

    async def _watch_topic(self) -> None:
        while not self.should_stop:
            await self.positions.check_topic()
            await self.sleep(_CHECK_SECONDS)

    async def _on_thread(self, call: Any, *args: Any) -> Any:
        """Run `call(aiokafka's consumer, *args)` on that consumer's own event loop."""
        work = call(self._thread._ensure_consumer(), *args)
        return await asyncio.wrap_future(
            asyncio.run_coroutine_threadsafe(work, self._thread.thread_loop)
        )

    def _new_consumer_thread(self) -> Any:
        return _Thread(self, loop=self.loop, beacon=self.beacon)


class _Thread(driver.AIOKafkaConsumerThread):
    app: ChunkedApp
    logger = FAUST_LOG

    def _create_worker_consumer(self, transport: Any) -> AIOKafkaConsumer:
        patch_batch_reader()
        return AIOKafkaConsumer(**consumer_options(self.app.settings))


class _Transport(driver.Transport):
    Consumer = ChunkedConsumer
