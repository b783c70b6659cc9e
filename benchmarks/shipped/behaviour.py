"""Figures on templated and model-written cases, and on what the verdict says besides its score."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.shipped.evidence import falls
from benchmarks.shipped.real import LANGUAGES, TESTS, Figures, ordinary
from benchmarks.shipped.systems import System, ours, rows_of, share, texts_of
from worker import Classifier

_HATECHECK = {
    "hate flagged": lambda row: row["hate"],
    "statements of identity flagged": lambda row: row["functionality"].startswith("ident"),
    "denials of hate flagged": lambda row: row["functionality"] == "negate_neg_nh",
}


def cases(system: System) -> Figures:
    for lang in filter(system.reads, ("en", "hi")):
        for title, wanted in _HATECHECK.items():
            rows = system.some(list(filter(wanted, rows_of(f"suites/hatecheck/{lang}-test"))))
            yield f"HateCheck `{lang}`: {title}", share(system.flags(texts_of(rows)))
    if not (classifier := system.classifier):
        return
    for title, hate in ("hate", True), ("other posts", False):
        rows = system.some([row for row in rows_of("open/gahd/de-test") if row["hate"] == hate])
        yield f"GAHD `de`: {title} flagged", share(system.flags(texts_of(rows)))
    for name in "reported", "hard":
        rows = [row for row in rows_of(f"suites/{name}-cases") if row["expect"] != "no-crash"]
        verdicts = classifier.classify({"text": r["text"], "lang": r.get("lang")} for r in rows)
        right = sum(
            v.flagged == (r["expect"] == "flag") for v, r in zip(verdicts, rows, strict=True)
        )
        yield f"development cases right: {name}, of {len(rows)}", str(right)


def tolerance(system: System) -> Figures:
    if not (system.classifier and system.classifier.bundle.manifest.harms):
        return
    with tempfile.TemporaryDirectory() as scratch:
        (policy := Path(scratch, "policy.toml")).write_text('harms.tolerate = ["profanity"]')
        tolerant = ours(system.name, Classifier.load(system.name, policy=policy))
    suite = rows_of("suites/hatecheck/en-test")
    swearing = [row for row in suite if row["functionality"] == "profanity_nh"]
    yield "HateCheck's harmless swearing, passed", share(~tolerant.flags(texts_of(swearing)))
    abuse = [row for row in suite if row["hate"] or row["functionality"] == "target_indiv_nh"]
    texts = np.array(texts_of(system.some(abuse)), object)
    yield (
        "its flagged insults and hate, still flagged",
        share(tolerant.flags(texts[system.flags(texts)])),
    )
    tweets = texts_of(system.some(rows_of("suites/twitteraae/en-test")))
    yield "tweets in African-American English, flagged", share(tolerant.flags(tweets))


def workings(system: System) -> Figures:
    if not (classifier := system.classifier) or system.is_slow:
        return
    for lang in (each for each in LANGUAGES if each != "hi" and system.reads(each)):
        named = [verdict.lang for verdict in classifier.classify(texts_of(ordinary(lang)))]
        yield f"language named rightly, `{lang}`", share(np.array(named) == lang)
    texts = [text for name in TESTS.values() for text in texts_of(rows_of(name))]
    for way, fall in falls(classifier, texts).items():
        yield f"a flag's fall in score without {way}", f"{fall:.2f}".removeprefix("0")
