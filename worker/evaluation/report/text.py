"""The report for a terminal. It quotes no post."""

import textwrap
from collections.abc import Iterator, Sequence

from worker.classifier import Classifier
from worker.errors import printable
from worker.evaluation.files import Evaluation
from worker.evaluation.report import tables


def as_text(classifier: Classifier, evaluations: Sequence[Evaluation]) -> str:
    heading = f"The model is {classifier.bundle.id}. The policy is {classifier.policy.id}."
    blocks = (block for evaluation in evaluations for block in _blocks(evaluation))
    return "\n\n".join([printable(heading), *blocks])


def _blocks(evaluation: Evaluation) -> Iterator[str]:
    yield printable(f"{evaluation.file}: {tables.note(evaluation)}")
    if said := [textwrap.fill(printable(each), 100) for each in tables.caveats(evaluation)]:
        yield "\n".join(said)
    every = [tables.tasks(evaluation), tables.harms(evaluation), tables.flag_rates(evaluation)]
    if evaluation.figures:
        overall = tables.thresholds(evaluation).get(evaluation.figures[0].lang, [])
        every[:0] = tables.languages(evaluation), overall
    every += map(tables.confusion, evaluation.results)
    yield from (_aligned(table) for table in every if len(table) > 1)


def _aligned(table: tables.TextTable) -> str:
    first, *rest = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        printable("  ".join(["", name.ljust(first), *map(str.rjust, cells, rest)]))
        for name, *cells in table
    )
