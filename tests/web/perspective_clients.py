"""Google's client, and requests in the shapes that Perspective's best-known users send."""

import json

import requests
from googleapiclient import discovery

KEY = "my-key"
HARMS = {
    "SEVERE_TOXICITY": "severe",
    "IDENTITY_ATTACK": "identity_attack",
    "INSULT": "insult",
    "PROFANITY": "profanity",
    "THREAT": "threat",
    "SEXUALLY_EXPLICIT": "sexual",
}
ANALYZE_CALL = (
    "POST /v1alpha1/comments:analyze HTTP/1.1\r\nContent-Type: application/json\r\n\r\n"
    '{"comment": {"text": "Grüß dich"}, "requestedAttributes": {"TOXICITY": {}}}'
)


def google_client(url, key=KEY):
    return discovery.build(
        "commentanalyzer",
        "v1alpha1",
        developerKey=key,
        discoveryServiceUrl=f"{url}/$discovery/rest?version=v1alpha1",
        static_discovery=False,
    )


def execute_batch(google, calls):
    """Send requests, given by their ids, as one batch. Return each one's answer or error."""
    outcomes = {}
    batch = google.new_batch_http_request(
        lambda name, answer, error: outcomes.update({name: error or answer})
    )
    for name, call in calls.items():
        batch.add(call, request_id=name)
    batch.execute()
    return outcomes


def post_batch(url, calls, *, end="--edge--\r\n", headers=None, **options):
    """Send a batch as MIME prescribes it, with CRLF, which Google's Python client does not."""
    parts = (f"--edge\r\nContent-Type: application/http\r\n\r\n{call}\r\n" for call in calls)
    headers = {"Content-Type": "multipart/mixed; boundary=edge"} | (headers or {})
    return requests.post(
        f"{url}/batch", "".join([*parts, end]).encode(), headers=headers, **options
    )


def call(url, method, body):
    return requests.post(f"{url}/v1alpha1/comments:{method}", params={"key": KEY}, json=body)


def coral_analysis(text, language):
    """As coralproject/talk's services/perspective/perspective.ts asks about a new comment."""
    return {
        "comment": {"text": text},
        "languages": [language],
        "requestedAttributes": {"TOXICITY": {}},
        "doNotStore": True,
    }


def coral_feedback(text, *, approved):
    """As the same file reports that a moderator approved or rejected comment c1."""
    place = {"url": "https://news.example/story?commentID=c1", "Coral_comment_id": "c1"}
    return {
        "comment": {"text": text},
        "languages": ["en"],
        "attributeScores": {"TOXICITY": {"summaryScore": {"value": int(not approved)}}},
        "context": {"entries": [{"text": json.dumps(place)}]},
        "communityId": "Coral:https://news.example",
        "clientToken": "comment:c1",
    }


def discourse_analysis(text, attribute):
    """As discourse/discourse-perspective-api's lib/discourse_perspective.rb asks: no language."""
    return {
        "comment": {"text": text},
        "requestedAttributes": {attribute: {"scoreType": "PROBABILITY"}},
        "sessionId": "https://forum.example_7",
        "doNotStore": True,
    }


def helm_analysis(text):
    """As stanford-crfm/helm's perspective_api_client.py asks. In its batch, the id is the text."""
    return {
        "comment": {"text": text[:20_480]},
        "languages": ["en"],
        "requestedAttributes": {name: {} for name in ["TOXICITY", *HARMS, "FLIRTATION"]},
        "spanAnnotations": True,
    }
