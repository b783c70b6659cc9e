"""The report for a terminal. It quotes no post."""

from collections.abc import Sequence

from worker.errors import printable
from worker.evaluation.quality import Evaluation
from worker.evaluation.report import tables
from worker.scorers.bundle import Bundle


def as_text(bundle: Bundle, evaluations: Sequence[Evaluation]) -> str:
    blocks = [printable(f"Model {bundle.id}")]
    for evaluation in evaluations:
        blocks.append(printable(f"{evaluation.file}: {tables.note(evaluation)}"))
        blocks += map(_aligned, tables.summaries(evaluation))
        blocks += [_aligned(tables.confusion(result)) for result in evaluation.results]
    return "\n\n".join(blocks)


def _aligned(table: tables.TextTable) -> str:
    first, *rest = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        printable("  ".join(["", name.ljust(first), *map(str.rjust, cells, rest)]))
        for name, *cells in table
    )
