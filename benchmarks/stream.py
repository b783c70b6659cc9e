"""The worker beside the papers taken literally, Kafka to Kafka, on the same distinct posts."""

import json
import signal
import statistics
import time
from contextlib import closing

import psutil
from confluent_kafka import OFFSET_BEGINNING, Consumer, TopicPartition

from benchmarks.rig import apache_kafka, real_posts
from tests.support import Pipeline, eventually

POSTS, WARM_UP, LONE_POSTS = 40_000, 200, 50
SYSTEMS = {
    "papers taken literally": ("benchmarks.baseline", ["-l", "warn", "--without-web"]),
    "postsieve": ("worker", []),
}


def measure(p: Pipeline, app: str, options: list[str]) -> tuple[float, float, float, float]:
    """CPU µs a post, posts a second, MB of memory, and a lone post's median latency in ms."""
    posts, labelled = real_posts(), p.settings.labelled_topic
    p.make_topics().send(posts[:WARM_UP])
    worker = p.start(app=app, options=options)
    p.drain()
    process = psutil.Process(worker.process.pid)
    # The backlog is laid while the worker is paused, so that it has a core to itself.
    process.send_signal(signal.SIGSTOP)
    p.send(posts[WARM_UP : WARM_UP + POSTS])
    cpu, started = sum(process.cpu_times()[:2]), time.monotonic()
    process.send_signal(signal.SIGCONT)
    eventually(lambda: p.written(labelled) >= WARM_UP + POSTS, 900)
    cpu, seconds = sum(process.cpu_times()[:2]) - cpu, time.monotonic() - started
    memory, latency = process.memory_info().rss / 1e6, lone_latency(p, posts[-LONE_POSTS:])
    worker.kill()
    return cpu / POSTS * 1e6, POSTS / seconds, memory, latency


def lone_latency(p: Pipeline, posts: list[dict[str, str]]) -> float:
    topic, producer = p.settings.labelled_topic, p.producer(**{"linger.ms": 0})
    options = {"bootstrap.servers": p.settings.broker, "group.id": "timer"}
    with closing(Consumer(options)) as consumer:
        partitions = [
            TopicPartition(topic, n, OFFSET_BEGINNING) for n in range(p.settings.partitions)
        ]
        for partition in partitions:
            partition.offset = consumer.get_watermark_offsets(partition)[1]
        consumer.assign(partitions)
        waits = []
        for post in posts:
            started = time.monotonic()
            producer.produce(p.settings.raw_topic, json.dumps(post))
            if consumer.poll(30) is None:
                raise SystemExit("a lone post got no verdict")
            waits.append(time.monotonic() - started)
    return statistics.median(waits) * 1000


def main() -> None:
    costs = []
    print("| system | CPU µs a post | posts a second | memory, MB | a lone post, ms |")
    print("| --- | --- | --- | --- | --- |")
    with apache_kafka() as (kafka, folder):
        for name, (app, options) in SYSTEMS.items():
            with Pipeline(kafka.address, folder, partitions=6) as p:
                figures = measure(p, app, options)
            costs.append(figures[0])
            print(f"| {name} |", *(f"{figure:,.0f} |" for figure in figures), flush=True)
    print(f"\npostsieve spends 1/{costs[0] / costs[1]:.1f} of the CPU time a post.")


if __name__ == "__main__":
    main()
