"""What tests share. Kafka is reached through plain clients, not through the code under test."""

import http.client
import json
import os
import subprocess
import sys
import time
import uuid
from collections import Counter
from contextlib import ExitStack, closing, suppress
from pathlib import Path

import pytest
import requests
from confluent_kafka import (
    OFFSET_BEGINNING,
    Consumer,
    KafkaError,
    KafkaException,
    Producer,
    TopicPartition,
)
from kafka import KafkaAdminClient, OffsetAndMetadata, errors
from kafka import TopicPartition as KafkaPartition
from prometheus_client.parser import text_string_to_metric_families

from worker.local.workers import start_worker, web_url
from worker.settings import PREFIX, Settings

ROOT = Path(__file__).parents[1]
_ROLES = "raw", "labelled", "flagged", "dead", "decisions", "review"


def unavailable(reason):
    (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(reason)


def postsieve(*arguments, stdin=None, cwd=None, **settings):
    """Run the real command. Keywords are settings: `model="x"` sets POSTSIEVE_MODEL."""
    env = os.environ | {PREFIX + name.upper(): str(value) for name, value in settings.items()}
    command = [sys.executable, "-m", "worker", *map(str, arguments)]
    return subprocess.run(
        command, input=stdin, cwd=cwd, env=env, capture_output=True, text=True, timeout=300
    )


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def eventually(check, timeout=120):
    """The first true result of `check`. The limit only keeps a broken test from hanging."""
    deadline = time.monotonic() + timeout
    while not (result := check()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.1)
    return result


def served_at(server, *, ready=False):
    """The URL of a worker or of `postsieve serve`, once it has one."""

    def url():
        assert server.running, server.output()
        found = web_url(server)
        return found and (not ready or requests.get(f"{found}/readyz").ok) and found

    return eventually(url)


def announce(url, size, path="/v1/classify"):
    """Begin a request to score of `size` bytes, and send none of them."""
    connection = http.client.HTTPConnection(url.removeprefix("http://"))
    connection.request("POST", path, headers={"Content-Length": size})
    return closing(connection)


def scrape(url):
    """Each sample's value, by its name and then its labels' values, in the order of their names."""
    families = text_string_to_metric_families(requests.get(f"{url}/metrics").text)
    return {
        (sample.name, *(value for _, value in sorted(sample.labels.items()))): sample.value
        for family in families
        for sample in family.samples
    }


def _patiently(ask, about):
    """A partition has no leader for a moment after it is made, or its broker restarts."""

    def answer():
        with suppress(KafkaException):
            return ask(about, 10)

    return eventually(answer)


class Pipeline(ExitStack):
    """The standard topics, a consumer group, and the workers that are started on them."""

    def __init__(self, address, folder, **settings):
        super().__init__()
        name = uuid.uuid4().hex[:8]
        topics = {f"{t}_topic": f"{name}.{t}" for t in _ROLES}
        self.given = {"broker": address, "group": name, "partitions": 3, "web_port": 0}
        self.given |= topics | settings
        self.settings = Settings(**self.given)
        self.folder = folder
        self.workers = []
        self._client = {"bootstrap.servers": address, "log_level": 0}
        self._observer = self.enter_context(closing(self._consumer(self.settings.group)))

    def make_topics(self, **configs):
        """For example `make_topics(dead={"max.message.bytes": "1000"})`."""
        topics = {
            topic: {"num_partitions": self.settings.partitions, "configs": configs.get(role, {})}
            for role, topic in zip(_ROLES, self.settings.topics, strict=True)
        }
        with self.admin() as admin:
            admin.create_topics(topics, wait_for_metadata=True)
        return self

    def admin(self):
        return KafkaAdminClient(bootstrap_servers=self._client["bootstrap.servers"])

    def recreate(self, topic):
        """Delete a topic, and make an empty one of the same name."""
        with self.admin() as admin:
            admin.delete_topics([topic])
            eventually(lambda: topic not in admin.list_topics())
            shape = {"num_partitions": self.settings.partitions}
            admin.create_topics({topic: shape}, wait_for_metadata=True)

    def set_offset(self, offset, metadata="", *, group=None, topic=None, partition=0):
        """Commit an offset for a group that has no members: by default the workers' own."""
        tp = KafkaPartition(topic or self.settings.raw_topic, partition)
        offsets = {tp: OffsetAndMetadata(offset, metadata, -1)}

        def accepted():
            with self.admin() as admin, suppress(errors.CoordinatorNotAvailableError):
                answers = admin.alter_group_offsets(group or self.settings.group, offsets)
                return answers[tp] is errors.NoError

        eventually(accepted)

    def producer(self, **options):
        limits = {"message.max.bytes": 100 << 20, "enable.idempotence": True}
        return Producer(self._client | limits | options)

    def send(self, records, *, producer=None, topic=None, **options):
        """Each record is bytes, None or something to write as JSON."""
        producer, failures = producer or self.producer(), []
        for record in records:
            value = record if record is None or isinstance(record, bytes) else json.dumps(record)
            while len(producer) > 50_000:
                producer.poll(0.01)
            producer.produce(
                topic or self.settings.raw_topic,
                value,
                on_delivery=lambda error, _: error and failures.append(error),
                **options,
            )
        assert producer.flush(120) == 0
        assert not failures

    def start(self, *, app="worker", options=(), **settings):
        log = self.folder / f"worker-{self.settings.group}-{len(self.workers)}.log"
        worker = start_worker(Settings(**self.given | settings), log, app=app, options=options)
        self.workers.append(self.enter_context(worker))
        return worker

    def join(self, **options):
        """Start a worker, and wait until it has its partitions."""
        worker = self.start(**options)
        eventually(lambda: "reading partitions" in worker.output() or not worker.running)
        assert worker.running, worker.output()
        return worker

    def run(self, *arguments, stdin=None, **settings):
        return postsieve(*arguments, stdin=stdin, **self.given | settings)

    def committed(self):
        """The sum of the group's offsets."""
        raw = self._partitions(self.settings.raw_topic)
        return sum(max(tp.offset, 0) for tp in _patiently(self._observer.committed, raw))

    def written(self, topic):
        ask = self._observer.get_watermark_offsets
        return sum(_patiently(ask, tp)[1] for tp in self._partitions(topic))

    def drain(self, *, markers=0):
        """Wait until everything is committed, but for transactions' last `markers`."""

        def caught_up():
            assert any(worker.running for worker in self.workers), self.workers[-1].output()
            return self.committed() >= self.written(self.settings.raw_topic) - markers

        eventually(caught_up, 600)

    def records(self, topic):
        """Yield everything that the topic holds now."""
        with closing(self._consumer("reader", **{"enable.partition.eof": True})) as consumer:
            consumer.assign(self._partitions(topic))
            unfinished = set(range(self.settings.partitions))
            while unfinished:
                for record in consumer.consume(10_000, 0.05):
                    if not record.error():
                        yield record
                    elif record.error().code() == KafkaError._PARTITION_EOF:
                        unfinished.discard(record.partition())
                    else:
                        raise AssertionError(record.error())

    def verdicts(self, topic=None):
        records = self.records(topic or self.settings.labelled_topic)
        return [json.loads(record.value()) for record in records]

    def ids(self, topic=None):
        """How many verdicts each post of `numbered_posts` has."""
        return Counter(int(verdict["id"]) for verdict in self.verdicts(topic))

    def dead_letters(self):
        return list(self.records(self.settings.dead_topic))

    def _partitions(self, topic):
        return [TopicPartition(topic, n, OFFSET_BEGINNING) for n in range(self.settings.partitions)]

    def _consumer(self, group, **options):
        return Consumer(self._client | {"group.id": group, "enable.auto.commit": False} | options)


def numbered_posts(count, *, start=0):
    """Every tenth is an insult."""
    texts = ["You are a stupid idiot.", *["The bus to the library leaves at nine."] * 9]
    return [{"id": n, "text": texts[n % 10]} for n in range(start, start + count)]
