import copy
import gzip
import json
import logging
import socket
from urllib.parse import urlsplit

import pytest
import requests

from tests.support import scrape
from worker import Classifier
from worker.records import MAX_TEXT_LENGTH
from worker.web.admission import MAX_BODY_BYTES

POSTS = ["You stupid idiot.", {"id": 2**63 + 1, "text": "Hallo", "lang": "de", "thread": 7}, ""]


def test_verdicts_are_those_of_the_library(serve, classifier):
    url, body = serve(classifier) + "/v1/classify", json.dumps({"posts": POSTS}).encode()
    expected = {"verdicts": [json.loads(each.to_json()) for each in classifier.classify(POSTS)]}
    assert requests.post(url, body).json() == expected
    assert requests.post(url, iter([body[:9], body[9:]])).json() == expected
    zipped = {"data": gzip.compress(body), "headers": {"Content-Encoding": "gzip"}}
    assert requests.post(url, **zipped).json() == expected
    assert requests.post(url, json={"posts": []}).json() == {"verdicts": []}


@pytest.mark.parametrize(
    ("body", "code", "said"),
    [
        (b"", 400, "not valid JSON"),
        (b"\xff", 400, "not UTF-8"),
        (b'["secret"]', 400, '{"posts": [...]}'),
        (b'{"posts": "secret"}', 400, '{"posts": [...]}'),
        (b'{"posts": ["a", {"body": "secret"}]}', 400, "posts[1]: the text is missing"),
        (b'{"posts": [7]}', 400, "posts[0]: the text is of type int"),
        (b"[" * 100_000, 400, "limit of 64"),
        (b'{"posts": ["%s"]}' % (b"x" * (MAX_TEXT_LENGTH + 1)), 400, "the limit is 100,000"),
        (json.dumps({"posts": ["a"] * 1001}), 413, "the limit is 1,000"),
        (b" " * (MAX_BODY_BYTES + 1), 413, "limit of 2,097,152"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_request_is_told_why(serve, classifier, body, code, said):
    response = requests.post(serve(classifier) + "/v1/classify", body)
    error = response.json()["error"]
    assert (response.status_code, error["code"], said in error["message"]) == (code, code, True)
    assert "secret" not in response.text


def test_the_limit_holds_for_a_body_that_hides_its_size(serve, classifier):
    url, large = serve(classifier) + "/v1/classify", b" " * (MAX_BODY_BYTES + 1)
    zipped = {"Content-Encoding": "gzip"}
    assert requests.post(url, iter([large])).status_code == 413
    assert requests.post(url, gzip.compress(large), headers=zipped).status_code == 413
    assert requests.post(url, b"not gzip", headers=zipped).status_code == 400


def test_the_longest_text_fits_however_it_is_escaped(serve, classifier):
    text = "🙂" * MAX_TEXT_LENGTH
    answer = requests.post(serve(classifier) + "/v1/classify", json={"posts": [text]}).json()
    assert answer["verdicts"][0]["text"] == text


def test_the_page_is_not_sent_the_evidence_of_withheld_text(serve, tmp_path):
    (tmp_path / "quiet.toml").write_text('terms.deny = ["turnip"]\nverdicts.text = false')
    url = serve(Classifier.load(policy=tmp_path / "quiet.toml"))
    requests.post(f"{url}/v1/classify", json={"posts": ["turnip and " * 1000]})
    [flag] = requests.get(f"{url}/live").json()["flags"]
    assert (flag["text"], flag["evidence"]) == (None, [])


def test_until_the_model_is_warm_it_is_alive_and_not_ready(serve):
    url = serve(None)
    assert requests.get(f"{url}/healthz").status_code == 200
    assert requests.get(f"{url}/readyz").status_code == 503
    assert requests.post(f"{url}/v1/classify", json={"posts": ["a"]}).status_code == 503


def test_no_failure_puts_a_post_or_a_key_in_the_log(serve, classifier, caplog, monkeypatch):
    monkeypatch.setattr(logging.getLogger("worker"), "propagate", True)
    caplog.set_level(logging.DEBUG, "aiohttp")
    broken = copy.copy(classifier)
    broken.classify_each = lambda posts: int(posts[0].text)
    url = serve(broken)
    response = requests.post(f"{url}/v1/classify?key=secret", json={"posts": ["secret"]})
    with socket.create_connection((urlsplit(url).hostname, urlsplit(url).port)) as raw:
        raw.sendall(b"POST /?key=secret a secret HTTP/1.1\r\n\r\n")
        assert b" 400 " in raw.recv(100)
    assert response.status_code == 503
    assert "scoring failed: ValueError" in caplog.text
    assert "secret" not in caplog.text + response.text


def test_no_label_comes_from_a_request(serve, classifier):
    url = serve(classifier)
    assert requests.get(f"{url}/secret").status_code == 404
    assert requests.get(f"{url}/v1/classify").headers["Allow"] == "POST"
    requests.post(f"{url}/v1/classify?secret", json={"posts": [{"text": "a", "lang": "xyz"}]})
    samples = scrape(url)
    assert samples["postsieve_http_requests_total", "other", "404"] >= 1
    assert not [key for key in samples if "secret" in str(key) or "xyz" in key]
