"""Print the shipped models' table. No language is declared. With no SYSTEM, all are run."""

import json
from collections.abc import Callable, Iterator
from functools import cache
from typing import Any

import click
import numpy as np
import torch
from numpy.typing import NDArray
from sklearn.metrics import f1_score

from benchmarks.peers import alt_profanity_check
from benchmarks.peers.networks import Detoxify
from benchmarks.rig import data_folder
from benchmarks.shipped.disguises import DISGUISES, disguised
from benchmarks.shipped.evidence import falls
from worker import Classifier, metrics
from worker.evaluation.metrics import calibration_error

Row = dict[str, Any]
Flag = Callable[[list[str]], NDArray[np.bool_]]

OURS, PEERS = ("default", "fast", "accurate"), ("Detoxify", "alt-profanity-check")
TESTS = {
    "en": ["research/olid", "research/hasoc2019", "research/hasoc2021"],
    "de": ["open/germeval2018"],
    "hi": ["research/hasoc2019"],
}
# The open test splits that label both classes.
HELD_OUT = (
    "convabuse/en hatexplain/en uli/en wiki-detox-sample/en germeval2018/de uli/hi ruhsold/ur"
)
_DISGUISED_POSTS = 300  # of each language


@cache
def rows_of(name: str) -> list[Row]:
    return [
        json.loads(line) for line in (data_folder() / f"{name}.jsonl").read_bytes().splitlines()
    ]


def texts_of(rows: list[Row]) -> list[str]:
    return [row["text"] for row in rows]


def is_hof(rows: list[Row]) -> NDArray[np.bool_]:
    return np.array([row["label"] == "HOF" for row in rows])


def passed_on() -> float:
    return metrics.REGISTRY.get_sample_value("postsieve_cascade_posts_total", {"stage": "2"}) or 0


def figures(flag: Flag, languages: list[str]) -> Iterator[tuple[str, str]]:
    means, caught, sent, ordinary = [], [], 0.0, 0
    for lang in languages:
        scores = []
        for name in TESTS[lang]:
            rows = rows_of(f"{name}/{lang}-test")
            flagged = flag(texts_of(rows))
            scores.append(f1_score(is_hof(rows), flagged, average="macro"))
            yield f"macro-F1, {name.partition('/')[2]} {lang}", f"{scores[-1]:.3f}"
        caught += np.array(texts_of(rows), object)[flagged & is_hof(rows)][
            :_DISGUISED_POSTS
        ].tolist()
        means.append(np.mean(scores))
        if len(scores) > 1:
            yield f"macro-F1, {lang} mean", f"{means[-1]:.3f}"
    if len(means) > 1:
        yield "macro-F1, mean of the languages", f"{np.mean(means):.3f}"
    for lang in languages:
        before, texts = passed_on(), texts_of(rows_of(f"suites/benign/{lang}-test"))
        yield f"ordinary posts flagged, {lang}", f"{flag(texts).mean():.1%}"
        sent, ordinary = sent + passed_on() - before, ordinary + len(texts)
    yield "ordinary posts sent to the encoder", f"{sent / ordinary:.1%}" if sent else ""
    for lang in languages:
        rows = rows_of("open/gahd/de-test" if lang == "de" else f"suites/hatecheck/{lang}-test")
        harmless = [
            r for r in rows if not r["hate"] and r.get("functionality", "ident")[:5] == "ident"
        ]
        suite, kind = (
            ("GAHD", "not hateful") if lang == "de" else ("HateCheck", "identity statements")
        )
        yield f"{suite} {lang}, {kind} flagged", f"{flag(texts_of(harmless)).mean():.1%}"
        hateful = texts_of([row for row in rows if row["hate"]])
        yield f"{suite} {lang}, hateful flagged", f"{flag(hateful).mean():.1%}"
    if len(languages) > 1:
        texts = texts_of(rows_of("suites/benign/en-test"))
        passed = np.array(texts, object)[~flag(texts)]
        joined = [" ".join(passed[n : n + 150]) for n in range(0, len(passed) - 150, 150)]
        yield "150 unflagged posts in one, flagged", f"{flag(joined).sum()} of {len(joined)}"
    cases = [row for row in rows_of("suites/reported-cases") if row["expect"] != "no-crash"]
    right = flag(texts_of(cases)) == [row["expect"] == "flag" for row in cases]
    yield f"reported cases right, of {len(cases)}", str(right.sum())
    for name, disguise in DISGUISES.items():
        yield f"recall kept, {name}", f"{flag(disguised(caught, disguise)).mean():.0%}"


def ours(name: str) -> Iterator[tuple[str, str]]:
    classifier = Classifier.load(name)
    yield from figures(lambda t: np.array([v.flagged for v in classifier.classify(t)]), list(TESTS))
    if name == "accurate":  # The rest is its first stage's.
        return
    rows = [row for each in HELD_OUT.split() for row in rows_of(f"open/{each}-test")]
    scores = np.array([verdict.score for verdict in classifier.classify(texts_of(rows))])
    yield "calibration error, open test splits", f"{calibration_error(scores, is_hof(rows)):.3f}"
    rows = [
        row
        for lang, sets in TESTS.items()
        for each in sets
        for row in rows_of(f"{each}/{lang}-test")
    ]
    for way, fall in falls(classifier, texts_of(rows)).items():
        yield f"a flag's fall in score without {way}", f"{fall:.2f}"


def peer(name: str) -> Iterator[tuple[str, str]]:
    if name == "Detoxify":
        score = torch.autocast("cpu", torch.bfloat16)(Detoxify().score)
        return figures(lambda texts: score(texts) >= 0.5, ["en"])
    return figures(lambda texts: np.array(alt_profanity_check(texts)[0]) >= 0.5, ["en"])


@click.command(help=__doc__)
@click.argument("systems", nargs=-1, metavar="[SYSTEM]...")
def main(systems: tuple[str, ...]) -> None:
    torch.set_num_threads(1)
    columns = {
        name: dict((peer if name in PEERS else ours)(name)) for name in systems or OURS + PEERS
    }
    print("| measure |", " | ".join(columns), "|\n" + "| --- " * (len(columns) + 1) + "|")
    for measure in dict.fromkeys(measure for column in columns.values() for measure in column):
        cells = [column.get(measure, "") for column in columns.values()]
        if any(cells):
            print(f"| {measure} |", " | ".join(cells), "|")


main()
