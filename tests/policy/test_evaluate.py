import csv
import io
import json
import random
import re

import pytest
from sklearn import metrics

from tests.models import toy
from tests.policy.samples import harmful_posts, mixed_posts
from worker import Classifier


def test_the_reports_give_the_thresholds_that_applied(model, policy_file, tmp_path):
    file, page = toy.write(tmp_path / "posts.jsonl", mixed_posts(80, seed=4)), tmp_path / "a.html"
    policy = policy_file(
        "thresholds = { default = 0.99, languages.de = 0.01 }\nverdicts.text = false"
    )
    text = toy.succeeded(toy.run("evaluate", file, "--report", page, model=model, policy=policy))
    for report in text.stdout, re.sub(r"<[^>]*>|\n", " ", page.read_text()):
        found = re.findall(r"(\w+) +A +\d+ +([\d.]+(?: to [\d.]+)?)", report)
        assert found == [("all", "0.01 to 0.99"), ("de", "0.01"), ("en", "0.99")]
        assert "The policy is policy@" in report
    assert not re.search(r"threshold \d", text.stdout)
    assert "The policy withholds the text." in page.read_text()


def test_each_harm_is_measured_where_it_is_known(harms_model, policy_file, tmp_path):
    chance, rows = random.Random(0), []
    for post in harmful_posts(200, seed=5):
        harms = {"gush": 0.4 * post["harms"]["gush"] + 0.55 * chance.random(), "novel": 1}
        if chance.random() < 0.5:
            harms["threat"] = post["harms"]["threat"] if chance.random() < 0.8 else 0.5
        rows.append({"text": post["text"], "harms": harms})
    file, page = toy.write(tmp_path / "posts.jsonl", rows), tmp_path / "a.html"
    given = {"model": harms_model, "policy": policy_file("harms.flag.gush = 0.0001")}
    found = json.loads(toy.succeeded(toy.run("evaluate", file, "--json", **given)).stdout)
    assert (found["results"], found["flag_rates"]) == ([], [])
    classifier = Classifier.load(harms_model)
    thresholds = {"gush": 0.0001, "threat": classifier.bundle.manifest.harm_thresholds["threat"]}
    text = toy.succeeded(toy.run("evaluate", file, "--report", page, **given)).stdout
    for result, (harm, threshold) in zip(found["harms"], thresholds.items(), strict=True):
        known = [row for row in rows if harm in row["harms"]]
        truth = [row["harms"][harm] >= 0.5 for row in known]
        scores = [verdict.harms[harm] for verdict in classifier.classify(known)]
        called = [score >= threshold for score in scores]
        assert (result["harm"], result["posts"]) == (harm, len(known))
        for name, figure in {
            "precision": metrics.precision_score(truth, called),
            "recall": metrics.recall_score(truth, called),
            "f1": metrics.f1_score(truth, called),
            "auc": metrics.roc_auc_score(truth, scores),
            "average_precision": metrics.average_precision_score(truth, scores),
        }.items():
            assert result[name] == pytest.approx(figure)
            assert all(f"{figure:.3f}" in report for report in (text, page.read_text()))
    assert "The model does not give these harms: novel." in text


@pytest.mark.parametrize("output", ["jsonl", "csv"])
def test_a_verdicts_own_answers_are_never_the_truth(harms_model, policy_file, tmp_path, output):
    def run(*arguments):
        return toy.run(*arguments, model=harms_model)

    posts = toy.write(tmp_path / "posts.jsonl", [{"text": row["text"]} for row in toy.posts(60)])
    printed = toy.succeeded(run("classify", posts, "--output", output)).stdout
    (exported := tmp_path / f"verdicts.{output}").write_text(printed)
    for command, *options in (
        ["evaluate"],
        ["tune", "--precision=50%"],
        ["tune", "--precision=50%", "--for-harm=threat"],
    ):
        assert "which column is the truth" in toy.refusal(run(command, exported, *options))
        assert "own answer" in toy.refusal(run(command, exported, *options, "--label-column=label"))
    new = "--json", "--examples=0", "--new-policy", policy_file("harms.flag.gush = 0.5")
    assert (
        run("compare", exported, *new).stdout == toy.succeeded(run("compare", posts, *new)).stdout
    )

    lines = io.StringIO(printed)
    rows = csv.DictReader(lines) if output == "csv" else map(json.loads, lines)
    overruled = [row | {"decision": {"HOF": "NOT", "NOT": "HOF"}[row["label"]]} for row in rows]
    decided = toy.write(tmp_path / "decided.jsonl", overruled)
    found = json.loads(toy.succeeded(run("evaluate", decided, "--json", "--random-sample")).stdout)
    assert {each["macro_f1"] for each in found["results"] if each["task"] == "A"} == {0}
    assert found["harms"] == []
    said = toy.refusal(run("tune", decided, "--precision=80%", "--random-sample"))
    assert "more labels are unlikely to help" in said
