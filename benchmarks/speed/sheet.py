"""A section's results, which are collected as it runs and then written into docs/speed.md."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from benchmarks.pages import DOCS, read_rows, write_table
from benchmarks.rig import Posts, repeated
from benchmarks.speed.cost import Cost

PAGE = DOCS / "speed.md"
SECTIONS = "library", "stream", "http", "command", "stages", "embeddings", "gpu"

_COST_COLUMNS = "how many", "CPU µs a post", "posts a second", "peak MB"


@dataclass
class CostTable:
    """A table with a row for each run: its labels, and then what it cost."""

    rows: list[Sequence[str]]

    def add(self, cost: Cost, *labels: str) -> Cost:
        memory = figure(cost.memory) if cost.memory else ""
        self.rows.append([*labels, f"{cost.posts:,}", figure(cost.each), figure(cost.rate), memory])
        print(*labels, f"{figure(cost.each)} µs a post", sep=", ", flush=True)
        return cost


@dataclass
class Sheet:
    """A `trial` shrinks every run. `tables` are rows, header first, by their marker."""

    section: str
    trial: bool = False
    tables: dict[str, list[Sequence[str]]] = field(default_factory=dict)
    ratios: list[Sequence[str]] = field(default_factory=list)

    def sample(self, posts: Posts, count: int) -> Posts:
        """Return `count` of these posts, or fewer in a trial."""
        return repeated(posts, min(count // 10, 1500) if self.trial else count)

    def seconds(self, usual: float) -> float:
        return 0.5 if self.trial else usual

    def table(self, name: str, *header: str) -> list[Sequence[str]]:
        """Begin the table for the marker `name`, and return the list to append its rows to."""
        self.tables[name] = [header]
        return self.tables[name]

    def costs(self, name: str, *labels: str) -> CostTable:
        return CostTable(self.table(name, *labels, *_COST_COLUMNS))

    def ratio(self, ours: str, other: str, posts: str, times: float) -> None:
        """Add to the page's summary that `ours` is `times` as fast as `other`."""
        self.ratios.append([ours, other, posts, f"{figure(times)}×", self.section])

    def write(self, page: Path) -> None:
        """Write the tables, without their empty columns. Other sections keep their ratios."""
        for name, rows in self.tables.items():
            columns = [column for column in zip(*rows, strict=True) if any(column[1:])]
            write_table(page, name, *zip(*columns, strict=True))
        if self.ratios:
            kept = [row for row in read_rows(page, "ratios") if row[-1] != self.section]
            rows = sorted([*kept, *self.ratios], key=lambda row: SECTIONS.index(row[-1]))
            header = "postsieve", "compared with", "posts", "times as fast", "section"
            write_table(page, "ratios", header, *rows)


def figure(value: float) -> str:
    return f"{value:,.{0 if value >= 20 else 1 if value >= 1 else 2}f}"


def latency(waits: Sequence[float]) -> str:
    """Format the median and the 99th percentile of these seconds, in milliseconds."""
    return " / ".join(map(figure, np.percentile(waits, [50, 99]) * 1000)) if len(waits) else ""
