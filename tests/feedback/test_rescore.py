import json
import time

from kafka import TopicPartition

from tests.models import toy
from tests.support import json_lines

BAD = "thresholds.default = 1\nterms.deny = ['leek', 'swede']\n"
GOOD = """
thresholds.default = 1
terms.deny = ['turnip', 'swede']
verdicts.author = false
queues.german.languages = ['de']
"""


def post(post_id, text, **more):
    return {"id": post_id, "text": text, "author": "ann", "lang": "en", **more}


def test_only_the_latest_version_of_a_post_is_sent_and_only_where_it_is_new(topics):
    p, settings = topics.pipeline, topics.settings
    topics.score(BAD, [post("earlier", "turnip")], timestamp=int(time.time() - 7200) * 1000)
    posts = [
        post("expired", "turnip"),
        *[post("missed", "turnip")] * 2,
        post("wrongly flagged", "leek"),
        post("flagged", "swede"),
        post("gains a queue", "swede", lang="de"),
        post("edited", "turnip"),
        post("edited", "carrot"),
        post("deleted", "turnip"),
        "deleted",
        "made again",
        post("made again", "turnip"),
    ]
    topics.score(BAD + "verdicts.text = false", posts)
    with p.admin() as admin:
        admin.delete_records({TopicPartition(settings.raw_topic, 0): 2})
    before = p.written(settings.labelled_topic)
    topics.policy.write_text(GOOD)

    assert "--policy" in toy.refusal(topics.run("rescore", "--since", "1h"))
    dry = topics.run("rescore", "--since", "1h", "--dry-run", policy=topics.policy)
    assert f"2 would be sent to {settings.flagged_topic}\n" in dry.stderr
    assert p.written(settings.labelled_topic) == before

    ran = topics.run("rescore", "--since", "1h", "--policy", topics.policy)
    assert ran.exit_code == 1
    for said in "scored 7 posts", "4 change", "1 no longer belong", "1 left out", "1 not scored":
        assert said in ran.stderr
    again = topics.run("rescore", "--since", "1h", policy=topics.policy)
    assert "0 change queues" in again.stderr

    def rescored(topic):
        records = [each for each in p.records(topic) if b'"author":null' in each.value()]
        assert all(each.headers() == [("tracestate", b"1")] for each in records)
        return sorted(json.loads(each.value())["id"] for each in records)

    assert rescored(settings.flagged_topic) == ["made again", "missed"]
    assert rescored(f"{settings.flagged_topic}.german") == ["gains a queue"]
    changed = ["gains a queue", "made again", "missed", "wrongly flagged"]
    assert rescored(settings.labelled_topic) == changed

    early = topics.run("rescore", "--since", "3h", "--until", "1h", policy=topics.policy)
    assert "scored 0 posts" in early.stderr
    assert "1 not scored" in early.stderr


def test_a_policy_file_named_default_is_not_taken_for_no_policy(topics):
    topics.score(BAD + "name = 'default'\nverdicts.author = false", [post("flagged", "leek")])
    assert "--policy" in toy.refusal(topics.run("rescore", "--since", "1h"))


def test_an_audited_post_that_is_rescored_no_longer_stands_for_others(topics):
    """Those others reach the queues too, and `evaluate` would count them twice."""
    posts = [post("missed", "turnip"), post("false alarm", "leek"), post("plain", "carrot")]
    topics.score(BAD + "review.audit = 0.9998", posts)
    topics.decide({"id": "missed", "decision": "HOF"})
    topics.policy.write_text(GOOD + "review.audit = 0.9999")
    ran = toy.succeeded(topics.run("rescore", "--since", "1h", policy=topics.policy))
    assert "2 change queues" in ran.stderr
    assert topics.pipeline.written(topics.settings.review_topic) == 3

    rows = json_lines(toy.succeeded(topics.run("decisions")).stdout)
    assert {row["id"]: (row["decision"], row["sample_rate"]) for row in rows} == {
        "missed": ("HOF", 1),
        "false alarm": (None, 1),
        "plain": (None, 0.9999),
    }
