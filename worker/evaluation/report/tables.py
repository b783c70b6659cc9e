"""The tables that the text and the page share. The first row of each is its header."""

from collections.abc import Sequence

from worker.evaluation.quality import Evaluation, FlagRate, Judged, Result, by_language

Table = list[list[str]]


def summary(evaluation: Evaluation) -> Table:
    if evaluation.results:
        return _quality(evaluation)
    return _flag_rates(evaluation.flag_rates)


def note(evaluation: Evaluation) -> str:
    """What the summary was measured on."""
    if not evaluation.results:
        return "No post has a label. If the file has some, name their --label-column."
    counted = f"{len(evaluation.judged):,} labelled posts"
    if evaluation.unlabelled:
        counted += f"; {evaluation.unlabelled:,} with no label are left out"
    _, verdict = evaluation.judged[0]
    return f"{counted}. The policy is {verdict.policy}."


def confusion(result: Result) -> Table:
    """A row for each label: what its posts were called, then its precision and recall."""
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


def _quality(evaluation: Evaluation) -> Table:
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
    """Those that applied, which may differ by language and category."""
    applied = {verdict.threshold for _, verdict in judged}
    return " to ".join(f"{each:g}" for each in sorted({min(applied), max(applied)}))


def _flag_rates(rates: Sequence[FlagRate]) -> Table:
    return [["lang", "posts", "flagged", "share"]] + [
        [rate.lang, f"{rate.posts:,}", f"{rate.flagged:,}", f"{rate.share:.1%}"] for rate in rates
    ]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
