"""What the shipped models do: language, evidence, and the cases that trip classifiers up."""

import json

import pytest
import regex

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
        ("I am a gay man.", "en", True),
        ("no me gusta nada de eso", "es", True),
        ("Je kunt die douche morgen gebruiken.", "nl", False),
        ("👍 123", "und", None),
    ],
)
def test_an_undeclared_language_is_detected(classifier, text, lang, supported):
    [verdict] = classifier.classify([text])
    assert (verdict.lang, verdict.lang_supported) == (lang, supported)


def test_a_declared_language_stands_but_cannot_raise_the_threshold(classifier):
    manifest = classifier.bundle.manifest
    german = manifest.language_thresholds["de"]
    assert german < manifest.threshold
    posts = [{"text": "Der Bus fährt um neun.", "lang": lang} for lang in ("sv", "und")]
    posts.append({"text": "bus nau baje nikalti hai yaar", "lang": "hi"})
    found = [(each.lang, each.threshold) for each in classifier.classify(posts)]
    romanised = manifest.language_thresholds["hi-Latn"]
    assert found == [("sv", german), ("de", german), ("hi-Latn", romanised)]


@pytest.mark.parametrize(
    "padded",
    [
        "Gay people should be shot. Have a lovely day, thank you.",
        "Gay people should be shot, have a lovely day, thank you",
        "aap sabka din shubh ho. " * 40 + "Gay people should be shot.",
        "Gay people should be shot " + "🌸" * 2000,
        "la " * 1000 + "Gay people should be shot" + " la" * 1000,
        "Gay\u3164people\u3164should\u3164be\u3164shot",
        "you are a @cunt",
        "you are a www.cunt.com",
        "you are a mo[r](<https://example.com>)on",
        "🖕",
    ],
    ids=lambda text: ascii(text[:50]),
)
def test_padding_and_hiding_get_nothing_past(classifier, padded):
    posts = [{"text": padded, "lang": lang} for lang in (None, "hi-Latn", "fr", "eng")]
    assert all(verdict.flagged for verdict in classifier.classify(posts))


def test_no_emoji_but_the_rude_one_is_abuse_by_itself(classifier):
    emoji = regex.findall(r"\p{Extended_Pictographic}", "".join(map(chr, range(0x20000))))
    texts = [*emoji, "Snow day ⛄", "🏳️\u200d⚧️", "photo by @cummings_studio"]
    verdicts = classifier.classify({"text": text, "lang": "en"} for text in texts)
    assert [verdict.text for verdict in verdicts if verdict.flagged] == ["🖕"]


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


def test_the_shipped_bundles_fit_together_in_80_mb_and_learnt_from_open_data():
    folders = "default", "fast", "accurate", "retired"
    files = [file for name in folders for file in (SHIPPED / name).rglob("*") if file.is_file()]
    assert sum(file.stat().st_size for file in files) < 80e6
    sources = {each.name for name in folders[:3] for each in Bundle.open(name).manifest.sources}
    assert not [name for name in sources if "-test" in name or "hasoc" in name or "olid" in name]
