"""The requests of Coral, Discourse and HELM, and the batches and feedback that they rely on."""

import asyncio
import json
import re
from types import SimpleNamespace

import pytest
import requests
from googleapiclient.errors import HttpError

from tests.support import announce, eventually, scrape
from tests.web import perspective_clients as clients
from tests.web.perspective_clients import (
    ANALYZE_CALL,
    HARMS,
    KEY,
    call,
    execute_batch,
    google_client,
    post_batch,
)
from worker import Classifier
from worker.errors import BrokerError
from worker.web import admission
from worker.web.batcher import Batcher
from worker.web.perspective import batch
from worker.web.perspective.analysis import analyze
from worker.web.refusals import Refusal

RUDE, KIND = "You are a stupid idiot.", "The bus to the library leaves at nine."


def summary(answer, attribute="TOXICITY"):
    return answer["attributeScores"][attribute]["summaryScore"]["value"]


def statuses(response):
    return [int(each) for each in re.findall(r"^HTTP/1.1 (\d+)", response.text, re.M)]


def test_coral_is_answered_in_each_language_that_it_declares(serve, classifier):
    url = serve(classifier, token=KEY)
    for language in "en", "es", "fr", "de", "pt":
        rude, kind = (
            summary(call(url, "analyze", clients.coral_analysis(text, language)).json())
            for text in (RUDE, KIND)
        )
        assert rude > 0.5 > kind


def test_discourse_gets_a_score_from_either_of_its_models_in_any_language(serve, classifier):
    url, texts = serve(classifier, token=KEY), [RUDE, "tu ek number ka chutiya hai", "ありがとう"]
    for text, verdict in zip(texts, classifier.classify(texts), strict=True):
        for name, value in (
            ("TOXICITY", verdict.score),
            ("SEVERE_TOXICITY", verdict.harms["severe"]),
        ):
            answer = call(url, "analyze", clients.discourse_analysis(text, name)).json()
            assert list(answer["attributeScores"]) == [name]
            assert summary(answer, name) == pytest.approx(value, abs=2e-5)


def test_helms_batch_gets_what_each_request_would_alone(serve, classifier):
    awkward = 'From a + b,\n--\n\n<c>; 🙂 100% "sure"', "आज चाय पिएँगे " * 1500
    texts = [RUDE, *awkward, *(f"{KIND} Or at {n}." for n in range(40))]
    with google_client(serve(classifier, token=KEY)) as google:
        calls = {
            text: google.comments().analyze(body=clients.helm_analysis(text)) for text in texts
        }
        answers = execute_batch(google, calls)
        assert answers == {text: each.execute() for text, each in calls.items()}
    assert {*answers[RUDE]["attributeScores"]} == {"TOXICITY", *HARMS}


def test_a_bad_request_fails_alone_in_its_batch(serve, classifier):
    with google_client(url := serve(classifier, token=KEY)) as google:
        analyze = google.comments().analyze
        calls = {text: analyze(body=clients.helm_analysis(text)) for text in ("", RUDE)}
        answers = execute_batch(google, calls)
    assert (answers[""].status_code, answers[""].reason) == (400, "Comment must be non-empty.")
    assert summary(answers[RUDE]) > 0.5
    others = ["GET /live", ANALYZE_CALL, f"POST {url}/batch HTTP/1.1\r\n\r\n"]
    assert statuses(post_batch(url, others, params={"key": KEY})) == [404, 200, 404]


def test_a_batch_needs_the_token_outside_or_in_every_part(serve, classifier):
    url, scored = serve(classifier, token=KEY), ("postsieve_batch_posts_sum", "http")
    keyed = ANALYZE_CALL.replace("\r\n", f"\r\nX-Goog-Api-Key: {KEY}\r\n", 1)
    assert statuses(post_batch(url, [keyed, keyed])) == [200, 200]
    before = scrape(url)[scored]
    assert post_batch(url, [keyed, ANALYZE_CALL]).status_code == 401
    with google_client(url, "wrong") as google, pytest.raises(HttpError, match="401"):
        execute_batch(google, {"1": google.comments().analyze(body=clients.helm_analysis(RUDE))})
    assert scrape(url)[scored] == before


def test_batches_that_have_shown_no_token_leave_room_for_others(serve, classifier):
    url, size = serve(classifier, token=KEY), admission.MAX_BODY_BYTES - (8 << 10)
    with announce(url, size, "/batch"), announce(url, size, "/batch"):
        eventually(lambda: post_batch(url, [ANALYZE_CALL]).status_code == 429)
        assert call(url, "analyze", clients.helm_analysis(RUDE)).ok


def test_a_batch_that_is_broken_or_too_large_is_refused(serve, classifier, monkeypatch):
    url = serve(classifier)
    refused = [
        (post_batch(url, [ANALYZE_CALL], end=""), 400, "cut short"),
        (post_batch(url, []), 400, "empty"),
        (post_batch(url, ["{}"]), 400, "must be an HTTP request"),
        (requests.post(f"{url}/batch", json={}), 400, "multipart/mixed"),
        (post_batch(url, ["GET /"] * 1001), 413, "1,000 requests"),
    ]
    for response, status, said in refused:
        assert (response.status_code, said in response.json()["error"]["message"]) == (status, True)
    assert statuses(post_batch(url, ["GET /"] * 1000)) == [404] * 1000
    monkeypatch.setattr(batch, "_MAX_ANSWER_BYTES", 100)
    assert statuses(post_batch(url, [ANALYZE_CALL] * 33)) == [200] * 32 + [413]
    assert statuses(post_batch(url, [ANALYZE_CALL + " " * 20_000] * 2)) == [200, 413]


@pytest.fixture
def stream():
    """A stream that keeps the decisions it is given in `published`. See test_on_kafka.py too."""

    async def publish(decision):
        if decision.text == "refuse this":
            raise BrokerError("Kafka has not confirmed the record")
        published.append(json.loads(decision.to_json()))

    published = []
    state = {"joined": True, "stalled_for": 0, "broker_silent_for": 0}
    return SimpleNamespace(**state, publish_decision=publish, published=published)


def suggestion(text=RUDE, **values):
    scores = {name: {"summaryScore": {"value": value}} for name, value in values.items()}
    return {"comment": {"text": text}, "attributeScores": scores}


def test_suggested_scores_become_a_label_and_harms(serve, classifier, stream):
    bodies = [
        suggestion(TOXICITY=0.9, THREAT=0),
        suggestion(SEXUALLY_EXPLICIT=1),
        suggestion(TOXICITY=0.1, PROFANITY=1),
        suggestion() | {"attributeScores": {"TOXICITY": {"summaryScore": {}}}},
    ]
    with google_client(serve(classifier, stream)) as google:
        suggest = google.comments().suggestscore
        answers = execute_batch(google, {str(n): suggest(body=b) for n, b in enumerate(bodies)})
    assert list(answers.values()) == [{}] * 4
    assert [(each["decision"], each.get("harms")) for each in stream.published] == [
        ("HOF", {"threat": 0}),
        ("HOF", {"sexual": 1}),
        ("NOT", {"profanity": 1}),
        ("NOT", None),
    ]
    assert len({(each["id"], each["text"]) for each in stream.published}) == 1


def test_a_suggestion_that_cannot_be_kept_is_refused(serve, classifier, stream):
    url = serve(classifier, stream)
    for where, body, status, said in [
        (url, suggestion(), 400, "attributeScores"),
        (url, suggestion(TOXICITY=2), 400, "TOXICITY.summaryScore.value"),
        (url, suggestion(TOXICITY=1, SPAM=1), 400, "attribute: SPAM"),
        (url, suggestion(THREAT=0), 400, "give TOXICITY too"),
        (url, suggestion("", TOXICITY=1), 400, "non-empty"),
        (url, suggestion("refuse this", TOXICITY=1), 503, "has not confirmed"),
        (serve(classifier), suggestion(TOXICITY=1), 501, "serve has no broker"),
    ]:
        error = call(where, "suggestscore", body).json()["error"]
        assert (error["code"], said in error["message"]) == (status, True), error
    assert stream.published == []


def test_text_that_the_policy_withholds_is_in_no_decision(serve, stream, tmp_path):
    (tmp_path / "quiet.toml").write_text("verdicts.text = false")
    url = serve(Classifier.load("fast", policy=tmp_path / "quiet.toml"), stream)
    assert "clientToken" in call(url, "suggestscore", suggestion(TOXICITY=1)).text
    assert call(url, "suggestscore", suggestion(TOXICITY=1) | {"clientToken": "42"}).ok
    assert stream.published == [{"id": "42", "decision": "HOF", "reported": True}]


def test_a_request_is_answered_by_the_model_that_a_reload_put_in_its_way(classifier, harms_model):
    async def ask(**more):
        batcher = Batcher(classifier, 8)
        request = {"comment": {"text": RUDE}, "requestedAttributes": dict.fromkeys(asked), **more}
        answer = asyncio.create_task(analyze(json.dumps(request).encode(), batcher))
        await asyncio.sleep(0)  # The request has been checked, and waits for its batch.
        batcher.classifier = reloaded
        return await answer

    asked, reloaded = ("TOXICITY", "SEVERE_TOXICITY"), Classifier.load(harms_model)
    assert "severe" in classifier.bundle.manifest.harms
    assert [*asyncio.run(ask(dropUnsupportedAttributes=True))["attributeScores"]] == ["TOXICITY"]
    with pytest.raises(Refusal, match="Unknown requested attribute: SEVERE_TOXICITY"):
        asyncio.run(ask())
