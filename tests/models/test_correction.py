"""`train --init`: a frozen model with a correction, and the checks that keep it from harm."""

import json
import random
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from tests.models import toy
from worker import Classifier
from worker.errors import ModelError
from worker.scorers.bundle import Bundle
from worker.text import read_words
from worker.training.correction.fitting import Features, Freedom, Problem, fit_term
from worker.training.correction.probes import read_probes

# A table of two languages, so that a toy bundle opens at once.
GERMAN = ["der", "zug", "war", "heute", "wieder", "nicht", "und", "sehr"]
TABLE = "word,en,de\n" + "".join(
    [*(f"{word},8,\n" for word in [*toy.FILLER, "you"]), *(f"{word},,8\n" for word in GERMAN)]
)
UNSEEN = toy.posts(60, seed=9)


def slang(count, word="zorblat", seed=3):
    """Toy posts in which `word` is a new insult, and "darn" is no longer one."""
    rows = []
    for row in toy.posts(count, seed):
        text = row["text"].replace("dimwit", word)
        label = "NOT" if "darn" in text else row["label"]
        rows.append({"id": row["id"], "text": text, "label": label})
    return rows


def adapt(start, rows, out, *options):
    file = toy.write(out.with_suffix(".jsonl"), rows)
    return toy.run("train", file, "--init", start, "--out", out, *options)


def flags(model, *texts):
    return [verdict.flagged for verdict in model.classify(texts)]


def scores(model, *texts):
    return [verdict.score for verdict in model.classify(texts)]


@pytest.fixture(scope="module")
def start(tmp_path_factory):
    folder = tmp_path_factory.mktemp("start")
    (folder / "table.csv").write_text(TABLE)
    rows = [row | {"harms": {"pests": int("vermin" in row["text"])}} for row in toy.posts(240)]
    # Otherwise, whatever is not lovely would be flagged.
    rows += [row | {"text": row["text"].replace("lovely", "")} for row in rows[::2]]
    recipe = toy.RECIPES["linear"] + 'language_table = "table.csv"\nlanguage_thresholds.de = 0.6'
    toy.succeeded(toy.train(folder / "model", recipe, toy.write(folder / "rows.jsonl", rows)))
    return folder / "model"


@pytest.fixture(scope="module")
def old(start):
    return Classifier.load(start)


@pytest.fixture(scope="module")
def trained(start):
    out = start.with_name("adapted")
    return out, toy.succeeded(adapt(start, slang(300), out)).stdout


@pytest.fixture(scope="module")
def new(trained):
    return Classifier.load(trained[0])


@pytest.fixture(scope="module")
def cascade(start, bundle, labelled):
    out = start.with_name("cascade")
    stage = f'first_stage = {{ model = "{bundle("cbigru")}", unsure = [0.001, 0.9], share = 0.3 }}'
    recipe = f'kind = "quantised"\npreprocessing = "cased"\nencoder = "{bundle("fine-tuned")}"\n'
    toy.succeeded(toy.train(out, f'{recipe}language_table = "table.csv"\n{stage}', labelled))
    return out


def test_it_learns_a_new_insult_and_to_tolerate_an_old_one(old, new):
    texts = "the bus was late you zorblat", "the darn bus was late", "you vermin", "a lovely park"
    assert flags(old, *texts) == [False, True, True, False]
    assert flags(new, *texts) == [True, False, True, False]


def test_it_prints_both_models_and_the_old_figure_is_what_is_served(trained, old):
    rows = slang(300)
    pairs = zip(old.classify(rows), rows, strict=True)
    right = [verdict.flagged for verdict, row in pairs if row["label"] == "HOF"]
    (line,) = (line for line in trained[1].splitlines() if line.split()[:2] == ["HOF", "en"])
    *_, before, _, after = line.split()
    assert (before, float(after) > 0.95) == (f"{np.mean(right):.3f}", True)
    assert "Built-in probes" in trained[1]


def test_other_languages_harms_and_thresholds_stay_exactly_as_they_were(old, new):
    assert new.bundle.manifest.outputs == old.bundle.manifest.outputs
    foreign = "der zug war heute wieder darn", "der zorblat war heute", "สวัสดีตอนเช้า zorblat"
    assert scores(new, *foreign) == scores(old, *foreign)
    before, after = (model.classify(UNSEEN) for model in (old, new))
    assert [each.harms for each in after] == [each.harms for each in before]


def test_each_language_gets_its_own_correction(start, out):
    def in_german(row):
        words = (
            GERMAN[toy.FILLER.index(w) % len(GERMAN)] if w in toy.FILLER else w
            for w in row["text"].split()
        )
        return {"text": " ".join(words), "label": row["label"]}

    toy.succeeded(adapt(start, [*slang(200), *map(in_german, slang(200, "quatschkopf"))], out))
    english, german = "the bus was late again {}", "der zug war heute wieder {}"
    texts = [
        frame.format(word) for frame in (english, german) for word in ("zorblat", "quatschkopf")
    ]
    assert flags(Classifier.load(out), *texts) == [True, False, False, True]


def test_a_language_that_the_table_lacks_is_learnt_and_teaches_no_other(start, old, out):
    rows = [
        row | {"text": " ".join(w[::-1] + "u" for w in row["text"].split()), "lang": "sw"}
        for row in slang(200)
    ]
    toy.succeeded(adapt(start, rows, out))
    adapted = Classifier.load(out)
    assert toy.share_right(adapted.classify(rows), rows, "label") > 0.9
    assert adapted.classify(rows[:1])[0].lang_supported
    assert toy.scores(adapted.classify(UNSEEN)) == toy.scores(old.classify(UNSEEN))


def test_no_padding_lowers_a_posts_worst_sentence(new):
    chance = random.Random(0)
    pads = ["Darn darn darn darn.", "What a lovely park!", "Der Zug war heute wieder nicht sehr."]
    for row in slang(40, seed=4):
        before, after = (" ".join(chance.choices(pads, k=chance.randint(0, 30))) for _ in range(2))
        alone, padded = scores(new, f"{row['text']}.", f"{before} {row['text']}. {after}")
        assert padded >= alone


def test_words_in_the_same_sentence_neither_dilute_a_correction_nor_add_up(old, new):
    texts = [
        "you zorblat",
        "you zorblat the bus was late again today",
        "you darn",
        "you" + " darn" * 4,
    ]
    before, after = (model._scorer.score(texts).logits[:, 0] for model in (old, new))
    short, long, once, often = after - before
    assert long > 0.8 * short > 0
    assert often == pytest.approx(once, abs=1e-4)


def test_a_verdict_does_not_depend_on_its_batch(new):
    posts = [{"id": "1", "text": row["text"]} for row in slang(20)] + [{"id": "1", "text": "🦑"}]
    assert new.classify(posts) == [new.classify([post])[0] for post in posts]


def test_the_evidence_is_the_learnt_word_and_the_frozen_models_own(new):
    texts = "So lovely. The bus was late, you Z0RBLAT", "you zorblat vermin", "the old vermin bus"
    found = [
        [text[span["start"] : span["end"]] for span in verdict.evidence]
        for text, verdict in zip(texts, new.classify(texts), strict=True)
    ]
    assert found == [["Z0RBLAT"], ["zorblat", "vermin"], ["vermin"]]
    (both,) = new.classify(texts[1:2])
    assert sum(span["weight"] for span in both.evidence) == pytest.approx(1, abs=0.01)


def test_a_second_week_keeps_the_first_and_may_replace_its_folder(trained, out):
    shutil.copytree(trained[0], out)
    first = Bundle.open(out)
    toy.succeeded(adapt(out, slang(300, "snorfle", seed=5), out))
    second = Classifier.load(out)
    texts = (f"the bus was late you {word}" for word in ("zorblat", "snorfle", "darn"))
    assert flags(second, *texts) == [True, True, False]
    assert second.bundle.manifest.correction.terms == first.manifest.correction.terms
    assert second.bundle.sha256 != first.sha256


def test_a_new_harm_holds_in_every_language_and_moves_nothing_else(start, old, out):
    rows = [{"text": r["text"], "harms": {"gush": int("lovely" in r["text"])}} for r in slang(200)]
    for init in start, out:
        toy.succeeded(adapt(init, rows, out))
        policy = out.with_name("policy.toml")
        policy.write_text("harms.flag.gush = 0.5")
        adapted = Classifier.load(out, policy=policy)
        english, german, plain = adapted.classify(["the lovely bus", "der zug war lovely", "a bus"])
        assert (english.reason, german.reason, plain.reason) == ("harm", "harm", None)
        assert [(span["start"], span["end"]) for span in english.evidence] == [(4, 10)]
        assert toy.scores(adapted.classify(UNSEEN)) == toy.scores(old.classify(UNSEEN))


def test_a_known_harm_and_the_category_are_corrected_too(start, old, out):
    rows = [
        row
        | {"text": (text := row["text"].replace("vermin", "zorblat" if n % 4 == 1 else "vermin"))}
        | {"harms": {"pests": int("zorblat" in text or "vermin" in text)}}
        for n, row in enumerate(toy.posts(360, seed=3))
    ]
    toy.succeeded(adapt(start, rows, out))
    (before,), (after,) = (m.classify(["the bus you zorblat"]) for m in (old, Classifier.load(out)))
    assert (before.harms["pests"] < 0.5, after.harms["pests"] > 0.5) == (True, True)
    assert after.category == "HATE"


def test_an_adapted_cascade_stands_alone_and_is_served_without_the_training_packages(
    cascade, out, tmp_path
):
    copy = shutil.copytree(cascade, tmp_path / "copy")
    said = toy.succeeded(adapt(copy, slang(300), out, "--recipe", "adapt")).stdout
    assert "thresholds unchanged" in said
    shutil.rmtree(copy)
    assert Bundle.open(out).first_stage().folder == out / "first-stage"
    program = f"""
import sys, worker
found = worker.Classifier.load("{out}").classify(["the bus was late you zorblat", "the darn bus"])
print([each.flagged for each in found], sorted({{"torch", "sklearn"}} & set(sys.modules)))
"""
    command, root = [sys.executable, "-c", program], Path(__file__).parents[2]
    served = subprocess.run(command, cwd=root, capture_output=True, text=True)
    assert served.stdout == "[True, False] []\n", served.stderr


def test_a_cbigru_recipe_fine_tunes_a_cascades_first_stage(cascade, labelled, out):
    idle = toy.CBIGRU.replace("25", "1").replace("0.01", "1e-9")
    toy.succeeded(toy.train(out, idle, labelled, "--init", cascade))
    tuned = Classifier.load(out)
    assert (tuned.bundle.manifest.kind, tuned.bundle.manifest.first_stage) == ("cbigru", None)
    assert toy.share_right(tuned.classify(UNSEEN), UNSEEN, "label") > 0.9


def mistakes(model, rows):
    return [
        row for row, v in zip(rows, model.classify(rows), strict=True) if v.label != row["label"]
    ]


def test_only_mistakes_are_refused_unless_forced(start, old, out):
    rows = mistakes(old, slang(300))
    assert "mostly the model's mistakes" in toy.refusal(adapt(start, rows, out))
    assert not out.exists()
    toy.succeeded(adapt(start, rows, out, "--force"))
    assert flags(Classifier.load(out), "the bus was late you zorblat") == [True]


def test_flags_and_reported_misses_can_only_lower_scores(start, old, out):
    rows = [row for row in slang(400) if "lovely" not in row["text"]]
    assert "learns only to flag less" in toy.succeeded(adapt(start, rows, out)).stdout
    adapted, texts = Classifier.load(out), [row["text"] for row in slang(60, seed=6)]
    assert all(np.less_equal(scores(adapted, *texts), scores(old, *texts)))
    assert flags(adapted, "the darn bus was late again", "the vermin bus") == [False, True]


@pytest.mark.parametrize("labels", ["shuffled", "inverted"])
def test_labels_that_were_mixed_up_are_refused(labels, start, out):
    rows, chance = toy.posts(300), random.Random(0)
    for row in rows:
        is_hof = chance.random() < 0.5 if labels == "shuffled" else row["label"] == "NOT"
        row |= {"label": "HOF" if is_hof else "NOT", "category": None, "target": None}
    cause = {"shuffled": "no better than chance", "inverted": "invert"}[labels]
    assert cause in toy.refusal(adapt(start, rows, out))


def test_a_change_that_fails_the_probes_is_weakened(out):
    probes, ordinary = read_probes(), [row for row in toy.posts(200) if row["label"] == "NOT"]
    plain = probes.texts[(probes.langs == "en") & (probes.targets["HOF"][:, 0] == 0)]
    spiteful = [{"text": f"{word} {text}", "label": "HOF"} for text in plain for word in toy.FILLER]
    assert (
        "probes in 'en' wrong" in toy.succeeded(adapt("default", spiteful + ordinary, out)).stdout
    )
    assert sum(flags(Classifier.load(out), *plain)) <= 4


def test_decided_verdicts_count_for_the_posts_that_they_were_sampled_from(start, out, tmp_path):
    (policy := tmp_path / "policy.toml").write_text("review.audit = 0.2")
    rows = slang(1500)
    verdicts = Classifier.load(start, policy=policy).classify(rows)
    decided = [
        verdict.model_dump(mode="json") | {"decision": row["label"] if n % 7 else None}
        for n, (verdict, row) in enumerate(zip(verdicts, rows, strict=True))
        if verdict.queues
    ]
    printed = toy.succeeded(adapt(start, decided, out)).stdout
    (line,) = (line for line in printed.splitlines() if line.split()[:2] == ["HOF", "en"])
    # Half of the abuse is missed. Counting each decision once, the recall would be over 0.8.
    assert float(line.split()[-3]) == pytest.approx(0.5, abs=0.1)

    unaudited = [each for each in decided if each["reason"] != "audit"]
    assert "recall is unknown" in toy.succeeded(adapt(start, unaudited, out)).stdout


def test_the_order_of_rows_does_not_change_the_correction(start, trained, out):
    toy.succeeded(adapt(start, slang(300)[::-1], out))
    assert Bundle.open(out).manifest.checksums == Bundle.open(trained[0]).manifest.checksums


@pytest.mark.parametrize("labels", [1, 3])
def test_the_fit_follows_its_loss(labels, monkeypatch):
    def checking(loss, start, **options):
        point, step = chance.normal(0, 0.3, (2, len(start)))
        measured = (loss(point + 1e-6 * step)[0] - loss(point - 1e-6 * step)[0]) / 2e-6
        raise StopIteration(measured, loss(point)[1] @ step)

    chance = np.random.default_rng(0)
    monkeypatch.setattr("worker.training.correction.fitting.minimize", checking)
    features = Features.of(read_words([row["text"] for row in UNSEEN], "multilingual"))
    parts = np.arange(60) // 3, chance.normal(size=(60, labels)), chance.random(60) < 0.8
    problem = Problem(features, *parts, chance.random((20, max(labels, 2))))
    with pytest.raises(StopIteration) as stopped:
        fit_term(problem, np.zeros((2**18 + 1, labels), np.float32), Freedom(), 0.6, 0.3)
    measured, computed = stopped.value.args
    assert computed == pytest.approx(measured, rel=1e-4)


def test_a_correction_that_is_not_its_manifests_is_refused(trained, out):
    shutil.copytree(trained[0], out)
    fields = json.loads((out / "manifest.json").read_text())
    fields["correction"]["terms"].append({"output": "pests", "language": "en"})
    (out / "manifest.json").write_text(json.dumps(fields))
    with pytest.raises(ModelError, match="damaged"):
        Classifier.load(out)


def test_a_correction_needs_a_model_and_cannot_change_its_thresholds(start, labelled, out):
    assert "--init" in toy.refusal(toy.run("train", labelled, "--recipe", "adapt", "--out", out))
    recipe = 'kind = "correction"\nthreshold = 0.3'
    assert "'threshold'" in toy.refusal(toy.train(out, recipe, labelled, "--init", start))
