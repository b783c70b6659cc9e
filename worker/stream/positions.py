"""Commit offsets, and decide where to read on when a committed offset no longer holds.

An offset alone cannot show that its topic was deleted and made again, or where a truncated log
begins to differ. So each commit carries, as its metadata, the topic's id and the timestamp of the
last record read.
"""

import asyncio
import logging
import time
from collections.abc import Mapping

from aiokafka import AIOKafkaConsumer, TopicPartition, errors
from kafka import KafkaAdminClient
from kafka.errors import KafkaError as AdminError
from pydantic import BaseModel, ValidationError

from worker.broker.admin import topic_id
from worker.stream.ledger import Position

log = logging.getLogger(__name__)

_RESTORE_SECONDS = 30


class _Metadata(BaseModel):
    """What a commit says besides its offset. One that another program made says nothing."""

    topic_id: str | None = None
    timestamp: int = -1

    @classmethod
    def parse(cls, text: str | None) -> "_Metadata":
        try:
            return cls.model_validate_json(text or "")
        except ValidationError:
            return cls()


class Positions:
    """The consumer's positions in the raw topic.

    While `in_doubt` is true, nothing may be fetched. The caller finishes and commits what it has
    fetched, and then calls `restore`.
    """

    def __init__(self, admin: KafkaAdminClient, topic: str) -> None:
        self.in_doubt = True
        self.answered_at = time.monotonic()  # When the broker last described the topic.
        self._admin = admin
        self._topic = topic
        self._topic_id: str | None = None
        self._out_of_range: dict[TopicPartition, int] = {}

    def note_out_of_range(self, offsets: Mapping[TopicPartition, int]) -> None:
        self._out_of_range |= offsets
        self.in_doubt = True

    def note_assignment(self) -> None:
        self._out_of_range.clear()
        self.in_doubt = True

    async def check_topic(self) -> None:
        """Put the positions in doubt if the topic is no longer the one that they were taken in."""
        if _differ(await self._current_id(), self._topic_id):
            self.in_doubt = True

    async def commit(
        self, consumer: AIOKafkaConsumer, positions: Mapping[TopicPartition, Position]
    ) -> bool:
        """Commit `positions`. Return False if their partitions are no longer this worker's."""
        offsets = {
            tp: (offset, _Metadata(topic_id=self._topic_id, timestamp=timestamp).model_dump_json())
            for tp, (offset, timestamp) in positions.items()
        }
        try:
            await consumer.commit(offsets)
        except (errors.CommitFailedError, errors.IllegalStateError):
            log.warning("the group moved on before a commit: some posts will get a second verdict")
            return False
        return True

    async def restore(self, consumer: AIOKafkaConsumer) -> None:
        """Seek to where reading should go on. If the broker cannot say yet, `in_doubt` stays."""
        try:
            async with asyncio.timeout(_RESTORE_SECONDS):
                current = await self._current_id()
                if current is None and consumer.assignment():
                    raise errors.UnknownTopicOrPartitionError(self._topic)
                await self._seek(consumer, current)
        except (TimeoutError, errors.KafkaTimeoutError, errors.IllegalStateError):
            pass  # The last of these means that a partition has moved to another worker.
        except errors.KafkaError as error:
            if not error.retriable:
                raise
            await asyncio.sleep(1)
        else:
            self.in_doubt = False

    async def _seek(self, consumer: AIOKafkaConsumer, current_id: str | None) -> None:
        assigned = consumer.assignment()
        # `consumer.committed` leaves the metadata out.
        committed = await consumer._coordinator.fetch_committed_offsets(assigned)
        recreated = _differ(self._topic_id, current_id)
        if recreated:
            self._out_of_range.clear()
        self._topic_id, from_start = current_id or self._topic_id, []
        for tp in assigned:
            offset, text = committed.get(tp, (-1, None))
            metadata = _Metadata.parse(text)
            if _differ(metadata.topic_id, current_id):
                recreated = True
                from_start.append(tp)
            elif tp in self._out_of_range:
                lost = Position(self._out_of_range[tp], metadata.timestamp)
                found = lost._replace(offset=await _offset_in_range(consumer, tp, lost))
                consumer.seek(tp, found.offset)
                await self.commit(consumer, {tp: found})
                del self._out_of_range[tp]
            elif offset < 0:
                from_start.append(tp)
            else:
                consumer.seek(tp, offset)
        if recreated:
            log.warning("%s was deleted and made again, so it is read from its start", self._topic)
        if from_start:
            await consumer.seek_to_beginning(*from_start)
            # To KEDA, a partition with no committed offset lags by all that it ever held.
            starts = {tp: Position(await consumer.position(tp), -1) for tp in from_start}
            await self.commit(consumer, starts)

    async def _current_id(self) -> str | None:
        """Return the topic's id, or None while the topic or the broker is away."""
        try:
            current = await asyncio.to_thread(topic_id, self._admin, self._topic)
        except AdminError:
            return None
        self.answered_at = time.monotonic()
        return current


def _differ(one_id: str | None, other_id: str | None) -> bool:
    return bool(one_id and other_id and one_id != other_id)


async def _offset_in_range(consumer: AIOKafkaConsumer, tp: TopicPartition, lost: Position) -> int:
    """Return where to read on from an offset that the broker does not have, and log why."""
    resumed: int = (await consumer.beginning_offsets([tp]))[tp]
    if lost.offset < resumed:
        cause = "records in between were deleted unread; raise retention, or add workers"
        log.error(
            "offset %d of partition %d is gone from the broker, so reading resumes at %d: %s",
            *(lost.offset, tp.partition, resumed, cause),
        )
        return resumed
    # Records that were written after the truncation have offsets that were read before. They are
    # found by their timestamps. The end is asked for first, so that none slips in between.
    resumed = min((await consumer.end_offsets([tp]))[tp], lost.offset)
    if lost.timestamp >= 0 and (
        new := (await consumer.offsets_for_times({tp: lost.timestamp}))[tp]
    ):
        resumed = min(resumed, new.offset)
    log.error(
        "offset %d is past the end of partition %d, so reading resumes at %d: "
        "the broker truncated its log, or the offset was set by hand",
        *(lost.offset, tp.partition, resumed),
    )
    return resumed
