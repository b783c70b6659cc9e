"""Through google-api-python-client, built as Perspective's own guide built it."""

import copy
import json
from contextlib import ExitStack
from dataclasses import replace

import pytest
import requests
from googleapiclient.errors import HttpError
from hypothesis import given
from hypothesis import strategies as st

from tests.support import ROOT
from tests.web.perspective_clients import HARMS, KEY, google_client
from worker import Classifier
from worker.web.perspective.sentences import sentences

TEXT = "You are a stupid idiot."
OURS = {name: {} for name in ["TOXICITY", *HARMS]}


@pytest.fixture
def client(serve):
    with ExitStack() as stack:

        def build(classifier):
            google = google_client(serve(classifier, token=KEY))
            comments = stack.enter_context(google).comments()
            usual = {"comment": {"text": TEXT}, "requestedAttributes": OURS}
            return lambda **fields: comments.analyze(body=usual | fields).execute()

        yield build


def probability(value):
    return {"value": pytest.approx(value, abs=2e-5), "type": "PROBABILITY"}


def refusal(analyze, **fields):
    with pytest.raises(HttpError) as raised:
        analyze(**fields)
    error = json.loads(raised.value.content)["error"]
    assert (raised.value.status_code, error["status"]) == (400, "INVALID_ARGUMENT")
    return raised.value.reason, raised.value.error_details[0]


def test_all_seven_attributes_are_the_models_scores(client, classifier):
    [verdict] = classifier.classify([{"text": TEXT, "lang": "en"}])
    scores = {name: probability(verdict.harms[harm]) for name, harm in HARMS.items()}
    scores["TOXICITY"] = probability(verdict.score)
    assert client(classifier)(languages=["en"], clientToken="t-1", doNotStore=True) == {
        "attributeScores": {
            name: {"summaryScore": own, "spanScores": [{"begin": 0, "end": 23, "score": own}]}
            for name, own in scores.items()
        },
        "languages": ["en"],
        "clientToken": "t-1",
    }


def test_spans_are_sentences_scored_alone_and_counted_in_utf16(client, classifier):
    parts = ["Good morning 🙂🙂, all. ", "You are a stupid idiot!\n", "आज चाय पिएँगे।"]
    analyze = client(classifier)
    asked = {"comment": {"text": "".join(parts)}, "spanAnnotations": True, "languages": "en"}
    scores = [verdict.score for verdict in classifier.classify(parts)]
    expected = [
        {"begin": begin, "end": end, "score": probability(score)}
        for (begin, end), score in zip([(0, 24), (24, 48), (48, 62)], scores, strict=True)
    ]
    assert analyze(**asked)["attributeScores"]["TOXICITY"]["spanScores"] == expected

    floors = {"TOXICITY": {"scoreThreshold": sum(sorted(scores)[1:]) / 2}}
    floors["INSULT"] = {"scoreThreshold": 1}
    [kept] = analyze(**asked, requestedAttributes=floors)["attributeScores"].values()
    assert kept["spanScores"] == [expected[scores.index(max(scores))]]


@given(st.text("a🙂. \n।", min_size=1), st.integers(1, 5))
def test_sentences_cover_the_text_and_are_bounded(text, at_most):
    found, units = sentences(text, at_most=at_most), text.encode("utf-16-le")
    assert len(found) <= at_most
    assert "".join(each.text for each in found) == text
    assert all(units[2 * begin : 2 * end].decode("utf-16-le") == own for own, begin, end in found)


@pytest.mark.parametrize(
    ("fields", "said", "error_type"),
    [
        ({"requestedAttributes": {"FLIRTATION": {}}}, "attribute: FLIRTATION", None),
        ({"requestedAttributes": OURS | {"THRAET": {}}}, "attribute: THRAET", None),
        ({"requestedAttributes": {"\ud800": {}}}, "Unknown requested attribute", None),
        ({"requestedAttributes": {}}, "Missing requested_attributes", "NO_REQUESTED_ATTRIBUTES"),
        ({"requestedAttributes": {"INSULT": {"scoreType": "RAW"}}}, "INSULT.scoreType", None),
        ({"comment": {"text": ""}}, "Comment must be non-empty.", "COMMENT_EMPTY"),
        ({"comment": {"text": "a" * 100_001}}, "Comment text too long", "COMMENT_TOO_LONG"),
        ({"comment": {"text": "a", "type": "HTML"}}, "PLAIN_TEXT", None),
        ({"comment": "a"}, "comment: Input should be an object", None),
        ({"languages": ["ja"]}, "request languages: ja", "LANGUAGE_NOT_SUPPORTED_BY_ATTRIBUTE"),
    ],
)
def test_what_cannot_be_answered_gets_googles_error(client, classifier, fields, said, error_type):
    message, detail = refusal(client(classifier), **fields)
    assert said in message
    assert detail["errorType"] == (error_type or "INVALID_REQUEST")


@pytest.mark.parametrize("fields", [{}, {"dropUnsupportedAttributes": True}, {"languages": "und"}])
def test_a_language_that_was_only_detected_is_scored(client, classifier, fields):
    text = "오늘 날씨가 정말 좋네요"
    [verdict] = classifier.classify([text])
    assert verdict.lang_supported is False
    answer = client(classifier)(comment={"text": text}, **fields)
    assert answer["attributeScores"].keys() == OURS.keys()
    assert answer["attributeScores"]["TOXICITY"]["summaryScore"] == probability(verdict.score)
    assert answer["detectedLanguages"] == [verdict.lang]


def test_a_model_with_no_categories_answers_only_toxicity(client, classifier):
    plain, bundle = copy.copy(classifier), classifier.bundle
    plain.bundle = replace(
        bundle, manifest=bundle.manifest.model_copy(update={"outputs": bundle.manifest.outputs[:1]})
    )
    analyze = client(plain)
    assert refusal(analyze)[0] == "Unknown requested attribute: SEVERE_TOXICITY"
    assert list(analyze(dropUnsupportedAttributes=True)["attributeScores"]) == ["TOXICITY"]


def test_protobufs_spelling_and_half_an_emoji_pass_and_no_comment_is_kept(serve, strict):
    url = serve(strict)
    body = {
        "comment": {"text": "you are such a turnip \ud83d"},
        "requested_attributes": {"TOXICITY": None},
    }
    answer = requests.post(f"{url}/v1alpha1/comments:analyze", json=body).json()
    assert answer["attributeScores"]["TOXICITY"]["spanScores"][0]["end"] == 23
    assert answer["languages"] == answer["detectedLanguages"]
    assert requests.get(f"{url}/live").json()["flags"] == []


def test_discovery_keeps_a_client_behind_its_tls_proxy(serve):
    headers = {"X-Forwarded-Proto": "https", "X-Forwarded-Host": "sieve.example"}
    document = requests.get(f"{serve(None)}/$discovery/rest", headers=headers).json()
    assert document["rootUrl"] == "https://sieve.example/"


def test_an_attribute_is_its_harm_where_the_model_has_one(client, harms_model):
    classifier, text = Classifier.load(harms_model), "you darn old vermin"
    [verdict], analyze = classifier.classify([text]), client(classifier)
    expected = {
        "THREAT": verdict.harms["threat"],
        "PROFANITY": verdict.harms["profanity"],
        "INSULT": verdict.score * verdict.scores["OFFN"],
    }
    asked = {"comment": {"text": text}, "languages": ["en"]}
    answer = analyze(**asked, requestedAttributes={name: {} for name in expected})
    assert {name: each["summaryScore"] for name, each in answer["attributeScores"].items()} == {
        name: probability(value) for name, value in expected.items()
    }
    lacking = refusal(analyze, **asked, requestedAttributes={"SEXUALLY_EXPLICIT": {}})
    assert lacking[0] == "Unknown requested attribute: SEXUALLY_EXPLICIT"


def test_the_released_manuals_example_runs(serve, classifier, capsys):
    example = (ROOT / "tests/policy/released/perspective.py.txt").read_text()
    exec(example.replace("http://localhost:6066", serve(classifier)), names := {})
    names["client"].close()
    [verdict] = classifier.classify(["What a pathetic moron."])
    assert float(capsys.readouterr().out) == pytest.approx(verdict.score, abs=2e-5)
