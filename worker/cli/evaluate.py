"""`postsieve evaluate`: measure a model on labelled posts."""

from collections.abc import Sequence
from pathlib import Path

import click

from worker.cli.files import (
    check_writable,
    model_option,
    per_day_option,
    policy_option,
    reads_files,
    writing,
)
from worker.errors import needs_extra
from worker.inputs import ReadOptions
from worker.settings import Settings

_FILE = click.Path(path_type=Path)


@click.command()
@click.argument("files", nargs=-1, required=True, type=_FILE, metavar="FILE...")
@model_option
@policy_option
@per_day_option
@click.option("--json", "as_json", is_flag=True, help="Print one JSON object.")
@click.option("--report", type=_FILE, help="Also write an HTML page of plots and worst errors.")
@reads_files(labels=True)
def evaluate(
    files: Sequence[Path],
    model: str | None,
    policy: Path | None,
    per_day: int | None,
    as_json: bool,
    report: Path | None,
    settings: Settings,
    options: ReadOptions,
) -> None:
    """Measure a model on labelled files, by file, language, sub-task and harm.

    Reviewed verdicts are weighted by how they were sampled. For a file with no labels, count
    the posts that it flags.
    """
    from worker.classifier import Classifier

    with needs_extra("evaluation", "train"):
        from worker.evaluation.files import evaluate_file
        from worker.evaluation.report import as_html, as_text
        from worker.evaluation.report import as_json as report_as_json

    if report:
        check_writable(report, files, "--report")
    classifier = Classifier.load(model, policy=policy, settings=settings)
    evaluations = [evaluate_file(classifier, file, options, per_day) for file in files]
    if as_json:
        click.echo(report_as_json(classifier, evaluations))
    else:
        click.echo(as_text(classifier, evaluations))
    if report:
        page = as_html(classifier, evaluations)
        with writing(report, "--report"):
            report.write_text(page, "utf-8", errors="replace")
