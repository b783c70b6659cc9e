"""What the sections share: a clock, and the table of figures and targets."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import TypeVar

import numpy as np

Item = TypeVar("Item")


@dataclass
class Cost:
    """`waits` are the seconds that each call, or each post of a paced stream, took."""

    posts: int
    cpu: float
    wall: float
    waits: Sequence[float] = ()
    memory: float | None = None

    @property
    def each(self) -> float:
        return self.cpu / self.posts * 1e6

    @property
    def rate(self) -> float:
        return self.posts / self.wall


def timed(
    call: Callable[[Sequence[Item]], object],
    items: Sequence[Item],
    size: int,
    *,
    warm_up: bool = True,
) -> Cost:
    """Call on `items` in batches of `size`."""
    if warm_up:
        call(items[: min(size, 8)])
    waits, cpu = [], time.process_time()
    for n in range(0, len(items), size):
        started = time.perf_counter()
        call(items[n : n + size])
        waits.append(time.perf_counter() - started)
    return Cost(len(items), time.process_time() - cpu, sum(waits), waits)


@dataclass
class Sheet:
    targets: list[str] = field(default_factory=list)

    def heading(self, title: str) -> None:
        print(f"\n| {title} | CPU µs a post | posts a second | p50 / p99, ms | peak MB |")
        print("| --- " * 5 + "|")

    def row(self, name: str, cost: Cost) -> Cost:
        waits = np.percentile(cost.waits, [50, 99]) * 1000 if len(cost.waits) else ()
        cells = _figure(cost.each), _figure(cost.rate), " / ".join(map(_figure, waits))
        memory = f"{cost.memory:,.0f}" if cost.memory else ""
        print("|", " | ".join([name, *cells, memory]), "|", flush=True)
        return cost

    def target(self, name: str, value: float, goal: float, *, at_most: bool = False) -> None:
        met = value <= goal if at_most else value >= goal
        bound = f"{'at most' if at_most else 'at least'} {goal:g}"
        self.targets.append(f"| {name} | {value:,.4g} | {bound} | {'yes' if met else 'NO'} |")

    def print_targets(self) -> None:
        print("\n| target | measured | goal | met |", "| --- " * 4 + "|", *self.targets, sep="\n")


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value >= 20 else f"{value:.1f}"
