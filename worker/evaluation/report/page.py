"""The report as HTML. It quotes posts, so everything but the plots is escaped."""

import heapq
from collections.abc import Sequence
from pathlib import Path

import jinja2

from worker.evaluation.quality import Evaluation, Judged
from worker.evaluation.report import plots, tables
from worker.records import Label, Verdict
from worker.scorers.bundle import Bundle

_ERRORS_SHOWN = 20


def as_html(bundle: Bundle, evaluations: Sequence[Evaluation]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        bundle=bundle, evaluations=evaluations, tables=tables, plots=plots, worst=_worst_errors
    )


def _worst_errors(judged: Sequence[Judged], label: Label) -> list[Verdict]:
    """The wrong verdicts on posts with this label, the most confident first."""
    wrong = (verdict for example, verdict in judged if example.label == label != verdict.label)
    return heapq.nlargest(_ERRORS_SHOWN, wrong, key=lambda each: abs(each.score - each.threshold))
