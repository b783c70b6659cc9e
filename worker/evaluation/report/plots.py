"""Sub-task A's precision-recall and calibration curves, as SVG to put inside a page."""

import io
from collections.abc import Sequence

import matplotlib
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import precision_recall_curve

from worker.evaluation.metrics import reliability
from worker.evaluation.quality import Judged, by_language

_LIMITS = (-0.02, 1.02)
_NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def curves(judged: Sequence[Judged]) -> str:
    """One line a language in each plot. A dot marks where the threshold puts the model."""
    figure = Figure(figsize=(9.5, 4), layout="constrained")
    ranking, calibration = figure.subplots(1, 2)
    ranking.set(title="Precision and recall of HOF", xlabel="recall", ylabel="precision")
    calibration.set(title="Calibration", xlabel="mean score", ylabel="share labelled HOF")
    calibration.plot([0, 1], [0, 1], color="grey", linestyle=":")
    for number, (lang, group) in enumerate(by_language(judged).items()):
        colour = f"C{number}"
        scores = np.array([verdict.score for _, verdict in group])
        flagged = np.array([verdict.flagged for _, verdict in group])
        hof = np.array([example.label == "HOF" for example, _ in group])
        predicted, observed, _ = reliability(scores, hof)
        calibration.plot(predicted, observed, color=colour, marker=".", label=lang)
        if hof.any():
            precision, recall, _ = precision_recall_curve(hof, scores)
            ranking.plot(recall, precision, color=colour, drawstyle="steps-post")
        if hof.any() and flagged.any():
            ranking.plot(flagged[hof].mean(), hof[flagged].mean(), color=colour, marker="o")
    for axes in ranking, calibration:
        axes.set(xlim=_LIMITS, ylim=_LIMITS)
        axes.grid(alpha=0.3)
    figure.legend(loc="outside right upper", frameon=False)
    return _svg(figure)


def _svg(figure: Figure) -> str:
    """Text is kept as text, and a fixed salt makes the same figure give the same bytes."""
    document = io.StringIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "postsieve"}):
        figure.savefig(document, format="svg", metadata=_NO_METADATA)
    _prologue, start, rest = document.getvalue().partition("<svg")
    return start + rest
