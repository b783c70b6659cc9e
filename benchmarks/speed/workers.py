"""Start a worker on Apache Kafka, ours or a peer, and time it on a backlog or a steady stream."""

import signal
import time
from collections.abc import Callable
from contextlib import closing
from itertools import cycle, islice

import psutil
from confluent_kafka import Consumer, TopicPartition
from pydantic_core import to_json

from benchmarks.peers import ROOT, peers_python
from benchmarks.rig import Posts
from benchmarks.speed.cost import Cost
from tests.support import Pipeline, eventually
from worker.local.processes import Child

Start = Callable[[Pipeline], object]

_TICK_SECONDS = 0.002


def ours(model: str, app: str = "worker") -> Start:
    return lambda p: p.join(app=app, model=model)


def two_of_ours(model: str) -> Start:
    def start(p: Pipeline) -> None:
        pair = [p.start(model=model) for _ in range(2)]
        shares = "partitions [0, 2, 4]", "partitions [1, 3, 5]"
        eventually(lambda: all(any(s in worker.output() for worker in pair) for s in shares))

    return start


def plain_faust(app: str) -> Start:
    return lambda p: p.start(app=app, options=["-l", "warn", "--without-web"])


def quix(p: Pipeline) -> None:
    s = p.settings
    names = s.broker, s.group, s.raw_topic, s.labelled_topic, s.flagged_topic
    command = [str(peers_python()), str(ROOT / "benchmarks/peers/quix.py"), *names]
    p.workers.append(p.enter_context(Child(command, p.folder / "quix.log")))


def backlog(p: Pipeline, posts: Posts) -> Cost:
    """Time the workers, which must be idle, from when they find `posts` to the last verdict."""
    processes = [psutil.Process(worker.process.pid) for worker in p.workers]
    values, total = list(map(to_json, posts)), p.written(p.settings.raw_topic) + len(posts)

    def cpu() -> float:
        return sum(sum(each.cpu_times()[:2]) for each in processes)

    # The workers are paused while the posts are sent, so that sending takes none of their time.
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    p.send(values)
    before, started = cpu(), time.monotonic()
    for process in processes:
        process.send_signal(signal.SIGCONT)
    eventually(lambda: p.written(p.settings.labelled_topic) >= total)
    wall, memory = time.monotonic() - started, max(each.memory_info().rss for each in processes)
    return Cost(len(posts), cpu() - before, wall, (), memory / 1e6)


def paced(p: Pipeline, posts: Posts, rate: float, seconds: float) -> list[float]:
    """Send `rate` posts a second. Return the seconds from each flagged post to its flag."""
    topic, producer = p.settings.flagged_topic, p.producer(**{"linger.ms": 2})
    values = [to_json(post | {"id": "#"}) for post in posts]
    options = {"bootstrap.servers": p.settings.broker, "group.id": "timer", "fetch.wait.max.ms": 50}
    with closing(Consumer(options)) as consumer:
        partitions = [TopicPartition(topic, n) for n in range(p.settings.partitions)]
        for partition in partitions:
            partition.offset = consumer.get_watermark_offsets(partition)[1]
        consumer.assign(partitions)
        consumer.poll(1)
        waits, again, sent, started = [], cycle(values), 0, time.monotonic()
        heard = started
        while (now := time.monotonic()) < max(started + seconds, heard) + 1:
            due = int(min(now - started, seconds) * rate) + 1 - sent
            for value in islice(again, due):
                # The post's id, and so its verdict's key, is the time at which it was due.
                stamped = value.replace(b'"#"', b'"%.6f"' % (started + sent / rate), 1)
                producer.produce(p.settings.raw_topic, stamped)
                sent += 1
            records = consumer.consume(10_000, _TICK_SECONDS)
            heard = now if records else heard
            waits += [time.monotonic() - float(each.key()) for each in records]
    producer.flush()
    p.drain()
    return waits
