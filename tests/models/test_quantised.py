"""A fine-tuned encoder in 8-bit integers: alone, and as a cascade's second stage."""

import pytest

from tests.models import toy
from worker import Classifier, metrics
from worker.scorers.bundle import Bundle

UNSEEN = toy.posts(60, seed=1)


def recipe(encoder, more=""):
    return f'kind = "quantised"\npreprocessing = "cased"\nencoder = "{encoder}"\n{more}'


def logits(folder, texts):
    return Classifier.load(folder)._scorer.score(texts).logits


def test_it_gives_the_fine_tuned_logits_and_the_same_bits_in_any_batch(bundle, labelled, out):
    toy.succeeded(toy.train(out, recipe(bundle("fine-tuned"), "window = 60"), labelled))
    texts = [row["text"] for row in UNSEEN] + ["unheard of", "vermin so " * 40]
    together = logits(out, texts)
    assert together == pytest.approx(logits(bundle("fine-tuned"), texts), abs=0.15)
    scorer = Classifier.load(out)._scorer
    assert together.tolist() == [scorer.score([text]).logits[0].tolist() for text in texts]


def test_only_the_commonest_word_pieces_are_kept(bundle, labelled, out):
    toy.succeeded(toy.train(out, recipe(bundle("fine-tuned"), "max_vocabulary = 14"), labelled))
    kept = Bundle.open(out).read("tokenizer.json").decode()
    assert ('"you"' in kept, '"vermin"' in kept) == (True, False)
    assert Classifier.load(out).classify(["you vermin"])[0].score > 0


def test_as_a_second_stage_it_sees_only_the_doubtful_posts(bundle, labelled, out, tmp_path):
    first = Classifier.load(bundle("linear")).classify(UNSEEN)
    low = sorted(each.score for each in first)[40] - 1e-6
    stage = f'first_stage = {{ model = "{bundle("linear")}", unsure = [{low}, 1], share = 0.3 }}'
    toy.succeeded(toy.train(out, recipe(bundle("fine-tuned"), stage), labelled))
    before = metrics.CASCADE.labels("2")._value.get()
    both = Classifier.load(out).classify(UNSEEN)
    changed = [abs(a.score - b.score) > 1e-5 for a, b in zip(first, both, strict=True)]
    assert metrics.CASCADE.labels("2")._value.get() - before == 20
    assert changed == [each.score > low for each in first]
    assert toy.share_right(both, UNSEEN, "label") > 0.9


def test_a_model_that_is_not_fine_tuned_is_refused(bundle, labelled, out):
    assert "not a fine-tuned" in toy.refusal(toy.train(out, recipe(bundle("linear")), labelled))


def test_word_vectors_in_8_bits_are_smaller_and_score_alike(bundle, recipes, labelled, out):
    toy.succeeded(toy.train(out, recipes["cbigru"] + "int8_vectors = true", labelled))
    full, small = (Classifier.load(each).classify(UNSEEN) for each in (bundle("cbigru"), out))
    assert toy.scores(small) == pytest.approx(toy.scores(full), abs=0.02)
    assert toy.scores(small) != toy.scores(full)
