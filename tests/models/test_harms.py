"""Labels are data: harms of any name, soft targets, and labels that conflict."""

import random
from pathlib import Path

import numpy as np
import pytest

import worker
from tests.models import toy
from worker.scorers import load_scorer
from worker.scorers.bundle import Bundle
from worker.scorers.outputs import probabilities
from worker.settings import Settings

LINEAR = toy.RECIPES["linear"]
TRAINABLE = ["linear", "cbigru", "boosted", "fine-tuned"]
UNSEEN = toy.posts(60, seed=1)


def predict(folder, texts):
    bundle = Bundle.open(folder)
    logits = load_scorer(bundle, Settings()).score(list(texts)).logits
    return probabilities(logits, bundle.manifest.outputs)


def with_harms(rows, **words):
    """Each harm is present where the text has its word."""
    return [
        row | {"harms": {harm: float(word in row["text"].split()) for harm, word in words.items()}}
        for row in rows
    ]


def share_right(folder, harm, word):
    threshold = Bundle.open(folder).manifest.harm_thresholds[harm]
    found = predict(folder, (row["text"] for row in UNSEEN)).harms[harm] >= threshold
    return np.mean(found == [word in row["text"].split() for row in UNSEEN])


def trained(out, recipe, rows, *arguments):
    file = toy.write(out.with_name(f"{out.name}.jsonl"), rows)
    return toy.succeeded(toy.train(out, recipe, file, *arguments))


@pytest.mark.parametrize("kind", TRAINABLE)
def test_harms_are_learnt_from_rows_with_gaps(recipes, kind, out):
    rows = with_harms(toy.posts(300), pests="vermin", gush="lovely")
    for row in rows[:180]:
        del row["harms"]["pests"]  # Taken for 0, these would outvote the rest.
    for row in rows[240:]:
        row.update(label=None, category=None, target=None)
    trained(out, recipes[kind], rows)
    assert Bundle.open(out).manifest.harms == ["gush", "pests"]
    assert share_right(out, "pests", "vermin") >= 0.9
    assert share_right(out, "gush", "lovely") >= 0.9
    found = predict(out, ["so vermin you the bus", ""])
    assert found.harms["pests"][0] > 0.6
    assert (found.score[1], found.harms["pests"][1], found.harms["gush"][1]) == (0, 0, 0)


@pytest.mark.parametrize("kind", TRAINABLE)
def test_fractions_are_learnt_as_fractions(recipes, kind, out):
    shares = {None: 0.1, "HATE": 0.9, "OFFN": 0.65, "PRFN": 0.65}
    rows = [
        {"text": row["text"], "label": share, "harms": {"calm": 1 - share}}
        for row in toy.posts(240)
        for share in [shares[row["category"]]]
    ]
    trained(out, recipes[kind], rows)
    found = predict(out, (row["text"] for row in UNSEEN))
    wanted = np.array([shares[row["category"]] for row in UNSEEN])
    assert np.abs(found.score - wanted).mean() < 0.06
    assert np.abs(found.harms["calm"] - (1 - wanted)).mean() < 0.06


def test_each_harm_takes_its_own_worst_part_and_a_child_its_parents(out):
    trained(out, LINEAR, with_harms(toy.posts(240), gush="lovely"))
    kind, rude = "the park was lovely today " * 5, "you dimwit the old bus " * 5
    found = predict(out, [kind, rude, f"{kind} {rude}"])
    assert (found.score > 0.5).tolist() == [False, True, True]
    assert (found.harms["gush"] > 0.5).tolist() == [True, False, True]
    assert found.scores["OFFN"][2] == pytest.approx(found.scores["OFFN"][1], abs=0.05)


@pytest.mark.parametrize("kind", ["linear", "cbigru"])
def test_categories_follow_from_harms_in_the_recipes_order(recipes, kind, out):
    implied = {None: (0, 0, 0), "HATE": (0.9, 0.9, 1), "OFFN": (0.1, 0.9, 1), "PRFN": (0, 0.1, 1)}
    rows = [
        {"text": row["text"], "label": row["label"], "harms": dict(zip("abc", shares, strict=True))}
        for row in toy.posts(240)
        for shares in [implied[row["category"]]]
    ]
    table = 'category_harms = { HATE = ["a"], OFFN = ["b"], PRFN = ["c"] }\nharms = []'
    trained(out, recipes[kind] + table, rows)
    hof = [row for row in UNSEEN if row["category"]]
    found = predict(out, (row["text"] for row in hof))
    likeliest = [max(found.scores, key=lambda name: found.scores[name][n]) for n in range(len(hof))]
    assert (likeliest, found.harms) == ([row["category"] for row in hof], {})


def test_a_recipe_chooses_harms_and_thresholds(out):
    rows = with_harms(toy.posts(60), pests="vermin", gush="lovely")
    trained(out, LINEAR + 'harms = ["pests"]\nharm_thresholds = { pests = 0.77 }', rows)
    assert Bundle.open(out).manifest.harm_thresholds == {"pests": 0.77}


def test_a_harm_with_too_few_examples_is_named(out, tmp_path):
    result = trained(out, LINEAR, with_harms(toy.posts(60), rare="zebra"))
    assert "0 distinct posts have the harm 'rare'" in result.stderr
    assert Bundle.open(out).manifest.harms == []
    for extra, named in [
        ('harms = ["rare"]', "the harm 'rare'"),
        ('harms = ["rear"]', "the harm 'rear'"),
        ("harm_thresholds = { rear = 0.5 }", "names 'rear'"),
        ('category_harms = { HATE = ["rear"] }', "names 'rear'"),
    ]:
        assert named in toy.refusal(toy.train(out, LINEAR + extra, tmp_path / "model.jsonl"))


def test_a_harm_cannot_take_a_labels_name(out, tmp_path):
    file = toy.write(tmp_path / "rows.jsonl", with_harms(toy.posts(60), category="vermin"))
    assert "cannot be named 'category'" in toy.refusal(toy.train(out, LINEAR, file))


@pytest.mark.parametrize("kind", ["cbigru", "fine-tuned"])
def test_init_adds_a_harm_and_keeps_what_the_rows_do_not_mention(recipes, kind, out, tmp_path):
    start = tmp_path / "start"
    trained(start, recipes[kind], with_harms(toy.posts(240), pests="vermin"))
    rows = with_harms([{"text": row["text"]} for row in toy.posts(240, seed=5)], gush="lovely")
    trained(out, recipes[kind], rows, "--init", start)
    before, after = (Bundle.open(each).manifest.outputs for each in (start, out))
    assert (after[:-1], after[-1].name) == (before, "gush")
    assert share_right(out, "gush", "lovely") >= 0.9
    old, new = (predict(each, (row["text"] for row in UNSEEN)) for each in (start, out))
    assert np.abs(new.score - old.score).mean() < 0.05
    assert np.abs(new.harms["pests"] - old.harms["pests"]).mean() < 0.05


def test_the_shipped_model_takes_a_new_harm_from_harm_labels_alone(out, tmp_path):
    rows = with_harms([{"text": row["text"]} for row in toy.posts(480)], transit="bus")
    file = toy.write(tmp_path / "own.jsonl", rows)
    toy.succeeded(toy.run("train", file, "--init", "default", "--out", out))
    assert share_right(out, "transit", "bus") >= 0.9
    found = predict(out, ["Du bist so ein dummer Idiot", "Guten Morgen"])
    assert (found.score >= Bundle.open(out).manifest.threshold).tolist() == [True, False]


def test_conflicting_labels_follow_the_majority_in_any_order(tmp_path):
    for name in "a", "b":
        file = Path(__file__).with_name("cases") / f"labelstudio-3-annotators-{name}.csv"
        result = toy.succeeded(toy.train(tmp_path / name, LINEAR, file))
        assert "20 posts have conflicting labels" in result.stderr
    a, b = (Bundle.open(tmp_path / name).manifest for name in "ab")
    assert (a.checksums, a.outputs) == (b.checksums, b.outputs)
    scores = predict(
        tmp_path / "a", ["you are a worthless moron", "happy birthday to your sister"]
    ).score
    assert (scores >= a.threshold).tolist() == [True, False]


@pytest.mark.parametrize("kind", ["linear", "cbigru"])
def test_the_order_of_rows_does_not_change_the_model(recipes, kind, tmp_path):
    rows = with_harms(toy.posts(60), pests="vermin")
    rows += [row | {"text": row["text"].upper(), "category": "OFFN"} for row in rows[1:20:2]]
    rows += [row | {"label": "HOF", "lang": "hi", "weight": 0.3} for row in rows[:20:2]]
    source = 'sources = [{ file = "rows.jsonl", sample = 70 }]'
    found = []
    for seed in range(2):
        toy.write(tmp_path / "rows.jsonl", random.Random(seed).sample(rows, len(rows)))
        toy.succeeded(toy.train(tmp_path / "model", recipes[kind].replace("25", "2") + source))
        found.append(Bundle.open(tmp_path / "model").manifest.model_dump(exclude={"sources"}))
    assert found[0] == found[1]


def test_a_rows_weight_counts_in_a_conflict(out):
    rows = toy.posts(120)
    louder = [row | {"label": "NOT", "weight": 9} for row in rows if row["category"] == "PRFN"]
    trained(out, LINEAR, rows + [row | {"category": None} for row in louder])
    assert (predict(out, ["you darn bus", "you vermin bus"]).score > 0.5).tolist() == [False, True]


@pytest.mark.parametrize("kind", ["linear", "cbigru"])
def test_a_new_label_has_its_own_queue_on_kafka(recipes, kind, pipeline, out, tmp_path):
    harm = "gushing"
    assert not any(harm in path.read_text() for path in Path(worker.__path__[0]).rglob("*.py"))
    table = tmp_path / "labels.csv"
    rows = [f"{r['text']},{r['label']},{int('lovely' in r['text'])}\n" for r in toy.posts(240)]
    table.write_text("text,label,Gushing\n" + "".join(rows))
    toy.succeeded(toy.train(out, recipes[kind], table, "--harm", "Gushing"))
    policy = tmp_path / "policy.toml"
    policy.write_text(f"harms.flag.{harm} = 0.5\nqueues.fans.harms.{harm} = 0.5")

    stream = pipeline(model=str(out), policy=policy).make_topics()
    stream.send(UNSEEN)
    stream.start()
    stream.drain()

    queued = stream.verdicts(f"{stream.settings.flagged_topic}.fans")
    wanted = [row["id"] for row in UNSEEN if "lovely" in row["text"]]
    assert sorted(verdict["id"] for verdict in queued) == sorted(wanted)
    assert all(each["reason"] == "harm" and each["harms"][harm] > 0.5 for each in queued)
