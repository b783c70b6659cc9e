"""Send dead letters back to the raw topic, each once."""

from collections.abc import Collection
from dataclasses import dataclass

from worker.broker.dead_letters import KEYLESS, ORIGIN, REASON, TRUNCATED, own_headers
from worker.broker.reading import end_offsets, read_until, reading
from worker.broker.replay_progress import open_progress
from worker.broker.sending import sending
from worker.settings import Settings


@dataclass(frozen=True)
class Replayed:
    """How many letters were sent, and the places of those that were too large to send whole."""

    sent: int
    too_large: list[str]


def replay(settings: Settings, reasons: Collection[str]) -> Replayed:
    """Send the letters that died for one of `reasons` and have not been replayed before.

    Letters that arrive meanwhile wait for the next run, so a record that dies again cannot loop.
    """
    shortened = []
    seen: set[int] = set()
    with (
        reading(settings, [settings.dead_topic], from_start=True) as consumer,
        open_progress(settings, reasons, ends := end_offsets(consumer)) as progress,
        sending(settings, settings.raw_topic, count=True) as sender,
    ):
        for tp, start in consumer.beginning_offsets(consumer.assignment()).items():
            consumer.seek(tp, max(start, progress.first_due(tp.partition)))
        progress.save({})  # A user who may not store progress finds out before anything is sent.

        for letters in read_until(consumer, ends):
            for letter in letters:
                headers = dict(letter.headers)
                reason = (headers.get(REASON) or b"").decode(errors="replace")
                if not progress.is_due(reason, letter.partition, letter.offset):
                    continue
                # At-least-once delivery can write one record's letter twice.
                if (origin := hash((letter.value, *map(headers.get, ORIGIN)))) in seen:
                    continue
                seen.add(origin)
                name = f"partition {letter.partition}, offset {letter.offset}"
                if TRUNCATED in headers:
                    shortened.append(name)
                else:
                    key = None if KEYLESS in headers else letter.key
                    sender.send(name, key, letter.value, own_headers(letter.headers))
            sender.flush()
            progress.save({tp: min(consumer.position(tp), end) for tp, end in ends.items()})
    return Replayed(sender.confirmed, shortened + sender.too_large)
