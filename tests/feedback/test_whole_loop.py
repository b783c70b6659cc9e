"""The steps of docs/feedback.md, on Apache Kafka and one worker, while posts keep coming."""

import json
import random
import shutil
import threading
from collections import Counter
from contextlib import contextmanager

import requests
from kafka import TopicPartition

from tests.models import toy
from tests.support import eventually, json_lines, scrape, served_at
from worker.scorers.bundle import SHIPPED, Bundle

INSULT = "You are a stupid idiot."
SLANG = "zorblat"  # An insult on this platform alone, which no shipped model knows.
TRACE = [("traceparent", b"00-0af7651916cd43dd8448eb211c80319c-b7ad6b7169203331-01")]


def post(number):
    words = random.Random(number).sample(toy.FILLER, 6)
    if number % 10 in (1, 2, 3):
        words[number % 6] = SLANG
    text = " ".join(words)
    return {"id": number, "text": text if number % 10 else f"{INSULT} {text}", "lang": "en"}


@contextmanager
def flowing(p, sent):
    """Send ten posts at a time until the block ends, and add them to `sent`."""
    stop, producer = threading.Event(), p.producer()

    def send():
        while not stop.wait(0.2):
            posts = [post(len(sent) + n) for n in range(10)]
            p.send(posts, producer=producer, headers=TRACE)
            sent.extend(posts)

    sender = threading.Thread(target=send)
    sender.start()
    try:
        yield
    finally:
        stop.set()
        sender.join()


def blinded(model, folder):
    """Copy a model, so calibrated that it passes every post."""
    manifest = shutil.copytree(model, folder) / "manifest.json"
    fields = json.loads(manifest.read_text())
    fields["outputs"][0]["calibration"]["intercept"] = -100
    manifest.write_text(json.dumps(fields))
    return folder


def test_decisions_training_a_reload_a_rollback_and_rescore_lose_no_post(pipeline, tmp_path):
    current, policy = tmp_path / "current", tmp_path / "policy.toml"
    current.symlink_to(SHIPPED / "fast")
    policy.write_text("review.audit = 0.5")
    p = pipeline(model=str(current), policy=policy).make_topics()
    settings, sent = p.settings, []

    # The topic has had posts that retention deleted, and KEDA must not see them as lag.
    p.send([b"old"] * 5, partition=0)
    with p.admin() as admin:
        admin.delete_records({TopicPartition(settings.raw_topic, 0): 5})
    worker = p.join()
    url = served_at(worker, ready=True)
    eventually(lambda: p.committed() == 5)

    def run(*arguments):
        return toy.succeeded(toy.run(*arguments, **p.given))

    def switch_to(folder):
        """Move the link, and wait until the model has scored some posts."""
        model = Bundle.open(folder).id
        (tmp_path / "next").symlink_to(folder)
        (tmp_path / "next").replace(current)
        eventually(lambda: requests.get(f"{url}/live").json()["model"] == model)
        later = len(sent) + 30
        eventually(lambda: p.committed() > later)
        return model

    p.send(posts := [post(number) for number in range(800)], headers=TRACE)
    sent += posts
    p.drain()
    with flowing(p, sent):
        queued = [*p.verdicts(settings.flagged_topic), *p.verdicts(settings.review_topic)]
        labels = {
            each["id"]: "HOF" if SLANG in each["text"] or INSULT in each["text"] else "NOT"
            for each in queued
        }
        decisions = [{"id": post_id, "decision": label} for post_id, label in labels.items()]
        p.send(decisions, topic=settings.decisions_topic)
        (week := tmp_path / "week-1.jsonl").write_text(run("decisions", "--since", "7d").stdout)
        rows = json_lines(week.read_text())
        assert {row["id"]: row["decision"] for row in rows if row["decision"]} == labels
        assert {row["sample_rate"] for row in rows} == {1, 0.5}
        assert "recall" in run("evaluate", week).stdout

        run("train", week, "--init", current, "--out", tmp_path / "week-1")
        good = switch_to(tmp_path / "week-1")
        bad = switch_to(blinded(SHIPPED / "fast", tmp_path / "week-2"))

        # A broken policy changes nothing. The mended one comes in with the rollback.
        policy.write_text("review.audit = ")
        eventually(lambda: scrape(url)["postsieve_reload_failing",])
        assert "is not TOML" in requests.get(f"{url}/live").json()["reload_problem"]
        assert "is not TOML" in worker.output()
        policy.write_text("review.audit = 0.5\nverdicts.deletions = true\n[queues.new]")
        switch_to(tmp_path / "week-1")
        passed = [each for each in p.verdicts() if each["model"] == bad]
        assert passed
        assert not any(each["flagged"] for each in passed)
        run("rescore", "--since", "1h")
    p.drain()

    latest = {int(each["id"]): each for each in p.verdicts()}
    assert latest.keys() == set(range(len(sent)))
    flags = Counter(int(each["id"]) for each in p.verdicts(settings.flagged_topic))
    assert {flags[each["id"]] for each in sent if INSULT in each["text"]} == {1}
    slang = [each["id"] for each in sent if SLANG in each["text"]]
    assert sum(flags[number] for number in slang) > 0.9 * len(slang)
    assert {each["id"] for each in sent if latest[each["id"]]["flagged"]} <= flags.keys()
    assert all(each.headers() == TRACE for each in p.records(settings.labelled_topic))

    [answer] = requests.post(f"{url}/v1/classify", json={"posts": [INSULT]}).json()["verdicts"]
    assert (answer["model"], answer["queues"][-1]) == (good, f"{settings.flagged_topic}.new")
    metrics = scrape(url)
    assert [key[1] for key in metrics if key[0] == "postsieve_info"] == [good]
    assert metrics["postsieve_reload_failing",] == 0

    p.send([None], key="0")
    p.drain()
    for topic in settings.labelled_topic, *answer["queues"]:
        assert [each.value() for each in p.records(topic) if each.key() == b"0"][-1] is None
    assert worker.stop() == 0
