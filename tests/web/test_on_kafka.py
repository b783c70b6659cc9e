"""The live page and Perspective's feedback, on a worker and Apache Kafka."""

import json
import re
import signal

import requests
from playwright.sync_api import expect

from tests.faults import SABOTEUR
from tests.support import ROOT, numbered_posts, served_at
from tests.web.perspective_clients import call, coral_feedback


def test_a_worker_publishes_feedback_and_shows_a_frozen_broker_and_a_backlog(
    pipeline, kafka, page, monkeypatch
):
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    p = pipeline(batch_size=50).make_topics()
    url = served_at(p.start(app=SABOTEUR), ready=True)

    for approved in True, False:
        answer = call(url, "suggestscore", coral_feedback("You clown.", approved=approved))
        assert answer.json() == {"requestedLanguages": ["en"], "clientToken": "comment:c1"}
    published = [json.loads(record.value()) for record in p.records(p.settings.decisions_topic)]
    comment = {"id": "comment:c1", "text": "You clown.", "lang": "en", "reported": True}
    assert published == [comment | {"decision": decision} for decision in ("NOT", "HOF")]

    page.goto(url)
    status, lag = page.get_by_role("status"), page.get_by_role("slider", name="Lag", exact=True)
    (p.folder / "model-slow").write_text("600")
    p.send(numbered_posts(900))
    # The first record may be scored alone, before the model hangs.
    backlog = re.compile(r"^(89\d|900) records behind$")
    expect(lag).to_have_attribute("aria-valuetext", backlog)
    expect(status).to_have_text("Live")

    kafka.child.process.send_signal(signal.SIGSTOP)
    try:
        # The worker's own clock says that this came within 10 s.
        named = rf"Kafka at {kafka.address} has not answered for \d s"
        expect(page.locator("#broker-problem")).to_have_text(re.compile(named))
        expect(status).to_have_text("No answer from Kafka")
        expect(lag).to_have_attribute("aria-valuetext", "unknown")
        assert requests.get(f"{url}/live").json()["history"][-1]["lag"] is None
    finally:
        kafka.child.process.send_signal(signal.SIGCONT)
    expect(status).to_have_text("Live")
    expect(lag).to_have_attribute("aria-valuetext", backlog)
    expect(page.locator("#broker-problem")).to_be_hidden()
