"""The report as HTML. It quotes posts, so everything but the plots is escaped."""

from collections.abc import Sequence
from pathlib import Path

import jinja2

from worker.classifier import Classifier
from worker.evaluation.files import Evaluation
from worker.evaluation.report import examples, plots, tables


def as_html(classifier: Classifier, evaluations: Sequence[Evaluation]) -> str:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(Path(__file__).parent),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html").render(
        classifier=classifier,
        evaluations=evaluations,
        tables=tables,
        plots=plots,
        examples=examples,
    )
