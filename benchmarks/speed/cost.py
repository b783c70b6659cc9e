"""What a run cost, and how to time one in this process."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeVar

Item = TypeVar("Item")


@dataclass
class Cost:
    """`cpu` and `wall` are seconds in all, `waits` are each call's seconds, and `memory` is MB."""

    posts: int
    cpu: float
    wall: float
    waits: Sequence[float] = ()
    memory: float | None = None

    @property
    def each(self) -> float:
        """Microseconds of CPU time for each post."""
        return self.cpu / self.posts * 1e6

    @property
    def rate(self) -> float:
        """Posts a second."""
        return self.posts / self.wall


def timed(
    call: Callable[[Sequence[Item]], object],
    items: Sequence[Item],
    size: int = 1000,
    *,
    warm_up: bool = True,
) -> Cost:
    """Time `call` on `items`, in batches of `size`."""
    if warm_up:
        call(items[: min(size, 8)])
    waits, cpu = [], time.process_time()
    for n in range(0, len(items), size):
        started = time.perf_counter()
        call(items[n : n + size])
        waits.append(time.perf_counter() - started)
    return Cost(len(items), time.process_time() - cpu, sum(waits), waits)
