"""The tables that the text and the page share. The first row of each is its header."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from worker.evaluation import wording
from worker.evaluation.figures import Figures
from worker.evaluation.files import Evaluation
from worker.evaluation.intervals import Estimate
from worker.evaluation.quality import Judged, Result, by_language

TextTable = list[list[str]]

_FEW_FINDS = 10


def note(evaluation: Evaluation) -> str:
    """Say what the figures were measured on."""
    if evaluation.judged:
        said = f"{len(evaluation.judged):,} labelled posts"
        if evaluation.unlabelled and evaluation.sample.from_queues:
            said += f", and {evaluation.unlabelled:,} with no decision"
        elif evaluation.unlabelled:
            said += f"; {evaluation.unlabelled:,} with no label are left out"
            said += ", but for their harms" if evaluation.harms else ""
        said += "."
    else:
        said = "No post has a label of HOF or NOT. If the file has some, name their --label-column."
    if evaluation.missing_harms:
        said += f" The model does not give these harms: {', '.join(evaluation.missing_harms)}."
    return said


def caveats(evaluation: Evaluation) -> Iterator[str]:
    """Yield what a reader must know before trusting the figures."""
    yield from wording.caveats(evaluation.sample)
    reported = [
        each.verdict.flagged
        for each in evaluation.judged
        if each.example.label == "HOF" and each.example.sampling and each.example.sampling.reported
    ]
    if reported:
        caught = f"{sum(reported):,} of {len(reported):,}"
        yield f"The model flags {caught} abusive posts that users reported."
    sample = evaluation.sample
    found = sum(sample.positive[row] for row in sample.audited)
    if sample.audited and found < _FEW_FINDS:
        yield (
            f"Only {found} of the {len(sample.audited):,} audited posts are abusive, so go by the "
            "intervals of recall and misses. A larger review.audit narrows them."
        )
    unaudited = [each.lang for each in evaluation.figures if not each.missed_share]
    if unaudited and sample.has_audit:
        yield f"Recall cannot be known in {', '.join(unaudited)}, where no audited post is decided."


def headlines(figures: Figures) -> list[tuple[str, str, str]]:
    """Return the name, value and meaning of each of the four main figures."""
    precision, recall, flagged, missed = _cells(figures, unknown="unknown")
    daily = figures.flagged_per_day is not None
    return [
        ("Missed", missed, "abusive posts a day" if daily else "of posts are abusive, yet pass"),
        ("Recall", recall, "of abusive posts are flagged"),
        ("Precision", precision, "of flags are right"),
        ("Flagged", flagged, "posts a day" if daily else "of posts"),
    ]


def languages(evaluation: Evaluation) -> TextTable:
    return [["lang", "labels", *_headings(evaluation)]] + [
        [each.lang, f"{each.posts:,}", *_cells(each)] for each in evaluation.figures
    ]


def thresholds(evaluation: Evaluation) -> dict[str, TextTable]:
    """Return a table for each language, with the one for all languages first."""
    return {
        lang: [["threshold", *_headings(evaluation)]]
        + [
            [
                f"{row.threshold:g}" + (f" (for {row.reaches:.0%})" if row.reaches else ""),
                *_cells(row),
            ]
            for row in rows
        ]
        for lang, rows in groupby(evaluation.thresholds, lambda row: row.lang)
    }


def split(cell: str) -> tuple[str, str]:
    """Split a cell into its figure, and the remark in brackets that may follow, made narrow."""
    figure, _, remark = cell.partition(" (")
    return figure, remark.removesuffix(")").replace(" to ", "–")


def _headings(evaluation: Evaluation) -> list[str]:
    unit = " a day" if evaluation.figures[0].flagged_per_day else ", of posts"
    return ["precision", "recall", f"flagged{unit}", f"missed{unit}"]


def _cells(figures: Figures, unknown: str = "-") -> list[str]:
    def volume(share: Estimate | None, daily: Estimate | None) -> str:
        if daily:
            return wording.ranged(daily)
        return wording.percent(share, ".1f" if share.high >= 0.05 else ".2f") if share else unknown

    return [
        *(
            wording.percent(each) if each else unknown
            for each in (figures.precision, figures.recall)
        ),
        volume(figures.flagged_share, figures.flagged_per_day),
        volume(figures.missed_share, figures.missed_per_day),
    ]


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


def tasks(evaluation: Evaluation) -> TextTable:
    groups = by_language(evaluation.weighed, lambda each: each.lang)
    measures = "macro-F1", "95% interval", "AUC", "calibration error"
    return [["lang", "task", "posts", "threshold", *measures]] + [
        [
            result.lang,
            result.task,
            f"{result.posts:,}",
            _applied(groups[result.lang]) if result.task == "A" else "-",
            _figure(result.macro_f1),
            " to ".join(map(_figure, result.interval)),
            _figure(result.auc),
            _figure(result.calibration_error),
        ]
        for result in evaluation.results
    ]


def _applied(judged: Sequence[Judged]) -> str:
    """Give the range of the thresholds that applied, which differ by language and category."""
    applied = {each.verdict.threshold for each in judged}
    return " to ".join(f"{each:g}" for each in sorted({min(applied), max(applied)}))


def harms(evaluation: Evaluation) -> TextTable:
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
        for each in evaluation.harms
    ]


def flag_rates(evaluation: Evaluation) -> TextTable:
    return [["lang", "posts", "flagged", "share"]] + [
        [rate.lang, f"{rate.posts:,}", f"{rate.flagged:,}", f"{rate.share:.1%}"]
        for rate in evaluation.flag_rates
    ]


def _figure(value: float | None) -> str:
    return "-" if value is None else f"{value:.3f}"
