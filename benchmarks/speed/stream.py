"""Kafka to Kafka: our workers and the peers' in turn, and the sizing that follows from ours."""

from math import ceil

from benchmarks.rig import apache_kafka, mixed_posts, ordinary_posts
from benchmarks.speed.cost import Cost
from benchmarks.speed.sheet import Sheet, figure, latency
from benchmarks.speed.workers import Start, backlog, ours, paced, plain_faust, quix, two_of_ours
from tests.support import Pipeline

Costs = dict[str, dict[str, Cost]]  # by worker, and then by kind of posts

DEFAULT, FAST, TWO = "`default`", "`fast`", "`default`, two workers"
CONSTANT, TUTORIAL = "postsieve, constant score", "tutorial Faust, constant score"
LITERAL, QUIX = "the papers taken literally", "Quix Streams with alt-profanity-check"

# Each backlog is a few seconds' work. LITERAL waits for batches of 32, so it gets whole ones.
_WORKERS: dict[str, tuple[Start, dict[str, int]]] = {
    CONSTANT: (ours("fast", "benchmarks.speed.constant"), {"ordinary": 200_000}),
    TUTORIAL: (plain_faust("benchmarks.peers.tutorial"), {"ordinary": 15_000}),
    DEFAULT: (ours("default"), {"ordinary": 30_000, "mixed": 6000}),
    TWO: (two_of_ours("default"), {"ordinary": 40_000}),
    FAST: (ours("fast"), {"ordinary": 80_000, "mixed": 50_000}),
    LITERAL: (plain_faust("benchmarks.peers.literal"), {"ordinary": 1024, "mixed": 1024}),
    QUIX: (quix, {"ordinary": 60_000, "mixed": 60_000}),
}
_PAIRS = (DEFAULT, LITERAL), (FAST, LITERAL), (FAST, QUIX), (CONSTANT, TUTORIAL)
_WARM_UP_POSTS, _PACED_SECONDS, _QUIET_RATE = 320, 6, 20
_SIZED_RATES = 1000, 10_000, 100_000


def run(sheet: Sheet) -> None:
    costs = measure(sheet)
    for own, peer in _PAIRS:
        for kind, cost in costs[own].items():
            sheet.ratio(f"{own}, on Kafka", peer, kind, costs[peer][kind].each / cost.each)
    gain = costs[TWO]["ordinary"].rate / costs[DEFAULT]["ordinary"].rate
    sheet.ratio(TWO, "one, in wall time", "ordinary", gain)
    sizing(sheet, {name: costs[name] for name in (DEFAULT, FAST)})


def measure(sheet: Sheet) -> Costs:
    streams = {"ordinary": ordinary_posts(), "mixed": mixed_posts()}
    table, costs = sheet.costs("stream", "worker", "posts"), {name: {} for name in _WORKERS}
    waits = sheet.table("latency", "model", "posts", "posts a second", "flags", "p50 / p99, ms")
    with apache_kafka() as (kafka, folder):
        for name, (start, counts) in _WORKERS.items():
            with Pipeline(kafka.address, folder, partitions=6) as p:
                start(p.make_topics())
                p.send(streams["mixed"][-_WARM_UP_POSTS:])
                p.drain()
                for kind, count in counts.items():
                    cost = backlog(p, sheet.sample(streams[kind], count))
                    costs[name][kind] = table.add(cost, name, kind)
                if name in (DEFAULT, FAST):
                    halves = [(kind, cost.rate / 2) for kind, cost in costs[name].items()]
                    for kind, rate in *halves, ("mixed", _QUIET_RATE):
                        found = paced(p, streams[kind], rate, sheet.seconds(_PACED_SECONDS))
                        waits.append([name, kind, figure(rate), f"{len(found):,}", latency(found)])
    return costs


def sizing(sheet: Sheet, costs: Costs) -> None:
    """Add the cores and partitions for each rate, if a worker runs at half of its full load."""
    rows = sheet.table("sizing", "model", "posts", *(f"{n:,} posts a second" for n in _SIZED_RATES))
    for name, by_kind in costs.items():
        for kind, cost in by_kind.items():
            # A worker that was timed on two cores may have used a little more than one.
            full_load = min(cost.rate, 1e6 / cost.each)
            cores = [ceil(rate / (full_load / 2)) for rate in _SIZED_RATES]
            rows.append([name, kind, *(f"{n:,} / {2 * n:,}" for n in cores)])
