"""HTTP at its capacity, then under ten times that beside a running stream. All on loopback."""

import asyncio
import json
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from itertools import cycle, islice
from pathlib import Path

import aiohttp
import numpy as np
import psutil

from benchmarks.rig import Posts, apache_kafka, ordinary_posts
from benchmarks.speed.cost import Cost
from benchmarks.speed.sheet import Sheet, figure, latency
from tests.support import Pipeline, served_at
from worker.local.processes import Child

_MOST_REQUESTS = 1_000_000
_STREAM_POSTS_A_TICK, _TICK_SECONDS = 200, 0.1


@dataclass
class Run:
    """`waits` has each request's seconds, by status; `memory` the server's MB, tick by tick."""

    posts_a_request: int
    seconds: float = 0
    cpu_seconds: float = 0
    waits: dict[int, list[float]] = field(default_factory=lambda: defaultdict(list))
    memory: list[float] = field(default_factory=list)

    @property
    def scored(self) -> int:
        return len(self.waits.get(200, [])) * self.posts_a_request

    @property
    def offered(self) -> int:
        return sum(map(len, self.waits.values())) * self.posts_a_request


def load(
    server: Child,
    posts: Posts,
    *,
    size: int,
    connections: int,
    seconds: float = 600,
    requests: int = _MOST_REQUESTS,
    rate: float = float("inf"),
) -> Run:
    """Send requests of `size` posts, at up to `rate` posts a second, until either bound is met."""
    url, process = served_at(server) + "/v1/classify", psutil.Process(server.process.pid)
    bodies = [
        json.dumps({"posts": posts[start : start + size]}, ensure_ascii=False).encode()
        for start in range(0, len(posts) - size + 1, size)
    ]
    run, turns = Run(size), enumerate(islice(cycle(bodies), requests))
    cpu, started = sum(process.cpu_times()[:2]), time.monotonic()

    async def connection(session: aiohttp.ClientSession) -> None:
        for turn, body in turns:
            if (due := max(turn * size / rate, time.monotonic() - started)) > seconds:
                return
            await asyncio.sleep(started + due - time.monotonic())
            sent = time.monotonic()
            async with session.post(url, data=body) as response:
                await response.read()
            run.waits[response.status].append(time.monotonic() - sent)

    async def everything() -> None:
        async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
            sending = asyncio.gather(*(connection(session) for _ in range(connections)))
            while not sending.done():
                await asyncio.wait([sending], timeout=_TICK_SECONDS)
                run.memory.append(process.memory_info().rss / 1e6)
            await sending

    asyncio.run(everything())
    run.seconds, run.cpu_seconds = time.monotonic() - started, sum(process.cpu_times()[:2]) - cpu
    return run


@contextmanager
def streaming(p: Pipeline, posts: Posts) -> Iterator[list[str]]:
    """Feed the raw topic some 2,000 posts a second meanwhile. Yield the ids sent so far."""
    sent: list[str] = []
    done, producer, again = threading.Event(), p.producer(), cycle(posts)

    def feed() -> None:
        while not done.wait(_TICK_SECONDS):
            ids = [str(n) for n in range(len(sent), len(sent) + _STREAM_POSTS_A_TICK)]
            p.send([next(again) | {"id": post_id} for post_id in ids], producer=producer)
            sent.extend(ids)

    feeder = threading.Thread(target=feed)
    feeder.start()
    try:
        yield sent
    finally:
        done.set()
        feeder.join()


def capacity(sheet: Sheet, folder: Path, posts: Posts) -> float:
    """Add a row for each kind of client of `postsieve serve`. Return the most posts a second."""
    figures = "CPU µs a post", "posts a second", "p50 / p99, ms", "peak MB"
    rows = sheet.table("http", "posts a request", "requests at once", *figures)
    best, command = 0.0, [sys.executable, "-m", "worker", "serve", "--port", "0"]
    with Child([*command, "--host", "127.0.0.1"], folder / "serve.log") as server:
        load(server, posts, size=100, connections=1, requests=5)
        for size, connections in (1, 1), (1, 64), (100, 8):
            run = load(server, posts, size=size, connections=connections, seconds=sheet.seconds(3))
            cost = Cost(run.scored, run.cpu_seconds, run.seconds)
            cells = figure(cost.each), figure(cost.rate), latency(run.waits[200])
            rows.append([str(size), str(connections), *cells, figure(max(run.memory))])
            best = max(best, cost.rate)
    return best


def overload(sheet: Sheet, p: Pipeline, posts: Posts, most: float) -> None:
    """Add what a worker does when its HTTP port is offered ten times `most` posts a second."""
    worker, seconds = p.make_topics().start(), sheet.seconds(15)
    served_at(worker, ready=True)
    with streaming(p, posts) as sent:
        run = load(worker, posts, size=500, connections=256, seconds=seconds, rate=10 * most)
        behind = max(len(sent) - p.written(p.settings.labelled_topic), 0)
    p.drain()
    lost = set(sent) - {verdict["id"] for verdict in p.verdicts()}
    peaks = [max(part) for part in np.array_split(run.memory, min(4, len(run.memory)))]
    offered = run.offered / seconds
    rows = sheet.table("overload", f"under overload for {seconds:g} s", "measured")
    rows += [
        ["posts offered a second", f"{offered:,.0f}, or {offered / most:.1f} times the capacity"],
        ["posts scored a second", f"{run.scored / run.seconds:,.0f}"],
        *(
            [f"answers with status {status}", f"{len(waits):,}, in {latency(waits)} ms (p50 / p99)"]
            for status, waits in sorted(run.waits.items())
        ),
        ["peak MB in each quarter of the run", ", ".join(map(figure, peaks))],
        ["posts on Kafka", f"{len(sent):,} sent, {behind:,} behind at the end, {len(lost):,} lost"],
    ]


def run(sheet: Sheet) -> None:
    posts = ordinary_posts()
    with apache_kafka() as (kafka, folder):
        most = capacity(sheet, folder, posts)
        with Pipeline(kafka.address, folder) as p:
            overload(sheet, p, posts, most)
