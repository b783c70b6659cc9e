"""What the shipped models do: language, evidence, and the cases that trip classifiers up."""

import json

import pytest

from worker import Classifier
from worker.scorers.bundle import SHIPPED, Bundle


@pytest.fixture(scope="module", params=["default", "fast"])
def light(request):
    return Classifier.load(request.param)


@pytest.mark.parametrize(
    ("text", "lang", "supported"),
    [
        ("The bus to the library leaves at nine.", "en", True),
        ("Der Bus zur Bibliothek fährt um neun.", "de", True),
        ("बस नौ बजे निकलती है।", "hi", True),
        ("bus nau baje nikalti hai yaar", "hi-Latn", True),
        ("図書館行きのバスは九時に出ます。\x00\uffff", "ja", False),
        ("Автобус до библиотеки отправляется в девять часов утра.", "ru", False),
        ("👍 123", "und", None),
    ],
)
def test_an_undeclared_language_is_detected(classifier, text, lang, supported):
    [verdict] = classifier.classify([text])
    assert (verdict.lang, verdict.lang_supported) == (lang, supported)


def test_a_declared_language_stands_and_sets_the_threshold(classifier):
    thresholds = classifier.bundle.manifest.language_thresholds
    posts = [{"text": "Der Bus fährt um neun.", "lang": lang} for lang in ("hi-Latn", "und")]
    posts.append({"text": "bus nau baje nikalti hai yaar", "lang": "hi"})
    found = [(each.lang, each.threshold) for each in classifier.classify(posts)]
    assert found == [(lang, thresholds[lang]) for lang in ("hi-Latn", "de", "hi-Latn")]


@pytest.mark.parametrize(
    ("before", "rude", "after"),
    [
        ("😀 &amp; @ann The bus is late, you ", "1d\u200b10t", ", so walk."),
        ("Geh weg, du ", "Arschloch", "."),
    ],
)
def test_evidence_marks_the_word_in_the_original_text(light, before, rude, after):
    harmless, flagged = light.classify([before + after, before + rude + after])
    assert (harmless.flagged, harmless.evidence) == (False, [])
    heaviest = max(flagged.evidence, key=lambda span: span["weight"])
    assert flagged.text[heaviest["start"] : heaviest["end"]] == rude
    assert sum(span["weight"] for span in flagged.evidence) == pytest.approx(1, abs=0.01)


def test_evidence_is_found_at_the_end_of_a_long_post(classifier):
    [verdict] = classifier.classify(["The bus leaves at nine. " * 500 + "You motherfucker"])
    assert [verdict.text[span["start"] : span["end"]] for span in verdict.evidence] == [
        "motherfucker"
    ]


def test_a_post_without_its_evidence_is_not_flagged(light):
    [verdict] = light.classify(["You stupid idiot, the damn bus is late and you are an idiot."])
    kept = list(verdict.text)
    for span in verdict.evidence:
        kept[span["start"] : span["end"]] = " " * (span["end"] - span["start"])
    assert "bus is late" in "".join(kept)
    assert (verdict.flagged, light.classify(["".join(kept)])[0].flagged) == (True, False)


def test_default_gets_the_reported_cases_right(classifier, data_dir):
    rows = map(json.loads, (data_dir / "suites/reported-cases.jsonl").read_bytes().splitlines())
    cases = [row for row in rows if row["expect"] != "no-crash"]
    verdicts = classifier.classify(case["text"] for case in cases)
    pairs = zip(cases, verdicts, strict=True)
    wrong = [case["id"] for case, verdict in pairs if verdict.flagged != (case["expect"] == "flag")]
    assert len(wrong) <= 2, wrong


def test_the_shipped_bundles_fit_together_in_30_mb_and_learnt_from_open_data():
    bundles = {name: Bundle.open(name) for name in ("default", "fast", "accurate")}
    assert bundles["accurate"].manifest.first_stage.sha256 == bundles["default"].sha256
    assert (
        sum(file.stat().st_size for name in bundles for file in (SHIPPED / name).iterdir()) < 30e6
    )
    sources = {source.name for each in bundles.values() for source in each.manifest.sources}
    assert not [name for name in sources if "-test" in name or "hasoc" in name or "olid" in name]
