import time
from datetime import UTC, datetime, timedelta

import pytest

from tests.models import toy
from tests.support import json_lines
from worker.cli.feedback import past_time

# Only the term flags a post, whatever the model says.
RULES = "thresholds.default = 1\nterms.deny = ['turnip']\n"


def post(post_id, text="a turnip"):
    return {"id": post_id, "text": text, "author": "ann"}


def decision(post_id, label, **more):
    return {"id": post_id, "decision": label, **more}


def test_each_decision_labels_the_verdict_that_the_moderator_saw(topics):
    flags = map(post, [7, "changed mind", "undecided", "undecided", "withdrawn", "edited", "named"])
    others = [post("missed", "a leek"), post("ignored", "a leek"), post("same id", "a leek")]
    topics.score(RULES, [*flags, *others, post("edited", "a leek"), post("named", "two turnip")])
    topics.score(RULES + "review.audit = 0.9999", [post("audited", "a leek")])
    topics.score(RULES + "verdicts.text = false", [post("withheld", "a secret turnip")])
    topics.score(RULES + "verdicts.deletions = true", [post("gone"), "gone", post("kept"), "kept"])
    verdicts = topics.pipeline.records(topics.settings.labelled_topic)
    first, _ = (json_lines(each.value().decode())[0] for each in verdicts if each.key() == b"named")
    topics.decide(
        decision(7, "NOT", moderator="bo"),
        decision("changed mind", "NOT"),
        decision("changed mind", "HOF", harms={"threat": 1}),
        *(decision(name, "HOF") for name in ("withdrawn", "edited", "missed", "withheld", "gone")),
        decision("named", "HOF", verdict_id=first["verdict_id"]),
        decision("audited", "NOT"),
        decision("kept", "HOF", text="a turnip", reported=True),
        decision("same id", "HOF", text="another text"),
        decision("never seen\x1b[2J", "HOF"),
        decision("7", "maybe"),
        {"decision": "HOF"},
        b"{",
    )
    topics.pipeline.send(
        [None], topic=topics.settings.decisions_topic, partition=0, key="withdrawn"
    )
    topics.score(RULES, [post("edited", "a turnip after the decision")])

    ran = toy.succeeded(topics.run("decisions"))

    rows = json_lines(ran.stdout)
    fields = "id", "text", "decision", "sample_rate", "reported"
    assert sorted(tuple(row[name] for name in fields) for row in rows) == [
        ("7", "a turnip", "NOT", 1, False),
        ("audited", "a leek", "NOT", 0.9999, False),
        ("changed mind", "a turnip", "HOF", 1, False),
        ("edited", "a turnip", "HOF", 1, False),
        ("kept", "a turnip", "HOF", 1, True),
        ("missed", "a leek", "HOF", None, True),
        ("named", "a turnip", "HOF", 1, False),
        ("same id", "another text", "HOF", None, True),
        ("undecided", "a turnip", None, 1, False),
        ("withdrawn", "a turnip", None, 1, False),
        ("withheld", "a secret turnip", "HOF", 1, False),
    ]
    by_id = {row["id"]: row for row in rows}
    assert first.items() <= by_id["named"].items()
    assert by_id["changed mind"]["decision_harms"] == {"threat": 1}
    assert by_id["kept"]["author"] is None
    for said in (
        "printed 9 decided and 2 undecided",
        "3 left out as bad",
        "bad decision, partition 0, offset 13: 'decision' is wrong",
        "1 left out as unmatched",
        r"id never seen\x1b[2J:",
        "1 left out as their posts were deleted",
    ):
        assert said in ran.stderr


def test_the_period_is_what_the_verdicts_cover(topics):
    now = int(time.time())
    for days in 10, 3, 1:  # Retention goes by a segment's newest record, so these stay.
        topics.score(RULES, [post(days)], timestamp=(now - days * 86_400) * 1000)
    topics.decide(decision(10, "NOT"), decision(3, "NOT"))

    def ids_and_days(since):
        rows = json_lines(toy.succeeded(topics.run("decisions", "--since", since)).stdout)
        [period] = {row["period"] for row in rows}
        start, end = map(datetime.fromisoformat, period.split("/"))
        return sorted(row["id"] for row in rows), round((end - start) / timedelta(days=1), 1)

    assert ids_and_days("5d") == (["1", "3"], 4)
    assert ids_and_days("30d") == (["1", "10", "3"], 9)


def test_a_time_with_no_zone_is_in_utc():
    noon = datetime(2020, 3, 1, 12, tzinfo=UTC)
    assert past_time("2020-03-01 12:00") == past_time("2020-03-01T13:00+01:00") == noon


@pytest.mark.parametrize("when", ["7", "yesterday", "01/02/2020", "2999-01-01", "9" * 20 + "d"])
def test_a_time_that_is_unclear_or_to_come_is_refused(when):
    ran = toy.run("decisions", "--since", when)
    assert ran.exit_code == 2
    assert "give an age such as" in ran.stderr or "in the future" in ran.stderr
