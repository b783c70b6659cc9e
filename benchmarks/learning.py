"""Play four weeks of moderation on real streams, and write docs/learning.md's tables and plot.

Each week, the model of the week before scores new posts that declare no language. The sets' own
labels stand in for moderators, who decide the flags and a 5% audit and see nothing else.
`train --init` then adapts that model to those decisions. After a refusal, the old model stays.
"""

import json
import logging
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from unittest.mock import patch

import click
import numpy as np
from matplotlib.figure import Figure
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.pages import DOCS, write_table
from benchmarks.shipped.real import LANGUAGES, ordinary
from benchmarks.shipped.systems import (
    Answers,
    Row,
    decimal,
    is_hof,
    ours,
    rows_of,
    sample,
    texts_of,
)
from worker import Classifier
from worker.inputs import ReadOptions
from worker.scorers.quantised import QuantisedEncoder
from worker.settings import Settings
from worker.training.correction import adapt
from worker.training.recipe import read_recipe

WEEKS, POLICY = 4, "review.audit = 0.05"
_OTHERS = {
    "en": "research/hasoc2019/en-test",
    "de": "open/germeval2018/de-test",
    "hi": "research/hasoc2019/hi-test",
    "es": "open/jigsaw-multilingual/es-test",
    "fr": "suites/perspective-toxifrench/fr-test",
    "pt": "open/told-br/pt-test",
    "it": "open/jigsaw-multilingual/it-test",
    "tr": "open/offenseval2020-tr/tr-test",
}
_OF_EACH_OTHER = 700


@dataclass(frozen=True)
class Stream:
    """`posts` are shared among the weeks. No model learns from the `later` ones."""

    name: str
    lang: str
    posts: list[Row]
    later: list[Row]


def streams() -> Iterator[Stream]:
    # The other third of the chat's conversations helped to choose the method's settings.
    chat = [row for row in labelled("research/conda/en-train") if int(row["conversation"]) % 3]
    yield Stream("CONDA, game chat", "en", chat, labelled("research/conda/en-dev"))
    tweets = labelled("research/olid/en-train")
    later = tweets[10_000:] + labelled("research/olid/en-test")
    yield Stream("OLID, English tweets", "en", tweets[:10_000], later)
    comments, later = (labelled(f"research/germeval2021/de-{each}") for each in ("train", "test"))
    yield Stream("GermEval 2021, German comments", "de", comments, later)


def labelled(name: str) -> list[Row]:
    """Return a set's labelled rows, shuffled."""
    return sample([row for row in rows_of(name) if row["label"]], len(rows_of(name)))


def play(stream: Stream, start: Classifier, folder: Path) -> tuple[list[Classifier], int]:
    """Return the model after each week, from week 0, and the number of decisions."""
    models, decisions = [start], 0
    for week in range(WEEKS):
        rows = stream.posts[week::WEEKS]
        verdicts = models[-1].classify({"id": row["id"], "text": row["text"]} for row in rows)
        decided = [
            verdict.model_dump(mode="json") | {"decision": row["label"]}
            for verdict, row in zip(verdicts, rows, strict=True)
            if verdict.queues
        ]
        models.append(adapted(models[-1], decided, folder) or models[-1])
        decisions += len(decided)
    return models, decisions


def adapted(model: Classifier, rows: Sequence[Row], folder: Path) -> Classifier | None:
    """Do what `postsieve train --init` does. Returns None if it refuses."""
    file, out = folder / "decided.jsonl", Path(tempfile.mkdtemp(dir=folder))
    file.write_text("".join(json.dumps(row) + "\n" for row in rows))
    recipe = read_recipe("adapt")
    found = adapt(recipe, [file], model.bundle, options=ReadOptions(), settings=Settings.load())
    if found.refusal:
        print(f"Refused: {found.refusal}")
        return None
    found.write(out)
    return Classifier.load(out, policy=folder / "policy.toml")


def answers(model: Classifier, rows: Sequence[Row]) -> Answers:
    return ours("", model).answer(texts_of(rows))


def macro_f1(model: Classifier, rows: Sequence[Row]) -> float:
    return float(f1_score(is_hof(rows), answers(model, rows).flagged, average="macro"))


@cache
def by_language(model: Classifier) -> dict[str, tuple[float, float]]:
    """Return macro-F1 and the share of ordinary posts that are flagged."""
    return {
        lang: (
            macro_f1(model, labelled(_OTHERS[lang])[:_OF_EACH_OTHER]),
            answers(model, sample(ordinary(lang), _OF_EACH_OTHER)).flagged.mean(),
        )
        for lang in LANGUAGES
    }


def side_effects(old: Classifier, new: Classifier, own: str) -> list[str]:
    """Return the worst change in macro-F1 and in the ordinary flag rate, of the other languages."""
    before, after = by_language(old), by_language(new)
    f1, rate = np.array([np.subtract(after[n], before[n]) for n in LANGUAGES if n != own]).T
    flagged = f"{before[own][1]:.1%} → {after[own][1]:.1%}"
    return [flagged, f"{f1.min():+.3f}".replace("0.", "."), f"{100 * rate.max():+.1f} points"]


def harmful_files(stream: Stream, start: Classifier, folder: Path) -> Iterator[list[str]]:
    """Yield a row for each file that has no sample of ordinary posts, and says nothing of that."""
    pairs = list(zip(stream.posts, answers(start, stream.posts).flagged, strict=True))
    flags = [row for row, flagged in pairs if flagged][:1200]
    misses = [row for row, flagged in pairs if not flagged and row["label"] == "HOF"][:300]
    overturned = [row for row in flags if row["label"] == "NOT"] + misses

    def figures(model: Classifier) -> list[str]:
        found, truth = answers(model, stream.later), is_hof(stream.later)
        f1 = f1_score(truth, found.flagged, average="macro")
        return [decimal(roc_auc_score(truth, found.scores["score"])), decimal(f1)]

    files = {"1,200 flags and 300 reported misses": flags + misses, "only mistakes": overturned}
    for name, rows in files.items():
        if new := adapted(start, rows, folder):
            changes = map(" → ".join, zip(figures(start), figures(new), strict=True))
            yield [name, "writes a model", *changes, *side_effects(start, new, stream.lang)]
        else:
            yield [name, "refuses", *[""] * 5]


def plot(curves: dict[str, list[float]]) -> None:
    figure = Figure(figsize=(7, 3.6), layout="constrained")
    axes = figure.subplots()
    for name, curve in curves.items():
        (line,) = axes.plot(curve, marker="o")
        end = WEEKS, curve[-1]
        axes.annotate(name, end, (8, 0), textcoords="offset points", va="center", c=line.get_c())
    axes.set(xlabel="weeks of decisions", ylabel="macro-F1 on later posts", xticks=range(WEEKS + 1))
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(axis="y", alpha=0.3)
    figure.savefig(DOCS / "learning.png", dpi=130)


def remembering_encoder() -> object:
    """Return a `predict` that encodes each passage once. All the models here share one encoder."""
    predict, known = QuantisedEncoder.predict, {}

    def remembering(encoder: QuantisedEncoder, passages: Sequence[str]) -> np.ndarray:
        if new := list(set(passages) - known.keys()):
            known.update(zip(new, predict(encoder, new), strict=True))
        return np.array([known[passage] for passage in passages])

    return remembering


@click.command(help=__doc__)
@click.option("--model", default="default", help="The model of week 0.")
def main(model: str) -> None:
    logging.disable(logging.WARNING)
    with (
        tempfile.TemporaryDirectory() as scratch,
        patch.object(QuantisedEncoder, "predict", remembering_encoder()),
    ):
        folder, played = Path(scratch), list(streams())
        (folder / "policy.toml").write_text(POLICY)
        start = Classifier.load(model, policy=folder / "policy.toml")
        curves, rows = {}, []
        for stream in played:
            models, decisions = play(stream, start, folder)
            curve = curves[stream.name] = [macro_f1(each, stream.later) for each in models]
            counts = (f"{n:,}" for n in (len(stream.posts), decisions, len(stream.later)))
            gain = f"{decimal(curve[0])} → {decimal(curve[-1])}"
            rows.append([stream.name, *counts, gain, *side_effects(start, models[-1], stream.lang)])
            print(stream.name, *map(decimal, curve), flush=True)
        harmful = list(harmful_files(played[1], start, folder))
    effects = [
        "ordinary posts flagged",
        "other languages: worst change in macro-F1",
        "and in ordinary posts flagged",
    ]
    header = ["stream", "posts", "decisions", "later posts", "macro-F1", *effects]
    write_table("learning.md", "weeks", header, *rows)
    header = ["file", "`train`", "ROC AUC", "macro-F1", *effects]
    write_table("learning.md", "harmful", header, *harmful)
    plot(curves)


if __name__ == "__main__":
    main()
