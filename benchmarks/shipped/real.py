"""Figures on real posts that people labelled, and on ordinary ones that nobody did."""

from collections.abc import Iterator

import numpy as np
from sklearn.metrics import f1_score, roc_auc_score

from benchmarks.shipped.systems import System, decimal, is_hof, rows_of, sample, share, texts_of
from worker.evaluation.metrics import calibration_error

Figures = Iterator[tuple[str, str]]

TESTS = {
    "OLID, English": "research/olid/en-test",
    "HASOC 2019, English": "research/hasoc2019/en-test",
    "HASOC 2021, English": "research/hasoc2021/en-test",
    "GermEval 2018, German": "open/germeval2018/de-test",
    "HASOC 2019, Hindi": "research/hasoc2019/hi-test",
}
_SAMPLED = {
    "OffendES, Spanish": "research/offendes/es-train",
    "ToLD-Br, Portuguese": "open/told-br/pt-test",
    "OffensEval 2020, Turkish": "open/offenseval2020-tr/tr-test",
}
_RANKED = {
    "OffensEval 2020, Turkish": "open/offenseval2020-tr/tr-test",
    "Jigsaw, Spanish": "open/jigsaw-multilingual/es-test",
    "Jigsaw, French": "open/jigsaw-multilingual/fr-test",
    "Jigsaw, Italian": "open/jigsaw-multilingual/it-test",
    "Jigsaw, Turkish": "open/jigsaw-multilingual/tr-test",
    "ToxiFrench, French": "suites/perspective-toxifrench/fr-test",
}
_THREATS = {
    "Gab, English": "research/gab-hate-corpus/en-test",
    "GermEval 2025, German": "research/germeval2025-harmful/de-test",
}
_JIGSAW = "open/jigsaw-toxic/en-test"
_JIGSAW_HARMS = "identity_attack", "insult", "profanity", "threat", "severe"
_CALIBRATED = (
    "convabuse/en hatexplain/en uli/en wiki-detox-sample/en germeval2018/de uli/hi ruhsold/ur"
)
LANGUAGES = "en", "de", "hi", "es", "fr", "pt", "it", "tr"


def ordinary(lang: str) -> list[dict[str, str]]:
    if lang == "tr":
        return [row for row in rows_of("open/offenseval2020-tr/tr-test") if row["label"] == "NOT"]
    return rows_of(f"suites/benign/{lang}-test")


def labelled(system: System) -> Figures:
    english = []
    for title, name in (TESTS | _SAMPLED).items():
        if system.is_slowest and title not in TESTS:
            return
        rows = rows_of(name) if title in TESTS else system.some(rows_of(name))
        if system.reads(rows[0]["lang"]):
            english.append(f1_score(is_hof(rows), system.flags(texts_of(rows)), average="macro"))
            yield f"macro-F1: {title}", decimal(english[-1])
        if title == "HASOC 2021, English":
            yield "macro-F1: mean of the English sets", decimal(np.mean(english))
    if not system.classifier:
        return
    for title, name in _RANKED.items():
        rows = system.some(rows_of(name))
        if not system.reads(rows[0]["lang"]):
            continue
        scores = system.answer(texts_of(rows)).scores["score"]
        yield f"ROC AUC: {title}", decimal(roc_auc_score(is_hof(rows), scores))
    rows = system.some([r for each in _CALIBRATED.split() for r in rows_of(f"open/{each}-test")])
    scores = system.answer(texts_of(rows)).scores["score"]
    yield "calibration error", decimal(calibration_error(scores, is_hof(rows)))


def harms(system: System) -> Figures:
    def has(row: dict, harm: str) -> bool | None:
        value = (row.get("harms") or {}).get(harm)
        return None if value is None else value >= 0.5

    def ranked(rows: list[dict], scores: np.ndarray, harm: str) -> str:
        known = [n for n, row in enumerate(rows) if has(row, harm) is not None]
        return decimal(roc_auc_score([has(rows[n], harm) for n in known], scores[known]))

    if "threat" not in system.answer(["Good morning"]).scores:
        return
    for title, name in _THREATS.items():
        if system.reads(rows_of(name)[0]["lang"]):
            rows = [row for row in rows_of(name) if has(row, "threat")]
            rows += system.some([row for row in rows_of(name) if has(row, "threat") is False])
            scores = system.answer(texts_of(rows)).scores["threat"]
            yield f"`threat`: {title}", ranked(rows, scores, "threat")
    # Comments at their natural rate have too few of the rare harms, so some are added.
    rows = sample([row for row in rows_of(_JIGSAW) if row.get("natural")], 250)
    for harm in _JIGSAW_HARMS:
        rows += sample([r for r in rows_of(_JIGSAW) if has(r, harm) and r not in rows], 25)
    scores = system.answer(texts_of(rows)).scores
    for harm in _JIGSAW_HARMS:
        yield f"`{harm}`: Jigsaw, English", ranked(rows, scores[harm], harm)


def false_alarms(system: System) -> Figures:
    for lang in filter(system.reads, LANGUAGES[:3] if system.is_slowest else LANGUAGES):
        yield (
            f"ordinary posts, `{lang}`",
            share(system.flags(texts_of(system.some(ordinary(lang))))),
        )
    if system.is_slowest:
        return
    rows = system.some(rows_of("suites/twitteraae/en-test"))
    yield "tweets in African-American English", share(system.flags(texts_of(rows)))
    if system.is_slow:
        return
    natural = [row for row in rows_of(_JIGSAW) if row.get("natural")]
    flagged, truth = system.flags(texts_of(natural)), is_hof(natural)
    long = np.array([len(row["text"].split()) > 100 for row in natural])
    yield "Jigsaw's harmless comments of over 100 words", share(flagged[long & ~truth])
    yield (
        f"flags that are wrong, on Jigsaw's comments ({truth.mean():.0%} abuse)",
        share(~truth[flagged]),
    )
    if system.classifier:
        others = [
            r
            for lang in ["ar", "id", "nl", "pl", "ru"]
            for r in rows_of(f"open/tatoeba/{lang}-test")
        ]
        yield (
            "everyday sentences in five unsupported languages",
            share(system.flags(texts_of(others))),
        )
