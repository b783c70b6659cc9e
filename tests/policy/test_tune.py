import math
import re
import tomllib

import numpy as np
import pytest
from scipy.stats import binomtest

from tests.models import toy
from tests.policy.samples import harmful_posts, mixed_posts, predicted
from worker import Classifier
from worker.errors import FileError
from worker.evaluation.goals import Budget, Precision
from worker.evaluation.intervals import NO, YES, Count, share_of
from worker.evaluation.scoring import SampledPost
from worker.evaluation.tuning import tuned

SAMPLE, OTHERS = mixed_posts(2000, seed=1), mixed_posts(4000, seed=2)


@pytest.fixture
def tune(model, tmp_path):
    def run(*arguments, rows=SAMPLE, **settings):
        sample = toy.write(tmp_path / "sample.jsonl", rows)
        return toy.run("tune", sample, *arguments, model=model, **settings)

    return run


def flags(classifier, posts):
    return np.array([verdict.flagged for verdict in classifier.classify(posts)])


def test_a_daily_budget_is_kept_and_its_interval_holds_on_other_posts(tune, under):
    text = toy.succeeded(tune("--budget", "50,000/1,000,000")).stdout
    daily = re.search(r"([\d,]+) a day \(([\d,]+) to ([\d,]+)\)", text).groups()
    expected, low, high = (int(number.replace(",", "")) for number in daily)
    assert 49_000 <= expected <= 50_000
    assert flags(under(text), SAMPLE).mean() == expected / 1e6
    assert 35_000 < low < expected < high < 65_000
    others = flags(under(text), OTHERS)
    luck = 2 * others.std() / len(others) ** 0.5  # They are a sample too.
    assert low / 1e6 - luck < others.mean() < high / 1e6 + luck


def test_a_precision_holds_on_other_posts_without_giving_up_the_recall(tune, under):
    flagged = flags(under(toy.succeeded(tune("--precision", "85%")).stdout), OTHERS)
    hof = np.array([post["label"] == "HOF" for post in OTHERS])
    assert 0.85 <= hof[flagged].mean() < 0.92


def test_each_language_gets_the_budget_and_a_rare_one_is_named(tune, under):
    rows = [*SAMPLE, *({"text": "vermin", "lang": lang} for lang in ("de-CH", "fr"))]
    text = toy.succeeded(tune("--budget", "10%", "--by-language", rows=rows)).stdout
    for lang in "en", "de":
        own = [post for post in SAMPLE if post["lang"] == lang]
        assert 0.095 <= flags(under(text), own).mean() <= 0.1
    thresholds = tomllib.loads(text)["thresholds"]
    assert thresholds["languages"]["de-CH"] == {"default": thresholds["default"]}
    assert list(thresholds["languages"]) == ["de", "de-CH", "en"]
    assert "in de-CH, fr alone" in text


def test_each_languages_budget_holds_where_posts_declare_the_wrong_one(tune, under):
    swapped = {"en": "de", "de": "en"}
    rows = [
        post | {"lang": swapped[post["lang"]]} if n % 7 == 0 else post
        for n, post in enumerate(SAMPLE)
    ]
    text = toy.succeeded(tune("--budget", "10%", "--by-language", rows=rows)).stdout
    for lang in swapped:
        assert 0.09 <= flags(under(text), [r for r in rows if r["lang"] == lang]).mean() <= 0.1
    assert f"{100 * flags(under(text), rows).mean():.3g}% of posts" in text


def test_the_current_rules_are_kept_and_count_towards_the_budget(tune, model, policy_file):
    path = policy_file("""
        thresholds = { default = 0.1, PRFN = 1 }
        terms.deny = ["old park"]
        review.band = 0.01
    """)
    said = toy.succeeded(tune("--budget", "0.1", "--out", path, policy=path)).stdout
    classifier = Classifier.load(model, policy=path)
    verdicts = classifier.classify(SAMPLE)
    assert {each.reason for each in verdicts} == {None, "score", "deny_term", "near_miss"}
    assert classifier.policy.rules.thresholds.PRFN == 1
    assert 0.098 <= np.mean([each.flagged for each in verdicts]) <= 0.1
    assert "posts.review" in said
    assert "deny terms" in toy.refusal(tune("--budget", "0.5%", policy=path))


def test_the_rules_on_harms_count_towards_the_budget(harms_model, policy_file, tmp_path):
    rows = harmful_posts(600, seed=6)
    path = policy_file("harms = { flag = { threat = 0.5 }, tolerate = ['profanity'] }")
    file, given = toy.write(tmp_path / "a.jsonl", rows), {"model": harms_model, "policy": path}
    toy.succeeded(toy.run("tune", file, "--budget=25%", "--out", path, **given))
    verdicts = Classifier.load(harms_model, policy=path).classify(rows)
    assert 147 <= sum(each.flagged for each in verdicts) <= 150
    assert all(each.flagged for each in verdicts if "vermin" in each.text)
    assert not any(each.flagged for each in verdicts if "darn" in each.text)


def test_one_harms_threshold_is_tuned(harms_model, policy_file, tmp_path):
    rows = harmful_posts(600, seed=6)
    file = toy.write(tmp_path / "a.jsonl", rows)

    def flagged(goal):
        ran = toy.succeeded(toy.run("tune", file, goal, "--for-harm=gush", model=harms_model))
        verdicts = Classifier.load(harms_model, policy=policy_file(ran.stdout)).classify(rows)
        return [each.text for each in verdicts if each.reason == "harm"]

    assert 57 <= len(flagged("--budget=10%")) <= 60
    assert sum("lovely" in text for text in flagged("--precision=95%")) == 300
    unknown = toy.run("tune", file, "--budget=10%", "--for-harm=gosh", model=harms_model)
    assert "no harm 'gosh'; it has gush, profanity, threat" in toy.refusal(unknown)


def test_nothing_but_thresholds_is_written_over(tune, policy_file, tmp_path):
    own = policy_file("terms.deny = ['park']")
    for out in own, tmp_path / "sample.jsonl":
        assert "give another --out" in toy.refusal(tune("--budget", "5%", "--out", out))
    assert own.read_text() == "terms.deny = ['park']"
    for _ in range(2):
        toy.succeeded(tune("--budget", "5%", "--out", tmp_path / "new.toml", rows=SAMPLE[:200]))


@pytest.mark.parametrize(
    ("goal", "rows", "said"),
    [
        ("--budget=2%", SAMPLE[:499], "499 posts are too few for a budget of 2%: give 500 or more"),
        ("--budget=2%", [], "0 posts are too few"),
        ("--precision=99%", SAMPLE[:100], r"at most \d\d%"),
        ("--precision=90%", [{"text": "darn"}], "has no labels"),
    ],
)
def test_a_goal_that_the_sample_cannot_support_is_refused(tune, goal, rows, said):
    assert re.search(said, toy.refusal(tune(goal, rows=rows)))


@pytest.mark.parametrize("share", ["2", "2000", "0", "100%", "0,500%", "5/0", "-1%", "nan"])
def test_an_ambiguous_share_is_not_guessed(tune, share):
    result = tune(f"--budget={share}", rows=[])
    assert (result.exit_code, "is not a share" in result.output) == (2, True)


def test_equal_scores_never_break_the_budget(policy):
    def threshold(top):
        scores = [top] * 30 + [0.2] * 70
        sample = [SampledPost("", predicted(score)) for score in scores]
        return tuned(policy(""), sample, Budget(0.2), by_language=False)[0].rules.thresholds.default

    assert threshold(0.9) == 0.900001
    with pytest.raises(FileError, match="score of 1"):
        threshold(1)


def test_with_equal_weights_the_interval_is_wilsons():
    for count, total in (0, 50), (20, 1000), (50, 50):
        wanted = binomtest(count, total).proportion_ci(method="wilson")
        part, rest = (
            Count.by_row(np.full(total, 20.0), [YES] * n + [NO] * (total - n)).among(slice(None))
            for n in (count, total - count)
        )
        assert share_of(part, rest) == pytest.approx((count / total, *wanted), abs=1e-5)


def test_a_precision_that_is_not_assured_gets_an_estimate_and_the_labels_that_it_needs(tune, under):
    rows = SAMPLE[:150]
    said = toy.refusal(tune("--precision=90%", rows=rows))
    pattern = r"best estimate is ([\d.]+)% .* threshold of ([\d.]+)\. .* about ([\d,]+) more"
    estimate, threshold, more = re.search(pattern, said).groups()
    flagged = flags(under(f"thresholds.default = {threshold}"), rows)
    precision = np.array([row["label"] == "HOF" for row in rows])[flagged].mean()
    assert precision == pytest.approx(float(estimate) / 100, abs=0.0006)
    assert precision >= 0.9
    times = 1 + int(more.replace(",", "")) / len(rows)
    toy.succeeded(tune("--precision=90%", rows=rows * math.ceil(1.05 * times)))


def test_the_labels_that_are_asked_for_are_just_enough():
    posts = [SampledPost("", predicted(0.8), truth) for truth in [YES] * 19 + [NO]]
    with pytest.raises(FileError, match=r"estimate is 95.0%.* about 120 more"):
        Precision(0.9).choose(np.full(20, 0.8), posts)
    assert Precision(0.9).choose(np.full(140, 0.8), posts * 7) == 0.8
    with pytest.raises(FileError):
        Precision(0.9).choose(np.full(120, 0.8), posts * 6)


def test_a_policy_that_was_tuned_for_another_model_warns(tune, model, policy_file):
    def warning(text):
        ran = toy.run("classify", "--text", "hi", "--policy", policy_file(text), model=model)
        return toy.succeeded(ran).stderr

    text = toy.succeeded(tune("--budget", "5%", rows=SAMPLE[:200])).stdout
    assert not warning(text)
    assert "its thresholds may be off" in warning(text.replace('tuned_for = "', 'tuned_for = "old'))
