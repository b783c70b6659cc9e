import pytest
import requests

from tests.web.perspective_clients import ANALYZE_CALL, post_batch

TOKEN = "correct-horse"
ANALYZE = {"comment": {"text": "a"}, "languages": ["en"], "requestedAttributes": {"TOXICITY": {}}}
PUBLIC = "/healthz", "/readyz", "/metrics", "/", "/static/page.js", "/$discovery/rest"


def private(url, **options):
    """The statuses of all the routes that show or score posts."""
    return {
        requests.post(f"{url}/v1/classify", json={"posts": ["a"]}, **options).status_code,
        requests.post(f"{url}/v1alpha1/comments:analyze", json=ANALYZE, **options).status_code,
        requests.post(f"{url}/try", json={"posts": ["a"]}, **options).status_code,
        requests.get(f"{url}/live", **options).status_code,
        post_batch(url, [ANALYZE_CALL], **options).status_code,
    }


def public(url, **options):
    return {requests.get(url + path, **options).status_code for path in PUBLIC}


def test_loopback_answers_only_to_its_own_names(serve, classifier):
    url = serve(classifier)
    for host in "localhost:1", "LOCALHOST", "127.0.0.1", "[::1]:6066":
        assert private(url, headers={"Host": host}) == {200}, host
    for host in "rebound.example:6066", "127.0.0.1.example", "localhost.example", "":
        headers = {"Host": host, "Origin": f"http://{host}", "Sec-Fetch-Site": "same-origin"}
        assert private(url, headers=headers) | public(url, headers=headers) == {403}, host


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://site.example"},
        {"Origin": "http://127.0.0.1:1"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "cross-site"},
        {"Sec-Fetch-Site": "same-site"},
    ],
)
def test_another_site_may_link_to_the_page_and_no_more(serve, classifier, headers):
    url = serve(classifier)
    assert (private(url, headers=headers), public(url, headers=headers)) == ({403}, {200})


def test_beyond_loopback_with_no_token_only_probes_and_metrics_work(serve, classifier):
    url = serve(classifier, web_host="0.0.0.0")
    assert private(url) | private(url, params={"key": ""}) == {403}
    assert public(url, headers={"Host": "pod.example"}) == {200}


@pytest.mark.parametrize("host", ["127.0.0.1", "0.0.0.0"])
def test_a_token_is_asked_for_and_taken_three_ways(serve, classifier, host):
    url = serve(classifier, web_host=host, token=TOKEN + "\n")
    assert (private(url), public(url)) == ({401}, {200})
    for token, status in (TOKEN, 200), (TOKEN[:-1], 401), ("ü", 401), ("", 401):
        assert private(url, params={"key": token}) == {status}
        assert private(url, headers={"X-Goog-Api-Key": token}) == {status}
        assert private(url, headers={"Authorization": f"bearer {token}"}) == {status}
