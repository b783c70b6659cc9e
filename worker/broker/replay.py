"""Send dead letters back to the raw topic, each once.

How far each reason has been replayed is kept in Kafka, as the offsets of a consumer group named
`<group>.replay.<reason>`. So runs with different filters neither repeat nor miss a letter.
"""

from collections.abc import Collection
from dataclasses import dataclass

from kafka import KafkaAdminClient, OffsetAndMetadata, TopicPartition
from kafka.errors import NoError

from worker.broker.connection import connected
from worker.broker.dead_letters import ORIGIN, REASON, TRUNCATED, own_headers
from worker.broker.reading import reading
from worker.broker.sending import sending
from worker.errors import BrokerError, Reason
from worker.settings import Settings


@dataclass(frozen=True)
class Replayed:
    sent: int
    not_whole: list[str]


def replay(settings: Settings, reasons: Collection[Reason]) -> Replayed:
    """Letters that arrive meanwhile wait for the next run, so one that dies again cannot loop."""
    groups = {reason.encode(): f"{settings.group}.replay.{reason}" for reason in reasons}
    shortened = []
    seen: set[int] = set()
    with (
        connected(KafkaAdminClient, settings) as admin,
        reading(settings, [settings.dead_topic], from_start=True) as consumer,
        sending(settings) as sender,
    ):
        ends = consumer.end_offsets(consumer.assignment())
        starts = consumer.beginning_offsets(consumer.assignment())
        done: dict[bytes, dict[TopicPartition, int]] = {}
        for reason, group in groups.items():
            kept = admin.list_group_offsets({group: None})[group]
            done[reason] = starts | {tp: kept[tp].offset for tp in ends if tp in kept}
        for tp in ends:
            consumer.seek(tp, max(starts[tp], min(own[tp] for own in done.values())))

        while any(consumer.position(tp) < end for tp, end in ends.items()):
            for tp, letters in consumer.poll(500, max_records=2000).items():
                for letter in letters:
                    why = dict(letter.headers)
                    if not done.get(why.get(REASON, b""), ends)[tp] <= letter.offset < ends[tp]:
                        continue
                    # At-least-once delivery can write one record's letter twice.
                    if (origin := hash((letter.value, *map(why.get, ORIGIN)))) in seen:
                        continue
                    seen.add(origin)
                    name = f"partition {tp.partition}, offset {letter.offset}"
                    if TRUNCATED in why:
                        shortened.append(name)
                    else:
                        sender.send(name, letter.key, letter.value, own_headers(letter.headers))
            sender.flush()
            reached = {tp: min(consumer.position(tp), end) for tp, end in ends.items()}
            for reason, group in groups.items():
                _advance(admin, group, done[reason], reached)
    return Replayed(sender.confirmed, shortened + sender.too_large)


def _advance(
    admin: KafkaAdminClient,
    group: str,
    done: dict[TopicPartition, int],
    reached: dict[TopicPartition, int],
) -> None:
    if ahead := {tp: offset for tp, offset in reached.items() if offset > done[tp]}:
        offsets = {tp: OffsetAndMetadata(offset, "", -1) for tp, offset in ahead.items()}
        for error in admin.alter_group_offsets(group, offsets).values():
            if error is not NoError:
                raise BrokerError(
                    f"cannot note the replay's progress ({error.__name__}): "
                    f"let this user read consumer group {group}"
                )
        done.update(ahead)
