"""The report's plots, as SVG to put inside a page. Their text takes the page's colour."""

import io
from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import matplotlib
import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter
from sklearn.metrics import precision_recall_curve

from worker.evaluation.figures import ThresholdFigures
from worker.evaluation.metrics import reliability
from worker.evaluation.quality import Judged, by_language, columns

T = TypeVar("T")

_LIMITS = (-0.02, 1.02)
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])
_INK = "#010203"  # Stands for the page's text colour, which matplotlib cannot name.
_STYLE: dict[Any, Any] = {
    **dict.fromkeys(["text.color", "axes.labelcolor", "axes.edgecolor", "grid.color"], _INK),
    **dict.fromkeys(["xtick.color", "ytick.color"], _INK),
    **dict.fromkeys(["axes.spines.top", "axes.spines.right", "legend.frameon"], False),
    "axes.grid": True,
    "grid.alpha": 0.15,
    # Text stays text, and a fixed salt makes the same figure give the same bytes.
    "svg.fonttype": "none",
    "svg.hashsalt": "postsieve",
}


def _as_svg(draw: Callable[[Axes, T], None]) -> Callable[[T], str]:
    """Give `draw` axes from 0 to 1, narrow enough for a phone, and return what it draws."""

    def plot(data: T) -> str:
        document = io.StringIO()
        with matplotlib.rc_context(_STYLE):
            figure = Figure(figsize=(4.4, 3.8), layout="constrained")
            axes = figure.subplots()
            axes.set(xlim=_LIMITS, ylim=_LIMITS)
            axes.yaxis.set_major_formatter(PercentFormatter(1))
            draw(axes, data)
            if axes.get_legend_handles_labels()[0]:
                figure.legend(loc="outside lower center", ncols=4, handlelength=1.2)
            figure.savefig(document, format="svg", metadata=_NO_METADATA, transparent=True)
        _prologue, start, rest = document.getvalue().partition("<svg")
        return start + rest.replace(_INK, "currentColor")

    return plot


@_as_svg
def by_threshold(axes: Axes, rows: Sequence[ThresholdFigures]) -> None:
    axes.set(title="Precision and recall by threshold", xlabel="threshold")
    for number, name in enumerate(["precision", "recall"]):
        if points := [(row.threshold, *figure) for row in rows if (figure := getattr(row, name))]:
            thresholds, estimate, low, high = np.transpose(points)
            axes.plot(thresholds, estimate, color=f"C{number}", marker=".", label=name)
            axes.fill_between(thresholds, low, high, color=f"C{number}", alpha=0.25, linewidth=0)


@_as_svg
def precision_and_recall(axes: Axes, judged: Sequence[Judged]) -> None:
    axes.set(title="Precision and recall of HOF", xlabel="recall", ylabel="precision")
    axes.xaxis.set_major_formatter(PercentFormatter(1))
    for number, (lang, group) in enumerate(by_language(judged, lambda each: each.lang).items()):
        hof, scores, weights = columns(group)
        flagged = np.array([each.verdict.flagged for each in group])
        if hof.any():
            precision, recall, _ = precision_recall_curve(hof, scores, sample_weight=weights)
            axes.plot(recall, precision, color=f"C{number}", drawstyle="steps-post", label=lang)
        if hof.any() and flagged.any():
            hits = weights @ (hof & flagged)
            axes.plot(hits / (weights @ hof), hits / (weights @ flagged), "o", color=f"C{number}")


@_as_svg
def calibration(axes: Axes, judged: Sequence[Judged]) -> None:
    axes.set(title="Calibration", xlabel="mean score", ylabel="share labelled HOF")
    axes.plot([0, 1], [0, 1], color=_INK, linestyle=":", linewidth=1)
    for number, (lang, group) in enumerate(by_language(judged, lambda each: each.lang).items()):
        hof, scores, weights = columns(group)
        predicted, observed, _ = reliability(scores, hof, weights)
        axes.plot(predicted, observed, color=f"C{number}", marker=".", label=lang)
