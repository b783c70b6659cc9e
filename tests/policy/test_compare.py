import json

from tests.models import toy
from tests.policy.samples import harmful_posts, mixed_posts
from worker import Classifier


def test_the_counts_are_those_of_classifying_twice(model, policy_file, tmp_path):
    posts = mixed_posts(300, seed=3)
    file = toy.write(tmp_path / "posts.jsonl", posts)
    new = policy_file("thresholds.languages = { de = 0.05, en = 0.9 }\n[queues.all]")
    ran = toy.run("compare", file, "--new-policy", new, "--json", model=model, batch_size=50)
    found = json.loads(toy.succeeded(ran).stdout)
    before, after = (
        {each.id for each in Classifier.load(model, policy=policy).classify(posts) if each.flagged}
        for policy in (None, new)
    )
    gained, lost = len(after - before), len(before - after)
    assert min(gained, lost) > 5
    assert found["queues"]["posts.flagged"] == {
        "current": len(before),
        "new": len(after),
        "gained": gained,
        "lost": lost,
    }
    assert list(found["changed"].values()) == [gained, lost, len(before & after)]
    assert (found["languages"]["de"]["gained"], found["languages"]["en"]["lost"]) == (gained, lost)
    examples = [change["new"]["id"] for change in found["examples"]["newly_flagged"]]
    assert len(examples) == 5
    assert set(examples) <= after - before


def test_a_language_with_no_flag_gets_no_row(model, policy_file, tmp_path):
    posts = [{"text": "park", "lang": "en"}, {"text": "lovely", "lang": "fr"}]
    file, new = toy.write(tmp_path / "posts.jsonl", posts), policy_file("terms.deny = ['park']")
    text = toy.succeeded(toy.run("compare", file, "--new-policy", new, model=model)).stdout
    assert ("flagged in en" in text, "flagged in fr" in text) == (True, False)


def test_a_new_model_is_shown_safely_and_a_bad_row_is_reported(model, policy_file, tmp_path):
    file = toy.write(tmp_path / "posts.jsonl", [{"text": "you stupid lovely idiot\x1b[2J"}, {}])
    strict = policy_file("terms.deny = ['idiot']", "strict.toml")
    lax = policy_file("thresholds.default = 1", "lax.toml")
    ran = toy.run("compare", file, "--policy", strict, "--new-policy", lax, "--new-model", model)
    assert f"new      model {Classifier.load(model).bundle.id}, policy lax@" in ran.stdout
    assert "No longer flagged: 1" in ran.stdout
    assert r"idiot\x1b[2J" in ran.stdout
    assert (ran.exit_code, ran.stderr.strip()) == (1, "line 2: the text is missing")


def test_the_flags_are_counted_by_harm(harms_model, policy_file, tmp_path):
    file = toy.write(tmp_path / "posts.jsonl", harmful_posts(60, seed=3))
    new = policy_file("harms = { flag = { gush = 0.5 }, tolerate = ['profanity'] }")
    text = toy.succeeded(toy.run("compare", file, "--new-policy", new, model=harms_model)).stdout
    assert [line.split()[2:] for line in text.splitlines() if "flagged with" in line] == [
        ["gush", "0", "30", "30", "0"],
        ["profanity", "10", "0", "0", "10"],
        ["threat", "10", "10", "0", "0"],
    ]
