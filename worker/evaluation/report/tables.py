"""The tables that the text and the page share. The first row of each is its header."""

from collections.abc import Sequence

from worker.evaluation.harms import HarmResult
from worker.evaluation.quality import Evaluation, FlagRate, Judged, Result, by_language

TextTable = list[list[str]]


def summaries(evaluation: Evaluation) -> list[TextTable]:
    """Return the tables of sub-tasks, harms and flag rates, but for those that have no rows."""
    every = _quality(evaluation), _harms(evaluation.harms), _flag_rates(evaluation.flag_rates)
    return [table for table in every if len(table) > 1]


def note(evaluation: Evaluation) -> str:
    """Say what the summaries were measured on."""
    if evaluation.results:
        said = f"{len(evaluation.judged):,} labelled posts"
        if evaluation.unlabelled:
            said += f"; {evaluation.unlabelled:,} with no label are left out"
            said += ", but for their harms" if evaluation.harms else ""
        said += f". The policy is {evaluation.judged[0][1].policy}."
    else:
        said = "No post has a label of HOF or NOT. If the file has some, name their --label-column."
    if evaluation.missing_harms:
        said += f" The model does not give these harms: {', '.join(evaluation.missing_harms)}."
    return said


def confusion(result: Result) -> TextTable:
    """Return a row for each label: what its posts were called, then its precision and recall."""
    called = [f"called {name}" for name in result.confusion]
    return [[f"{result.lang}, task {result.task}", *called, "precision", "recall"]] + [
        [
            f"labelled {label}",
            *(f"{count:,}" for count in counts.values()),
            _figure(result.precision[label]),
            _figure(result.recall[label]),
        ]
        for label, counts in result.confusion.items()
    ]


def _quality(evaluation: Evaluation) -> TextTable:
    groups = by_language(evaluation.judged)
    measures = "macro-F1", "95% interval", "AUC", "calibration error"
    return [["lang", "task", "posts", "threshold", *measures]] + [
        [
            result.lang,
            result.task,
            f"{result.posts:,}",
            _thresholds(groups[result.lang]) if result.task == "A" else "-",
            _figure(result.macro_f1),
            " to ".join(map(_figure, result.interval)),
            _figure(result.auc),
            _figure(result.calibration_error),
        ]
        for result in evaluation.results
    ]


def _thresholds(judged: Sequence[Judged]) -> str:
    """Give the range of the thresholds that applied, which differ by language and category."""
    applied = {verdict.threshold for _, verdict in judged}
    return " to ".join(f"{each:g}" for each in sorted({min(applied), max(applied)}))


def _harms(results: Sequence[HarmResult]) -> TextTable:
    measures = "precision", "recall", "F1", "AUC", "average precision", "calibration error"
    return [["lang", "harm", "posts", "present", "threshold", *measures]] + [
        [
            each.lang,
            each.harm,
            f"{each.posts:,}",
            f"{each.present:,}",
            f"{each.threshold:g}",
            *map(_figure, (each.precision, each.recall, each.f1, each.auc)),
            *map(_figure, (each.average_precision, each.calibration_error)),
        ]
        for each in results
    ]


def _flag_rates(rates: Sequence[FlagRate]) -> TextTable:
    return [["lang", "posts", "flagged", "share"]] + [
        [rate.lang, f"{rate.posts:,}", f"{rate.flagged:,}", f"{rate.share:.1%}"] for rate in rates
    ]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
