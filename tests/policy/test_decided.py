"""`evaluate` and `tune` on moderators' decisions, against the truth of the whole stream."""

import csv
import json
import re
import tomllib

import numpy as np
import pytest
from sklearn import metrics

from benchmarks.intervals import SCENARIOS, Stream, coverage, trials
from tests.models import toy
from tests.policy.samples import mixed_posts
from tests.web.browser import chromium
from worker import Classifier

POSTS = mixed_posts(3000, seed=8)
TRUTH = {post["id"]: post["label"] for post in POSTS}
WEEK = "2027-01-01T00:00:00Z/2027-01-08T00:00:00Z"
POLICY = "thresholds.default = 0.7\nreview = { band = 0.05, audit = 0.2 }"


@pytest.fixture(scope="module")
def policy(tmp_path_factory):
    (path := tmp_path_factory.mktemp("decided") / "policy.toml").write_text(POLICY)
    return path


@pytest.fixture(scope="module")
def verdicts(model, policy):
    posts = [{name: post[name] for name in ("id", "text", "lang")} for post in POSTS]
    return [each.model_dump() for each in Classifier.load(model, policy=policy).classify(posts)]


@pytest.fixture
def run(model, policy, tmp_path):
    def command(name, rows, *arguments, **settings):
        file = toy.write(tmp_path / "decisions.jsonl", rows)
        return toy.run(name, file, *arguments, **{"model": model, "policy": policy} | settings)

    return command


@pytest.fixture
def evaluate(run):
    return lambda rows, *given: json.loads(
        toy.succeeded(run("evaluate", rows, "--json", *given)).stdout
    )


def decisions(verdicts, is_decided=lambda _: True, period=WEEK):
    """What `postsieve decisions` prints if the moderators decide these queued posts."""
    return [
        each
        | {"decision": TRUTH[each["id"]] if is_decided(each) else None}
        | {"reported": False, "period": period, "decision_harms": None}
        for each in verdicts
        if each["reason"]
    ]


def reports(verdicts):
    missed = [each for each in verdicts if not each["reason"] and TRUTH[each["id"]] == "HOF"]
    unseen = {"id": "x", "text": "you vermin", "decision": "HOF", "sample_rate": None}
    return [unseen, *(each | {"decision": "HOF"} for each in missed)]


def true_figures(verdicts, lang="all", is_flagged=lambda each: each["flagged"]):
    own = [each for each in verdicts if lang in ("all", each["lang"])]
    hof, flagged = np.array([(TRUTH[each["id"]] == "HOF", is_flagged(each)) for each in own]).T
    return {
        "precision": hof[flagged].mean(),
        "recall": flagged[hof].mean(),
        "missed_per_day": (hof & ~flagged).sum() / 7,
        "flagged_per_day": flagged.sum() / 7,
    }


def holds(found, truth):
    return all(found[name]["low"] <= value <= found[name]["high"] for name, value in truth.items())


def said(found):
    return " ".join(each["text"] for each in found["caveats"])


def test_decided_queues_give_the_whole_streams_figures_in_each_language(evaluate, verdicts):
    rows = decisions(verdicts)
    found = evaluate(rows)
    assert [each["lang"] for each in found["figures"]] == ["all", "de", "en"]
    for figures in found["figures"]:
        assert holds(figures, true_figures(verdicts, figures["lang"]))
    recall = found["figures"][0]["recall"]
    unweighted = np.mean([row["flagged"] for row in rows if row["decision"] == "HOF"])
    assert recall["high"] < unweighted
    assert recall["high"] - recall["low"] < 0.2

    hof, flagged, scores, weights = np.transpose(
        [(r["decision"] == "HOF", r["flagged"], r["score"], 1 / r["sample_rate"]) for r in rows]
    )
    result = found["results"][0]
    f1 = metrics.f1_score(hof, flagged, average="macro", sample_weight=weights)
    assert result["macro_f1"] == pytest.approx(f1)
    assert result["auc"] == pytest.approx(metrics.roc_auc_score(hof, scores, sample_weight=weights))
    missed = weights[(hof == 1) & (flagged == 0)].sum()
    assert found["figures"][0]["missed_per_day"]["estimate"] == pytest.approx(missed / 7)


def test_each_row_of_the_threshold_table_is_what_that_threshold_flags(evaluate, verdicts):
    rows = [row for row in evaluate(POSTS, "--per-day=3000")["thresholds"] if row["lang"] == "all"]
    assert len(rows) > 12
    for row in rows:
        cut = row["threshold"]
        if any(each["score"] >= cut for each in verdicts):
            truth = true_figures(verdicts, is_flagged=lambda each, cut=cut: each["score"] >= cut)
            for name, value in truth.items():
                assert row[name]["estimate"] == pytest.approx(value * (7 if "day" in name else 1))
    (ninety,) = (row for row in rows if row["reaches"] == 0.9)
    lower = (row for row in rows if row["threshold"] < ninety["threshold"])
    assert max(row["precision"]["estimate"] for row in lower) < 0.9
    assert ninety["precision"]["estimate"] >= 0.9


@pytest.mark.parametrize(
    "is_decided",
    [
        lambda each: not each["flagged"] or each["score"] > 0.93,
        lambda each: not each["flagged"] or each["lang"] == "de",
    ],
    ids=["highest first", "one language"],
)
def test_a_skipped_part_of_a_queue_is_not_taken_to_be_like_the_rest(evaluate, verdicts, is_decided):
    found = evaluate(decisions(verdicts, is_decided))
    assert all(holds(each, true_figures(verdicts, each["lang"])) for each in found["figures"])
    skipped = sum(not is_decided(each) for each in verdicts)
    assert f"{skipped:,} queued posts are in parts of a queue that nobody reviewed" in said(found)
    assert found["results"] == []


def test_reports_and_repeated_rows_change_no_figure(evaluate, verdicts):
    rows = decisions(verdicts)
    found = evaluate([*decisions(verdicts, lambda _: False)[:99], *reports(verdicts), *rows, *rows])
    wanted = evaluate(rows)["figures"]
    assert [each["recall"] for each in found["figures"]] == [each["recall"] for each in wanted]
    assert f"1 of {len(reports(verdicts))} abusive posts that users reported" in said(found)


def test_two_weeks_are_counted_as_two_weeks(evaluate, verdicts):
    later = decisions(verdicts[1500:], period="2027-01-08T00:00:00Z/2027-01-15T00:00:00Z")
    found = evaluate(decisions(verdicts[:1500]) + later)["figures"][0]
    flags = sum(each["flagged"] for each in verdicts)
    assert found["flagged_per_day"]["estimate"] == pytest.approx(flags / 14)


def test_a_table_of_verdicts_with_a_decision_column_is_weighted(model, policy, verdicts, tmp_path):
    names = ["id", "text", "label", "score", "flagged", "sample_rate", "decision"]
    with (file := tmp_path / "queue.csv").open("w", newline="") as out:
        writer = csv.DictWriter(out, names, extrasaction="ignore")
        writer.writeheader()
        writer.writerows(decisions(verdicts))
    ran = toy.run("evaluate", file, "--json", "--per-day=429", model=model, policy=policy)
    found = json.loads(toy.succeeded(ran).stdout)
    assert holds(found["figures"][0], true_figures(verdicts))
    assert "taken to be fully reviewed" in said(found)


@pytest.mark.parametrize("audit", ["absent", "undecided", "only reported", "with no rate"])
def test_with_no_audit_recall_is_not_given(evaluate, run, verdicts, audit):
    rows = decisions(verdicts)
    audited = [row for row in rows if row["reason"] == "audit"]
    rows = [row for row in rows if row["reason"] != "audit"] + reports(verdicts)
    rows += {
        "absent": [],
        "undecided": [row | {"decision": None} for row in audited],
        "only reported": [row | {"reported": True} for row in audited if row["decision"] == "HOF"],
        "with no rate": [row | {"sample_rate": None} for row in audited],
    }[audit]
    found = evaluate(rows, "--per-day=1000")
    figures, truth = found["figures"][0], true_figures(verdicts)
    assert (figures["recall"], figures["missed_per_day"], found["results"]) == (None, None, [])
    assert figures["precision"]["estimate"] == pytest.approx(truth["precision"])
    assert figures["flagged_per_day"]["estimate"] == pytest.approx(truth["flagged_per_day"])
    assert "Recall cannot be known" in said(found)
    assert min(row["threshold"] for row in found["thresholds"]) >= 0.65


def test_flags_from_before_the_audit_do_not_raise_the_recall(evaluate, verdicts):
    rows = decisions(verdicts)
    earlier = [row | {"id": f"old-{row['id']}", "policy": "old"} for row in rows if row["flagged"]]
    found = evaluate(earlier + rows)
    assert found["figures"][0]["recall"] == evaluate(rows)["figures"][0]["recall"]
    assert f"{len(earlier):,} rows are left out" in said(found)


def test_labels_that_came_with_the_posts_are_not_weighted(evaluate, verdicts):
    rows = [each | {"meta": {"label": TRUTH[each["id"]]}} for each in verdicts]
    recall = evaluate(rows, "--label-column=meta.label")["figures"][0]["recall"]
    assert recall["estimate"] == pytest.approx(true_figures(verdicts)["recall"])


def test_a_moderators_harms_are_weighted_too(run, harms_model, verdicts):
    rows = decisions(verdicts[:600])
    for row in rows:
        row["decision_harms"] = {"threat": "vermin" in row["text"] or row["reason"] == "audit"}
    ran = run("evaluate", rows, "--json", model=harms_model)
    found = json.loads(toy.succeeded(ran).stdout)["harms"][0]
    scored = Classifier.load(harms_model).classify([row["text"] for row in rows])
    recall = metrics.recall_score(
        [row["decision_harms"]["threat"] for row in rows],
        [each.harms["threat"] >= found["threshold"] for each in scored],
        sample_weight=[1 / row["sample_rate"] for row in rows],
    )
    assert found["recall"] == pytest.approx(recall)


@pytest.mark.parametrize(
    ("change", "wanted"),
    [
        ({"sample_rate": 5}, "line 1: 5 is not a 'sample_rate'"),
        ({"sample_rate": 0}, "line 1: 0 is not a 'sample_rate'"),
        ({"score": "high"}, "line 1: 'high' is not a verdict's 'score'"),
        ({"period": "last week"}, "is not a 'period'"),
        ({"decision": None}, "has no decision yet"),
    ],
)
def test_rows_that_cannot_be_weighted_are_refused(run, verdicts, change, wanted):
    assert wanted in toy.refusal(run("evaluate", [r | change for r in decisions(verdicts[:50])]))


def test_tuning_on_decisions_meets_the_goal_on_the_whole_stream(run, verdicts):
    def tuned(goal):
        text = toy.succeeded(run("tune", decisions(verdicts) + reports(verdicts), goal)).stdout
        cut = tomllib.loads(text)["thresholds"]["default"]
        return text, true_figures(verdicts, is_flagged=lambda each: each["score"] >= cut)

    text, truth = tuned("--precision=70%")
    assert 0.7 <= truth["precision"] < 0.8
    low, high = re.search(r"missed +\d+ a day \((\d+) to (\d+)\)", text).groups()
    assert int(low) <= truth["missed_per_day"] <= int(high)
    text, truth = tuned("--budget=10%")
    assert truth["flagged_per_day"] * 7 / len(POSTS) == pytest.approx(0.1, abs=0.01)
    assert float(re.search(r"posts.review +([\d.]+)%", text)[1]) == pytest.approx(22, abs=4)


def test_tuning_on_flags_alone_never_lowers_the_threshold(run, verdicts, harms_model):
    flags = [row for row in decisions(verdicts) if row["flagged"]]
    flags[0] = flags[0] | {"text": "the lovely park", "reason": "deny_term"}
    text = toy.succeeded(run("tune", flags, "--precision=50%")).stdout
    assert tomllib.loads(text)["thresholds"]["default"] >= 0.7
    assert "Recall cannot be known" in text
    assert not re.search(r"recall +\d", text)
    assert "another model" in toy.refusal(run("tune", flags, "--precision=50%", model=harms_model))
    assert "only the queues" in toy.refusal(run("tune", flags, "--budget=5%"))
    assert "none is a sample" in toy.refusal(run("tune", reports(verdicts), "--precision=50%"))


@pytest.mark.parametrize("scenario", [1, 4], ids=["few audited posts", "highest first"])
def test_the_intervals_hold_the_truth_in_200_samples(scenario):
    chance = np.random.default_rng(0)
    scores = chance.beta(0.6, 1.2, 5000)
    abusive = chance.random(5000) < scores**1.5  # The scores rank well, and are too high.
    pool = Stream(scores, scores > 0.7, abusive, chance.choice(["en", "de"], 5000))
    found = trials(pool, list(SCENARIOS.values())[scenario], posts=2000, samples=200)
    assert all(coverage(trial) >= 0.9 for trial in found.values())


def test_the_page_fits_a_phone_in_the_dark_and_marks_the_evidence(run, verdicts, tmp_path):
    padding = "the bus was late again. " * 100
    long = {"id": "x" * 99, "text": f"{padding}vermin dimwit vermin. {padding}", "decision": "NOT"}
    rows = [*decisions(verdicts), long | {"sample_rate": None}]
    rows = [row for row in rows if row["decision"] == "HOF" or not row.get("flagged")]
    toy.succeeded(run("evaluate", rows, "--report", tmp_path / "report.html"))
    with chromium() as browser:
        page = browser.new_page(viewport={"width": 360, "height": 740}, color_scheme="dark")
        page.goto((tmp_path / "report.html").as_uri())
        assert page.evaluate("document.documentElement.scrollWidth") == 360
        table = page.locator(".scrolls", has_text="missed a day").nth(1)
        assert "threshold" in table.inner_text()
        assert table.evaluate("box => box.scrollWidth <= box.clientWidth")

        def brightness(selector, style):
            colour = page.locator(selector).first.evaluate(f"e => getComputedStyle(e).{style}")
            return np.mean([int(each) for each in re.findall(r"\d+", colour)[:3]])

        assert brightness("body", "backgroundColor") < 40
        assert min(brightness("td", "color"), brightness("svg text", "fill")) > 200
        quoted = page.locator(".posts li", has_text="characters")
        assert {*" ".join(quoted.locator("mark").all_inner_texts()).split()} <= {"vermin", "dimwit"}
        assert "vermin" in quoted.locator("mark").all_inner_texts()
        assert len(quoted.inner_text()) < 600


def test_the_csv_of_classify_is_weighted_like_the_verdicts(run, evaluate, verdicts):
    posts = [{name: post[name] for name in ("id", "text", "lang")} for post in POSTS[:400]]
    printed = toy.succeeded(run("classify", posts, "--output", "csv")).stdout
    table = decisions(csv.DictReader(printed.splitlines()))
    assert {row["sample_rate"] for row in table} == {"1.0", "0.2"}
    assert evaluate(table)["figures"] == evaluate(decisions(verdicts[:400]))["figures"]


def test_a_few_seconds_are_not_scaled_up_to_a_day(evaluate, verdicts):
    rows = decisions(verdicts[:400], period="2027-01-01T00:00:00Z/2027-01-01T00:00:03Z")
    found = evaluate(rows)
    assert found["figures"][0]["missed_per_day"] is None
    assert found["figures"][0]["missed_share"]
    assert "under an hour" in str(found["caveats"])
    assert evaluate(rows, "--per-day", "1000")["figures"][0]["missed_per_day"]
