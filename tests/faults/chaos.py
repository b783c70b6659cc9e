"""Strike real workers and a real broker while posts flow, then count ids in against ids out."""

import json
import random
import re
import signal
import time
from collections import Counter
from contextlib import closing
from dataclasses import dataclass

from kafka import KafkaAdminClient
from kafka.admin import ConfigResource

from tests.faults import POISON, SABOTEUR
from tests.support import eventually

_WORDS = ["the", "we", "you", "train", "late", "idiot", "stupid", "rain", "schön", "अच्छा"]
_EXPLAINED = re.compile("refuses even a record|fails on ordinary text|cannot reach|to bootstrap")
# Of each thousand records, one is unreadable and one makes the model raise.
_UNREADABLE, _POISONED = 7, 11


@dataclass(frozen=True)
class Audit:
    sent: int
    faults: Counter
    lost: int
    flags_lost: int
    misplaced: int
    duplicates: int
    unequal_duplicates: int
    unexplained_exits: list

    @property
    def wrong(self):
        miscounted = self.lost + self.flags_lost + self.misplaced + self.unequal_duplicates
        return miscounted + len(self.unexplained_exits)


class Chaos:
    def __init__(self, kafka, pipeline, seed):
        self.kafka, self.pipeline, self.random = kafka, pipeline, random.Random(seed)
        self.sent = 0

    def run(self, faults, *, posts_a_fault):
        self.pipeline.make_topics()
        for fault in faults:
            self._keep_alive(2)
            before = self._labelled()
            self.pipeline.send(map(self._post, range(self.sent, self.sent + posts_a_fault)))
            self.sent += posts_a_fault
            eventually(lambda before=before: self._keep_alive(1) and self._labelled() > before)
            getattr(self, fault)()
        self._keep_alive(2)
        eventually(lambda: self._keep_alive(1) and self.pipeline.committed() >= self.sent, 900)
        for worker in self._alive():
            worker.stop()
        return self._audit(Counter(faults))

    def kill_worker(self):
        self.random.choice(self._alive()).kill()

    def stop_worker(self):
        self.random.choice(self._alive()).stop()

    def add_and_remove_worker(self):
        """Partitions move away and back."""
        newcomer = self.pipeline.start(app=SABOTEUR)
        eventually(lambda: "reading partitions" in newcomer.output())
        newcomer.stop()

    def freeze_worker(self):
        """The group gives its partitions away; it wakes with chunks that are no longer its own."""
        process = self.random.choice(self._alive()).process
        process.send_signal(signal.SIGSTOP)
        time.sleep(self.pipeline.settings.session_timeout + 3)
        process.send_signal(signal.SIGCONT)

    def kill_broker(self):
        self.kafka.child.kill()
        self.kafka.start()

    def restart_broker(self):
        self.kafka.child.stop()
        self.kafka.start()

    def refuse_produce(self):
        self._limit_labelled(100)
        self._until_a_worker_gives_up()
        self._limit_labelled(1 << 20)

    def break_model(self):
        switch = self.pipeline.folder / "model-broken"
        switch.touch()
        self._until_a_worker_gives_up()
        switch.unlink()

    def slow_model(self):
        """One call outlasts the session timeout."""
        switch = self.pipeline.folder / "model-slow"
        switch.with_suffix(".new").write_text(str(self.pipeline.settings.session_timeout + 2))
        switch.with_suffix(".new").rename(switch)
        eventually(lambda: self._trickle() or not switch.exists())

    def _until_a_worker_gives_up(self):
        workers = self._alive()
        eventually(lambda: self._trickle() or not all(worker.running for worker in workers))

    def _trickle(self):
        self.pipeline.send(map(self._post, range(self.sent, self.sent + 20)))
        self.sent += 20

    def _post(self, number):
        if number % 1000 == _UNREADABLE:
            return b'{"id": %d' % number
        words = self.random.choices(_WORDS, k=12) + [POISON] * (number % 1000 == _POISONED)
        return {"id": number, "text": " ".join(words)}

    def _limit_labelled(self, size):
        topic = self.pipeline.settings.labelled_topic
        with closing(KafkaAdminClient(bootstrap_servers=self.kafka.address)) as admin:
            admin.alter_configs([ConfigResource("TOPIC", topic, {"max.message.bytes": str(size)})])

    def _labelled(self):
        return self.pipeline.written(self.pipeline.settings.labelled_topic)

    def _alive(self):
        return [worker for worker in self.pipeline.workers if worker.running]

    def _keep_alive(self, count):
        while len(self._alive()) < count:
            self.pipeline.start(app=SABOTEUR)
        return True

    def _audit(self, faults):
        settings = self.pipeline.settings
        labelled, verdict_ids, flagged = Counter(), set(), set()
        for record in self.pipeline.records(settings.labelled_topic):
            verdict = json.loads(record.value())
            labelled[int(verdict["id"])] += 1
            verdict_ids.add(verdict["verdict_id"])
            if verdict["flagged"]:
                flagged.add(int(verdict["id"]))
        queued = {int(record.key()) for record in self.pipeline.records(settings.flagged_topic)}
        dead = {int(letter.value()[7:].split(b",")[0]) for letter in self.pipeline.dead_letters()}
        doomed = {n for n in range(self.sent) if n % 1000 in (_UNREADABLE, _POISONED)}
        return Audit(
            sent=self.sent,
            faults=faults,
            lost=len(set(range(self.sent)) - labelled.keys() - dead),
            flags_lost=len(flagged - queued),
            misplaced=len(dead - doomed) + len(doomed & labelled.keys()),
            duplicates=labelled.total() - len(labelled),
            unequal_duplicates=len(verdict_ids) - len(labelled),
            unexplained_exits=[
                worker.last_words()
                for worker in self.pipeline.workers
                if worker.process.returncode > 0 and not _EXPLAINED.search(worker.last_words())
            ],
        )


FAULTS = [
    "kill_worker",
    "stop_worker",
    "add_and_remove_worker",
    "freeze_worker",
    "kill_broker",
    "restart_broker",
    "refuse_produce",
    "break_model",
    "slow_model",
]
