"""How far the dead letters of each reason have been replayed.

Progress is kept in a compacted topic, with one key for each reason. It is not kept as a consumer
group's offsets, because a broker deletes those after a week and letters may be kept for longer.
"""

import time
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from itertools import chain

from kafka import KafkaAdminClient, errors
from pydantic import BaseModel, ValidationError

from worker.broker.admin import ensure_topics, topic_id
from worker.broker.connection import connected
from worker.broker.reading import Offsets, end_offsets, read_until, reading
from worker.broker.sending import Sender, sending
from worker.errors import BrokerError
from worker.settings import Settings

_COORDINATOR_PAUSES = 0.1, 0.5, 1, 2, 4, 8, 15


class _Checkpoint(BaseModel):
    """The next offset to look at in each partition of the dead topic that has this id."""

    topic_id: str | None
    offsets: dict[int, int]

    def within(self, current_id: str | None, ends: Offsets) -> "_Checkpoint":
        """Return the part that still holds, since the topic may have been made again or cut."""
        offsets = {
            partition: self.offsets[partition]
            for (_, partition), end in ends.items()
            if self.topic_id == current_id and 0 < self.offsets.get(partition, 0) <= end
        }
        return _Checkpoint(topic_id=current_id, offsets=offsets)


class Progress:
    """The checkpoints of some reasons, as they were loaded and have been advanced since."""

    def __init__(self, group: str, checkpoints: dict[str, _Checkpoint], sender: Sender) -> None:
        self._group = group
        self._checkpoints = checkpoints
        self._sender = sender

    def first_due(self, partition: int) -> int:
        """Return the lowest offset at which a letter of any of the reasons may be due."""
        return min(each.offsets.get(partition, 0) for each in self._checkpoints.values())

    def is_due(self, reason: str, partition: int, offset: int) -> bool:
        """Return whether a letter has one of the reasons, and has not been replayed before."""
        checkpoint = self._checkpoints.get(reason)
        return checkpoint is not None and offset >= checkpoint.offsets.get(partition, 0)

    def save(self, reached: Offsets) -> None:
        """Record that every due letter below `reached` has been sent. Blocks until it is stored."""
        for reason, checkpoint in self._checkpoints.items():
            for (_, partition), offset in reached.items():
                checkpoint.offsets[partition] = max(offset, checkpoint.offsets.get(partition, 0))
            name = _name(self._group, reason)
            self._sender.send(name, name.encode(), checkpoint.model_dump_json().encode())
        self._sender.flush()


@contextmanager
def open_progress(
    settings: Settings, reasons: Collection[str], ends: Offsets
) -> Iterator[Progress]:
    """Load the progress of `reasons`, and create its topic if this is the first run.

    `ends` are the dead topic's end offsets.
    """
    with connected(KafkaAdminClient, settings) as admin:
        dead_id = topic_id(admin, settings.dead_topic)
        ensure_topics(admin, [settings.replay_topic], 1, cleanup="compact")
        if topic_id(admin, settings.replay_topic) is None:
            raise BrokerError(
                f"replay keeps its progress in {settings.replay_topic}, which it cannot make: "
                "make it with cleanup.policy=compact, and let this user read and write it"
            )
    names = {reason: _name(settings.group, reason) for reason in reasons}
    stored = _read_checkpoints(settings)
    if missing := [name for name in names.values() if name not in stored]:
        stored |= _from_consumer_groups(settings, missing, dead_id)
    checkpoints = {reason: stored[name].within(dead_id, ends) for reason, name in names.items()}
    with sending(settings, settings.replay_topic) as sender:
        yield Progress(settings.group, checkpoints, sender)


def _name(group: str, reason: str) -> str:
    return f"{group}.replay.{reason}"


def _read_checkpoints(settings: Settings) -> dict[str, _Checkpoint]:
    topic = settings.replay_topic
    with reading(settings, [topic], from_start=True) as consumer:
        polls = read_until(consumer, end_offsets(consumer))
        latest = {record.key: record.value for record in chain.from_iterable(polls)}
    try:
        return {
            key.decode(errors="replace"): _Checkpoint.model_validate_json(value)
            for key, value in latest.items()
            if key and value
        }
    except ValidationError:
        raise BrokerError(
            f"{topic} holds records that are not replay's progress: nothing else may write to it"
        ) from None


def _from_consumer_groups(
    settings: Settings, groups: list[str], dead_id: str | None
) -> dict[str, _Checkpoint]:
    """Migrate the progress that postsieve 0.1 kept as the offsets of a group for each reason."""
    pauses = iter(_COORDINATOR_PAUSES)
    while True:
        # Each try has a new client, since a client never forgets a coordinator that has moved.
        with connected(KafkaAdminClient, settings) as admin:
            try:
                return {
                    group: _Checkpoint(
                        topic_id=dead_id, offsets=_committed(admin, group, settings.dead_topic)
                    )
                    for group in groups
                }
            except errors.KafkaError as error:
                if not (error.retriable and (pause := next(pauses, None))):
                    raise
        time.sleep(pause)


def _committed(admin: KafkaAdminClient, group: str, topic: str) -> dict[int, int]:
    try:
        committed = admin.list_group_offsets(group)[group]
    except errors.GroupAuthorizationFailedError:
        return {}  # A user who may not read the group has never kept progress in it.
    return {tp.partition: each.offset for tp, each in committed.items() if tp.topic == topic}
