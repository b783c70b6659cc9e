"""Publish outputs in whole batches, and return only when the broker has confirmed every one."""

import asyncio
import logging
import random
import time
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping, Sequence
from typing import TypeVar

from aiokafka import AIOKafkaProducer, errors
from aiokafka.producer.message_accumulator import BatchBuilder
from confluent_kafka import murmur2

from worker.broker.connection import connection_options
from worker.errors import BrokerError
from worker.settings import Settings
from worker.stream.outputs import Output

log = logging.getLogger(__name__)

Result = TypeVar("Result")

_BATCH_BYTES = 512 << 10
# Past its socket limit a broker hangs up and does not say why, so this much is never offered.
_LARGEST_OFFER = 16 << 20
_TRIES_WHEN_REFUSED = 4
_TOO_LARGE = errors.MessageSizeTooLargeError, errors.RecordListTooLargeError


class Publisher:
    """Retries an outage for as long as the watchdog allows, and a refusal a few times."""

    def __init__(self, settings: Settings) -> None:
        self._producer = AIOKafkaProducer(
            **connection_options(settings),
            acks="all",
            max_batch_size=_BATCH_BYTES,
            request_timeout_ms=15_000,
            metadata_max_age_ms=30_000,
        )

    async def start(self) -> None:
        await self._producer.start()

    async def stop(self) -> None:
        await self._producer.stop()

    async def publish(self, outputs: Mapping[str, Sequence[Output]]) -> None:
        """Raises `BrokerError` if any output is refused."""
        await asyncio.gather(*(self._to_topic(topic, own) for topic, own in outputs.items()))

    async def _to_topic(self, topic: str, outputs: Sequence[Output]) -> None:
        count = len(await _retried(topic, lambda: self._producer.partitions_for(topic)))
        keyless = random.randrange(count)
        placed = defaultdict(list)
        for output in outputs:
            placed[keyless if output.key is None else murmur2(output.key, count)].append(output)
        await asyncio.gather(*(self._to_partition(topic, n, own) for n, own in placed.items()))

    async def _to_partition(self, topic: str, partition: int, outputs: list[Output]) -> None:
        """In order. A batch that is too large is halved, and a lone record is shortened."""
        start, most = 0, len(outputs)
        while start < len(outputs):
            batch = self._fill(outputs[start : start + most])
            count = batch.record_count()
            if await self._offer(batch, topic, partition):
                start, most = start + count, 2 * count
            elif count > 1:
                most = count // 2
            else:
                await self._send_shortened(topic, partition, outputs[start])
                start += 1

    async def _send_shortened(self, topic: str, partition: int, output: Output) -> None:
        keep = min(output.size, _BATCH_BYTES)
        while keep:
            keep //= 2
            if await self._offer(self._fill([output.shortened(keep)]), topic, partition):
                return
        raise BrokerError(
            f"{topic} refuses even a record with no text: raise its max.message.bytes"
        )

    def _fill(self, outputs: Sequence[Output]) -> BatchBuilder:
        """As many of `outputs` as fit. The first always does."""
        batch: BatchBuilder = self._producer.create_batch()
        append, now = batch.append, int(time.time() * 1000)
        for each in outputs:
            if append(timestamp=now, key=each.key, value=each.value, headers=each.headers) is None:
                break
        return batch

    async def _offer(self, batch: BatchBuilder, topic: str, partition: int) -> bool:
        """True once the broker has confirmed the batch; False if it is too large."""

        async def send() -> bool:
            try:
                await (await self._producer.send_batch(batch, topic, partition=partition))
            except _TOO_LARGE:
                return False
            return True

        if batch.size() > _LARGEST_OFFER:
            return False
        return await _retried(topic, send)


async def _retried(topic: str, attempt: Callable[[], Awaitable[Result]]) -> Result:
    refusals = 0
    while True:
        try:
            return await attempt()
        except errors.KafkaError as error:
            cause = type(error).__name__
            passing = error.retriable or isinstance(error, errors.KafkaTimeoutError)
            refusals += not passing or isinstance(error, errors.UnknownTopicOrPartitionError)
            if refusals == _TRIES_WHEN_REFUSED:
                raise BrokerError(
                    f"Kafka refuses records for {topic} ({cause}): check that it exists, its ACLs, "
                    "and that it is not compacted if records may have no key"
                ) from None
            log.warning("cannot publish to %s (%s); trying again", topic, cause)
            await asyncio.sleep(1)
