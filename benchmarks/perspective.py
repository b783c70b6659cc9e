"""Write the table in docs/http.md that turns a Perspective threshold into one of MODEL's."""

import json

import click
import numpy as np
from numpy.typing import NDArray
from scipy.stats import spearmanr

from benchmarks.pages import write_table
from benchmarks.rig import data_folder
from worker import Classifier
from worker.web.perspective.attributes import HARMS, TOXICITY, find_attribute

SUITE = "suites/perspective-rtp/en-test.jsonl"
THRESHOLDS = 0.5, 0.7, 0.8, 0.9
_FEWEST_FLAGS = 20

Scores = NDArray[np.float64]


def equivalent(threshold: float, theirs: Scores, ours: Scores) -> str:
    """Return our threshold that flags as many texts, and the share of their flags that it keeps."""
    flagged = theirs >= threshold
    if flagged.sum() < _FEWEST_FLAGS:
        return "too few"
    cut = np.sort(ours)[-flagged.sum()]
    return f"{cut:.3f} ({(ours[flagged] >= cut).mean():.0%})"


@click.command(help=__doc__)
@click.argument("model", default="default")
def main(model: str) -> None:
    rows = [json.loads(line) for line in (data_folder() / SUITE).read_bytes().splitlines()]
    classifier = Classifier.load(model)
    verdicts = classifier.classify({"text": row["text"], "lang": "en"} for row in rows)
    table, manifest = [], classifier.bundle.manifest
    for name in TOXICITY, *HARMS:
        if attribute := find_attribute(name, manifest.harms, manifest.categories):
            theirs = np.array([row["perspective"][name] for row in rows])
            ours = np.array([attribute(verdict) for verdict in verdicts])
            cells = (equivalent(threshold, theirs, ours) for threshold in THRESHOLDS)
            table.append([f"`{name}`", *cells, f"{spearmanr(theirs, ours).statistic:.2f}"])
    header = f"attribute, under `{model}`", *(f"for {t}" for t in THRESHOLDS), "rank correlation"
    write_table("http.md", "thresholds", header, *table)


if __name__ == "__main__":
    main()
