"""Workers on Apache Kafka, ours and the peers' in turn, on the same backlog of distinct posts."""

import signal
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from itertools import cycle, islice

import psutil
from confluent_kafka import Consumer, TopicPartition
from pydantic_core import to_json

from benchmarks.peers import ROOT, peers_python
from benchmarks.rig import apache_kafka, mixed_posts
from benchmarks.speed.sheet import Cost, Sheet
from tests.support import Pipeline, eventually
from worker.local.processes import Child

Start = Callable[[Pipeline], Sequence[Child]]
Posts = Sequence[dict[str, str]]

_WARM_UP, _PACED_SECONDS, _TICK = 600, 10, 0.002


def ours(app: str = "worker", workers: int = 1, **settings: str) -> Start:
    return lambda p: [p.start(app=app, **settings) for _ in range(workers)]


def plain_faust(app: str) -> Start:
    return lambda p: [p.start(app=app, options=["-l", "warn", "--without-web"])]


def quix(p: Pipeline) -> list[Child]:
    s = p.settings
    names = s.broker, s.group, s.raw_topic, s.labelled_topic, s.flagged_topic
    command = [str(peers_python()), str(ROOT / "benchmarks/peers/quix.py"), *names]
    p.workers.append(p.enter_context(Child(command, p.folder / "quix.log")))
    return p.workers


def backlog(p: Pipeline, start: Start, posts: Posts) -> Cost:
    p.make_topics()
    processes = [psutil.Process(worker.process.pid) for worker in start(p)]
    while max(each.cpu_percent(3) for each in processes) > 15:
        pass  # Until each worker has loaded, and joined the group.
    p.send(posts[-_WARM_UP:])
    p.drain()
    # The backlog is laid while the workers are paused, so that they have the cores to themselves.
    for process in processes:
        process.send_signal(signal.SIGSTOP)
    p.send(posts)
    before, started = sum(sum(each.cpu_times()[:2]) for each in processes), time.monotonic()
    for process in processes:
        process.send_signal(signal.SIGCONT)
    eventually(lambda: p.written(p.settings.labelled_topic) >= _WARM_UP + len(posts), 900)
    wall, cpu = time.monotonic() - started, sum(sum(each.cpu_times()[:2]) for each in processes)
    memory = max(each.memory_info().rss for each in processes) / 1e6
    return Cost(len(posts), cpu - before, wall, (), memory)


def paced(p: Pipeline, posts: Posts, rate: float) -> list[float]:
    """Seconds from produce until each flag is read, with `rate` posts a second coming in."""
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
        while (now := time.monotonic()) < max(started + _PACED_SECONDS, heard + 1):
            due = int(min(now - started, _PACED_SECONDS) * rate) + 1 - sent
            for value in islice(again, due):
                sent += 1
                # The id, and so the verdict's key, is when the post was due.
                stamped = value.replace(b'"#"', b'"%.6f"' % (started + (sent - 1) / rate), 1)
                producer.produce(p.settings.raw_topic, stamped)
            records = consumer.consume(10_000, _TICK)
            heard = now if records else heard
            waits += [time.monotonic() - float(each.key()) for each in records]
    return waits


def run(sheet: Sheet) -> None:
    posts = mixed_posts()
    many = [post | {"id": str(n)} for n, post in enumerate(islice(cycle(posts), 300_000))]
    sheet.heading("Kafka to Kafka")
    with apache_kafka() as (kafka, folder):

        def measure(name: str, start: Start, given: Posts, *, pace: bool = False) -> Cost:
            with Pipeline(kafka.address, folder, partitions=6) as p:
                cost = backlog(p, start, given)
                if pace:
                    cost.waits = paced(p, posts, cost.rate / 2)
                    lone = paced(p, posts, 20)
                    sheet.target(
                        "a lone post's p50, ms",
                        sorted(lone)[len(lone) // 2] * 1000,
                        50,
                        at_most=True,
                    )
                for worker in p.workers:
                    worker.kill()
            return sheet.row(name, cost)

        constant = measure("postsieve, constant score", ours("benchmarks.speed.constant"), many)
        tutorial = measure(
            "tutorial Faust, constant score", plain_faust("benchmarks.peers.tutorial"), posts
        )
        default = measure("`default`", ours(), posts, pace=True)
        literal = measure(
            "the papers taken literally", plain_faust("benchmarks.peers.literal"), posts[:8000]
        )
        fast = measure("`fast`", ours(model="fast"), posts)
        peer = measure("Quix Streams with alt-profanity-check", quix, posts)
        one = measure("`default`, 300,000 posts", ours(), many)
        two = measure("`default`, 300,000 posts, two workers", ours(workers=2), many)
    slowest = sorted(default.waits)[int(len(default.waits) * 0.99)] * 1000
    sheet.target("worker with `default`, × the papers", literal.each / default.each, 20)
    sheet.target("worker with `fast`, × Quix Streams", peer.each / fast.each, 1.5)
    sheet.target("the stream's own cost, × tutorial Faust", tutorial.each / constant.each, 15)
    sheet.target("p99 to `posts.flagged` at half load, ms", slowest, 50, at_most=True)
    sheet.target("two workers, × one", two.rate / one.rate, 1.7)
