"""What holds for every kind of model, from `postsieve train` to a verdict on Kafka."""

import itertools

import numpy as np
import pytest
import transformers

from tests.models import toy
from worker import Classifier
from worker.scorers import load_scorer
from worker.scorers.bundle import Bundle
from worker.settings import Settings
from worker.training import linear

KINDS = list(toy.RECIPES)
TRAINABLE = [kind for kind in KINDS if kind != "adopted"]
UNSEEN = toy.posts(60, seed=1)
HARMLESS = "everything was so lovely near our park " * 50
AWKWARD = ["", " ", "https://example.org/a", "darn", "सुप्रभात 🙂", "\u200b", HARMLESS]


@pytest.mark.parametrize("kind", KINDS)
def test_a_separable_task_is_not_left_unlearned(bundle, kind):
    verdicts = Classifier.load(bundle(kind)).classify(UNSEEN)
    for field in ["label", "category", "target"] if kind in TRAINABLE else ["label"]:
        assert toy.share_right(verdicts, UNSEEN, field) >= 0.9, field


@pytest.mark.parametrize("kind", KINDS)
def test_the_worker_does_not_score_differently_from_the_library(bundle, kind, pipeline):
    stream = pipeline(model=str(bundle(kind))).make_topics()
    stream.send(UNSEEN)
    stream.start()
    stream.drain()
    served = sorted(stream.verdicts(), key=lambda verdict: int(verdict["id"]))
    expected = Classifier.load(bundle(kind)).classify(UNSEEN)
    assert [each["model"] for each in served] == [each.model for each in expected]
    found = [score for each in served for score in (each["score"], *each["scores"].values())]
    assert found == pytest.approx(toy.scores(expected), abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_a_score_does_not_depend_on_the_batch(bundle, kind):
    classifier = Classifier.load(bundle(kind))
    texts = [*AWKWARD, *(row["text"] for row in UNSEEN[:12])]
    alone = [classifier.classify([text])[0] for text in texts]
    assert toy.scores(classifier.classify(texts)) == pytest.approx(toy.scores(alone), abs=1e-5)


@pytest.mark.parametrize("kind", KINDS)
def test_abuse_at_the_end_of_a_long_text_is_not_missed(bundle, kind):
    abuse = "you dimwit the bus was vermin so you darn old dimwit and vermin"
    without, with_abuse = Classifier.load(bundle(kind)).classify([HARMLESS, f"{HARMLESS} {abuse}"])
    assert (without.flagged, with_abuse.flagged) == (False, True)


@pytest.mark.parametrize("kind", TRAINABLE)
def test_unknown_labels_are_not_learned_as_a_class(recipes, kind, out, tmp_path):
    rows = toy.posts(360)
    for row in rows[144:]:
        row.update(category=None, target=None)
    unlabelled = [row | {"label": None} for row in toy.posts(400, seed=3) if row["category"]]
    file = toy.write(tmp_path / "partly.jsonl", rows + unlabelled)
    toy.succeeded(toy.train(out, recipes[kind].replace("= 20,", "= 35,"), file))
    verdicts = Classifier.load(out).classify(UNSEEN)
    for field in "label", "category", "target":
        assert toy.share_right(verdicts, UNSEEN, field) >= 0.9, field


@pytest.mark.parametrize("kind", TRAINABLE)
def test_the_same_seed_does_not_give_another_bundle(bundle, recipes, labelled, kind, out):
    toy.succeeded(toy.train(out, recipes[kind], labelled))
    assert toy.contents(out) == toy.contents(bundle(kind))


def test_another_seed_does_not_give_the_same_weights(bundle, recipes, labelled, out):
    toy.succeeded(toy.train(out, recipes["fine-tuned"], labelled, "--seed", 1))
    first, second = (Bundle.open(each).manifest for each in (out, bundle("fine-tuned")))
    assert first.checksums != second.checksums


def test_linear_does_not_serve_other_logits_than_it_trained(labelled, out, monkeypatch):
    def remembering(recipe, output, matrix, rows):
        model = fit_output(recipe, output, matrix, rows)
        fits.append((rows.texts.tolist(), matrix @ model[:-1] + model[-1]))
        return model

    fits, fit_output = [], linear._fit_output
    monkeypatch.setattr(linear, "_fit_output", remembering)
    repeats = {"text": "darn darn DARN it, zebra-bus!", "label": "HOF"}
    extra = toy.write(out.with_name("extra.jsonl"), [repeats])
    toy.succeeded(toy.run("train", labelled, extra, "--recipe", "linear", "--out", out))
    served = load_scorer(Bundle.open(out), Settings()).score(fits[-1][0]).logits
    assert served.shape == (241, 5)
    np.testing.assert_allclose(served, np.hstack([own for _, own in fits[-3:]]), atol=0.01)


def test_linear_is_calibrated_for_scoring_by_sentence(out, tmp_path):
    """A "darn" is harmless in a post that says "lovely", but is its worst sentence all the same."""
    rows = [
        {"text": f"darn {first}. {word} {second}.", "label": label}
        for n, (first, second) in enumerate(itertools.permutations(toy.FILLER, 2))
        for word, label in [("lovely", "NOT") if n % 2 else ("vermin", "HOF")]
    ]
    rows += [row for row in toy.posts(240) if row["category"] in ("PRFN", None)]
    toy.succeeded(toy.train(out, toy.RECIPES["linear"], toy.write(tmp_path / "two.jsonl", rows)))
    verdicts = Classifier.load(out).classify(rows)
    share = np.mean([row["label"] == "HOF" for row in rows])
    assert np.mean([verdict.score for verdict in verdicts]) == pytest.approx(share, abs=0.1)


def test_an_adopted_classifier_does_not_change_its_probabilities(recipes, hub_classifier, out):
    toy.succeeded(toy.train(out, recipes["adopted"]))
    texts = [row["text"] for row in UNSEEN[:6]]
    original = transformers.pipeline("text-classification", str(hub_classifier), top_k=None)
    fine = [next(s["score"] for s in each if s["label"] == "fine") for each in original(texts)]
    verdicts = Classifier.load(out).classify(texts)
    assert [1 - verdict.score for verdict in verdicts] == pytest.approx(fine, abs=1e-5)
