import json
import random

from tests.models import toy
from tests.support import json_lines

RULES = """
review = { band = 0.05, audit = 0.01 }
queues.offence.categories = ["HATE", "OFFN"]
queues.sampled.reasons = ["audit"]
"""


def test_a_tuned_policy_keeps_its_budget_and_each_verdict_reaches_its_queues(
    pipeline, data_dir, policy_file, tmp_path
):
    """Real comments and the shipped model: a budget holds whatever the model's scores are."""
    rows = json_lines((data_dir / "open/goemotions/en-train.jsonl").read_text("utf-8"))
    posts = [{"id": row["id"], "text": row["text"]} for row in rows]
    random.Random(0).shuffle(posts)
    sample, others = toy.write(tmp_path / "sample.jsonl", posts[:20_000]), posts[20_000:40_000]
    policy = policy_file(RULES)
    goal = "--budget", "2%", "--model", "fast"
    toy.succeeded(toy.run("tune", sample, *goal, "--policy", policy, "--out", policy))

    live = pipeline(policy=policy).make_topics()
    live.send(others)
    live.start()
    live.drain()

    verdicts = live.verdicts()
    assert len(verdicts) == len(others)
    share = sum(verdict["flagged"] for verdict in verdicts) / len(others)
    assert 0.015 <= share <= 0.025
    flagged, review = live.settings.flagged_topic, live.settings.review_topic
    assert {verdict["reason"] for verdict in verdicts} == {None, "score", "near_miss", "audit"}
    for topic in flagged, review, f"{flagged}.offence", f"{flagged}.sampled":
        named = [verdict for verdict in verdicts if topic in verdict["queues"]]
        assert sorted(live.verdicts(topic), key=json.dumps) == sorted(named, key=json.dumps)
