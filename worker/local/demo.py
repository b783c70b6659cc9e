"""Posts through the embedded broker and the real worker."""

import tempfile
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from worker.broker.reading import reading
from worker.broker.sending import sending
from worker.errors import BrokerError
from worker.inputs import Row
from worker.local.embedded import embedded_broker
from worker.local.workers import start_worker
from worker.records import Verdict
from worker.scorers.bundle import Bundle
from worker.settings import Settings

SAMPLES = Path(__file__).with_name("samples.jsonl")
# The demo has its own broker, so only these of the user's settings apply.
_CARRIED = {"device", "threads", "input", "laser_dir", "redis_url", "stall_timeout"}


def run_demo(batches: Iterable[Sequence[Row]], settings: Settings) -> Iterator[tuple[str, Verdict]]:
    """Yield each verdict with the topic on which it arrived. Every row must hold a post.

    A batch is sent only when the last is done, as the embedded broker drops old records.
    """
    model = Bundle.open(settings.model).folder.resolve()
    own = Settings.model_construct(model=str(model), **settings.model_dump(include=_CARRIED))
    with embedded_broker(own.topics) as address, tempfile.TemporaryDirectory() as scratch:
        own = own.model_copy(update={"broker": address})
        with (
            start_worker(own, Path(scratch, "worker.log")) as worker,
            sending(own) as sender,
            reading(own, own.topics[1:], from_start=True) as consumer,
        ):
            for batch in batches:
                for row in batch:
                    sender.send(f"line {row.line}", None, row.record)
                before = sender.confirmed
                sender.flush()
                awaited = sender.confirmed - before
                while awaited:
                    if not worker.running:
                        raise BrokerError(f"the worker ended: {worker.last_words()}")
                    for records in consumer.poll(200).values():
                        for record in records:
                            awaited -= 1
                            if record.topic != own.dead_topic:
                                verdict = Verdict.model_validate_json(record.value)
                                awaited += verdict.flagged and record.topic == own.labelled_topic
                                yield record.topic, verdict
