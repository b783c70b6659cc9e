"""Send posts through the embedded broker and the real worker, for `postsieve demo`."""

import math
import random
import tempfile
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import chain, count, islice
from pathlib import Path

from worker.broker.reading import reading
from worker.broker.sending import Sender, sending
from worker.errors import BrokerError, FileError
from worker.inputs import Row
from worker.local.embedded import embedded_broker
from worker.local.processes import Child
from worker.local.workers import start_worker, web_url
from worker.records import Verdict
from worker.settings import Settings

SAMPLES = Path(__file__).with_name("samples.jsonl")
# The demo has its own broker, so only these of the user's settings apply.
_CARRIED = {
    *("device", "threads", "input", "policy", "laser_dir", "redis_url", "stall_timeout"),
    *("web_host", "web_port", "token"),
}
_ROUND_BYTES, _VERDICT_BYTES = 1 << 20, 600
_TICK_SECONDS = 0.1


@dataclass
class Demo:
    """A running broker and worker. Every row that it is given must hold a post."""

    settings: Settings
    worker: Child
    sender: Sender

    def verdicts(self, rows: Iterable[Row]) -> Iterator[tuple[str, Verdict]]:
        """Send `rows`, and yield each verdict with the topic on which it arrived."""
        labelled, flagged = self.settings.labelled_topic, self.settings.flagged_topic
        dead = self.settings.dead_topic
        with reading(self.settings, [labelled, flagged, dead], from_start=True) as consumer:
            for awaited in _send_in_rounds(rows, self.sender):
                while awaited:
                    self._check_worker()
                    for record in chain.from_iterable(consumer.poll(200).values()):
                        awaited -= 1
                        if record.topic != dead:
                            verdict = Verdict.model_validate_json(record.value)
                            awaited += record.topic == labelled and flagged in verdict.queues
                            yield record.topic, verdict

    def page(self) -> str:
        """Wait until the worker serves its live page, and return the URL."""
        while not (url := web_url(self.worker)):
            self._check_worker()
            time.sleep(_TICK_SECONDS)
        return url

    def feed(self, rows: Sequence[Row]) -> None:
        """Send `rows` again and again, shuffled, in waves of some 20 a second. Never returns."""
        again = chain.from_iterable(random.sample(rows, len(rows)) for _ in count())
        for tick in count():
            self._check_worker()
            for row in islice(again, int(2 + math.sin(tick / 60) + random.random())):
                self.sender.send(f"line {row.line}", None, row.record)
            self.sender.flush()
            time.sleep(_TICK_SECONDS)

    def _check_worker(self) -> None:
        if not self.worker.running:
            raise BrokerError(f"the worker ended: {self.worker.last_words()}")


@contextmanager
def running_demo(model: Path, settings: Settings, *, with_page: bool) -> Iterator[Demo]:
    """Start the embedded broker and a worker with the bundle in `model`, and stop them after."""
    own = Settings.model_construct(
        model=str(model.resolve()), **settings.model_dump(include=_CARRIED)
    )
    options = [] if with_page else ["--without-web"]
    with embedded_broker(own.topics) as address, tempfile.TemporaryDirectory() as scratch:
        own = own.model_copy(update={"broker": address})
        with (
            start_worker(own, Path(scratch, "worker.log"), options=options) as worker,
            sending(own, own.raw_topic) as sender,
        ):
            yield Demo(own, worker, sender)


def _send_in_rounds(rows: Iterable[Row], sender: Sender) -> Iterator[int]:
    """Send about a megabyte at a time, and yield how many rows that was.

    The caller must read a round's verdicts before the next, since the broker drops old records.
    """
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
