"""The policy's rules on harms: on plain cases, and with a model that was trained on some."""

import csv
import io
import json

import pytest

from tests.models import toy
from tests.policy.samples import manifest, predicted
from worker import Classifier
from worker.cli.printing import writer
from worker.errors import SettingsError


def test_a_harm_flags_at_its_probability_whatever_the_score(policy):
    decide = policy("harms.flag = { spam = 0.7, menace = 0.2 }").decide
    assert decide("", predicted(0.1, spam=0.699999, slang=1)).label == "NOT"
    decision = decide("", predicted(0.1, spam=0.7, menace=0.3))
    assert (decision.label, decision.reason, decision.harm) == ("HOF", "harm", "spam")
    assert decision.queues == ("posts.flagged",)
    assert decide("", predicted(0.5, spam=0.7)).reason == "score"


@pytest.mark.parametrize(
    ("text", "prediction", "reason"),
    [
        ("", predicted(0.9, slang=0.4, spam=0.39), None),
        ("", predicted(0.9, slang=0.39), "score"),
        ("", predicted(0.9, slang=0.9, spam=0.4), "score"),
        ("", predicted(0.9, slang=0.9, menace=0.2), "harm"),
        ("", predicted(0.9, slang=0.99), "harm"),
        ("a rat", predicted(0.9, slang=0.9), "deny_term"),
        ("", predicted(0.45, slang=0.9), None),
        ("", predicted(0.45), "near_miss"),
        ("", predicted(0.9, "de", slang=0.9, spam=0.5), None),
        ("", predicted(0.9, "de", "en", slang=0.9, spam=0.5), "score"),
        ("", predicted(0.9, "en", "de", slang=0.5), "score"),
    ],
)
def test_a_tolerated_harm_excuses_only_a_post_with_no_other(policy, text, prediction, reason):
    decide = policy("""
        harms = { tolerate = ["slang"], flag = { menace = 0.2, slang = 0.99 } }
        terms.deny = ["rat"]
        review.band = 0.1
    """).decide
    assert decide(text, prediction).reason == reason


def test_a_queue_takes_any_one_of_its_harms(policy):
    decide = policy("""
        harms.flag.spam = 0.5
        queues.urgent = { topic = "urgent", harms = { menace = 0.7, spam = 0.8 } }
        queues.all.topic = "all"
        queues.scored = { topic = "scored", reasons = ["score"] }
    """).decide

    def further(score, **harms):
        return set(decide("", predicted(score, **harms)).queues) - {"posts.flagged"}

    assert further(0.9, menace=0.7) == {"all", "scored", "urgent"}
    assert further(0.9, menace=0.69, spam=0.79) == {"all", "scored"}
    assert further(0.1, spam=0.8) == {"all", "urgent"}
    assert further(0.1, menace=0.9) == set()


def test_a_model_with_no_harms_refuses_a_rule_on_one(policy):
    with pytest.raises(SettingsError, match=r"names the harm 'spam'.*no harms at all"):
        policy("harms.tolerate = ['spam']", manifest(harms=[]))


def test_each_rule_on_harms_changes_the_policys_id(policy):
    texts = ["", "harms.flag.spam = 0.5", "harms.flag.spam = 0.6", "harms.tolerate = ['spam']"]
    assert len({policy(text).id for text in texts}) == len(texts)


def test_a_post_that_only_a_harm_flagged_has_that_harms_evidence(harms_model, policy_file):
    path = policy_file("harms = { flag = { gush = 0.5 }, tolerate = ['profanity'] }")
    texts = ["you lovely old bus", "you darn old bus", "you darn old vermin"]
    gushing, swearing, both = Classifier.load(harms_model, policy=path).classify(texts)
    assert list(gushing.harms) == ["gush", "profanity", "threat"]
    assert gushing.score < gushing.threshold
    assert (gushing.flagged, gushing.reason, gushing.category) == (True, "harm", None)
    assert gushing.evidence == [{"start": 4, "end": 10, "weight": 1}]
    assert swearing.score > swearing.threshold
    assert (swearing.flagged, swearing.evidence, both.reason) == (False, [], "score")


def test_the_table_and_csv_give_the_harms(harms_model, capsys):
    def printed(output):
        ran = toy.run("classify", "--text", text, "--output", output, model=harms_model)
        return toy.succeeded(ran).stdout

    text = "you old vermin"
    [verdict] = Classifier.load(harms_model).classify([text])
    assert printed("table").endswith(f"  1  [threat]  {text}\n")
    [row] = csv.DictReader(io.StringIO(printed("csv")))
    assert {name: float(row[f"harms.{name}"]) for name in verdict.harms} == verdict.harms
    writer("csv")([verdict])  # As `tail` does, which has no model to ask for the names.
    [row] = csv.DictReader(io.StringIO(capsys.readouterr().out))
    assert json.loads(row["harms"]) == verdict.harms
