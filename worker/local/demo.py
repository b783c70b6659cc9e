"""Posts through the embedded broker and the real worker."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

from worker.broker.reading import reading
from worker.broker.sending import Sender, sending
from worker.errors import BrokerError, FileError
from worker.inputs import Row
from worker.local.embedded import embedded_broker
from worker.local.workers import start_worker
from worker.records import Verdict
from worker.settings import Settings

SAMPLES = Path(__file__).with_name("samples.jsonl")
# The demo has its own broker, so only these of the user's settings apply.
_CARRIED = {"device", "threads", "input", "laser_dir", "redis_url", "stall_timeout"}
_ROUND_BYTES, _VERDICT_BYTES = 1 << 20, 600


def run_demo(rows: Iterable[Row], model: Path, settings: Settings) -> Iterator[tuple[str, Verdict]]:
    """Yield each verdict with the topic on which it arrived. Every row must hold a post."""
    own = Settings.model_construct(
        model=str(model.resolve()), **settings.model_dump(include=_CARRIED)
    )
    with embedded_broker(own.topics) as address, tempfile.TemporaryDirectory() as scratch:
        own = own.model_copy(update={"broker": address})
        with (
            start_worker(own, Path(scratch, "worker.log")) as worker,
            sending(own) as sender,
            reading(own, own.topics[1:], from_start=True) as consumer,
        ):
            for awaited in _send_in_rounds(rows, sender):
                while awaited:
                    if not worker.running:
                        raise BrokerError(f"the worker ended: {worker.last_words()}")
                    for record in chain.from_iterable(consumer.poll(200).values()):
                        awaited -= 1
                        if record.topic != own.dead_topic:
                            verdict = Verdict.model_validate_json(record.value)
                            awaited += verdict.flagged and record.topic == own.labelled_topic
                            yield record.topic, verdict


def _send_in_rounds(rows: Iterable[Row], sender: Sender) -> Iterator[int]:
    """Yield each round's count. Its verdicts must be read before the broker drops old records."""
    waiting = iter(rows)
    while True:
        size, before = 0, sender.confirmed
        while size < _ROUND_BYTES and (row := next(waiting, None)):
            sender.send(f"line {row.line}", None, record := row.record)
            size += len(record) + _VERDICT_BYTES
        if not size:
            return
        sender.flush()
        if sender.too_large:
            raise FileError(f"{sender.too_large[0]} is too large for the demo: use classify")
        yield sender.confirmed - before
