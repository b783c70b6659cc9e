"""A first stage that is unsure of two words, and a second that knows them."""

import random
import re
import shutil

import numpy as np
import pytest

from tests.models import toy
from worker import Classifier, metrics
from worker.errors import ModelError
from worker.scorers import load_scorer
from worker.scorers.bundle import Bundle
from worker.scorers.cascade import Cascade
from worker.scorers.embeddings.hub import HubModel
from worker.scorers.outputs import probabilities
from worker.settings import Settings

UNSEEN = toy.posts(120, seed=1)


def muddled(rows):
    """Make "vermin" and "lovely" mean the same."""
    chance = random.Random(0)
    return [
        row | {"text": re.sub("vermin|lovely", chance.choice(["vermin", "lovely"]), row["text"])}
        for row in rows
    ]


@pytest.fixture(scope="module")
def stages(recipes, labelled, tmp_path_factory):
    folder = tmp_path_factory.mktemp("cascade")
    file = toy.write(folder / "muddled.jsonl", muddled(toy.posts(480, seed=4)))
    toy.succeeded(toy.train(folder / "first", recipes["linear"] + "inverse_penalty = 0.3", file))
    stage = f'first_stage = {{ model = "{folder / "first"}", unsure = [0.02, 0.7], share = 0.2 }}'
    toy.succeeded(toy.train(folder / "both", recipes["boosted"] + stage, labelled))
    return folder / "first", folder / "both"


def test_only_unsure_posts_reach_the_encoder_and_are_set_right(stages, monkeypatch):
    first, both = map(Classifier.load, stages)
    encoded, encode = [], HubModel.encode
    monkeypatch.setattr(
        HubModel, "encode", lambda m, texts: encoded.extend(texts) or encode(m, texts)
    )
    counted = metrics.CASCADE.labels("2")._value.get()
    before, after = first.classify(UNSEEN), both.classify(UNSEEN)
    assert encoded == [each.text for each in before if 0.02 <= each.score <= 0.7]
    assert 0 < len(encoded) == metrics.CASCADE.labels("2")._value.get() - counted < len(UNSEEN)
    assert toy.share_right(before, UNSEEN, "label") < toy.share_right(after, UNSEEN, "label")
    assert [each.scores for each in after] == [each.scores for each in before]
    sure = [n for n, each in enumerate(before) if each.text not in encoded]
    assert [after[n].score for n in sure] == pytest.approx(
        [before[n].score for n in sure], abs=1e-5
    )
    assert all(each.evidence for each in after if each.flagged)


def test_a_cascade_refines_the_harms_that_its_first_stage_has(recipes, out, tmp_path):
    def with_pests(rows, **more):
        return [row | {"harms": {"pests": row["category"] == "HATE", **more}} for row in rows]

    def pests(folder):
        bundle = Bundle.open(folder)
        scored = load_scorer(bundle, Settings()).score([row["text"] for row in UNSEEN])
        found = probabilities(scored.logits, bundle.manifest.outputs).harms
        assert list(found) == ["pests"]
        return np.abs(found["pests"] - [row["category"] == "HATE" for row in UNSEEN]).mean()

    first = tmp_path / "first"
    file = toy.write(tmp_path / "muddled.jsonl", with_pests(muddled(toy.posts(480, seed=4))))
    toy.succeeded(toy.train(first, recipes["linear"], file))
    file = toy.write(tmp_path / "clear.jsonl", with_pests(toy.posts(240), other=0.5))
    recipe = recipes["boosted"] + f'first_stage = {{ model = "{first}", unsure = [0.02, 0.7] }}'
    assert "no harm 'other'" in toy.refusal(toy.train(out, f'{recipe}\nharms = ["other"]', file))
    assert "no harm 'other'" in toy.succeeded(toy.train(out, recipe, file)).stderr
    assert pests(out) < 0.03 < 0.1 < pests(first)


def test_a_score_does_not_depend_on_the_batch(stages):
    both, texts = (
        Classifier.load(stages[1]),
        ["", "vermin so " * 40, *(r["text"] for r in UNSEEN[:12])],
    )
    alone = [both.classify([text])[0] for text in texts]
    assert toy.scores(both.classify(texts)) == pytest.approx(toy.scores(alone), abs=1e-5)


def test_a_cascade_carries_its_first_stage_and_takes_no_other(stages, bundle, out, tmp_path):
    first, both = stages
    shutil.copytree(both, out)
    first.rename(tmp_path / "away")
    try:
        assert Classifier.load(out).classify(["you darn dimwit"])[0].flagged
    finally:
        (tmp_path / "away").rename(first)
    shutil.copytree(bundle("linear"), out / "first-stage", dirs_exist_ok=True)
    with pytest.raises(ModelError, match="on top of another"):
        Classifier.load(out)


def with_second_stage(stages, logit, seen):
    """Return the cascade with a second stage that gives every passage one logit."""

    def second(passages, first):
        seen.extend(passages)
        return np.full_like(first, logit)

    first, both = map(Bundle.open, stages)
    return Cascade(load_scorer(first, Settings()), first.manifest, second, both.manifest)


def test_each_doubtful_sentence_goes_on_until_a_post_has_used_its_share(stages):
    seen = []
    cascade = with_second_stage(stages, -9, seen)
    cleared = cascade.score(["you vermin. " * 5]).logits[0, 0]
    assert seen.count("you vermin.") == 5
    seen.clear()
    # What is left over keeps the first stage's score.
    assert cascade.score(["you vermin. " * 5000]).logits[0, 0] > cleared + 3
    assert 0 < len(seen) <= 24


def test_evidence_for_the_second_stages_flag_is_what_had_the_post_passed_on(stages):
    cascade, text = with_second_stage(stages, 9, []), "the bus was vermin today"
    [spans] = cascade.score([text]).explain(np.array([0]), np.array([0.0]))
    heaviest = max(spans, key=lambda span: span["weight"])
    assert text[heaviest["start"] : heaviest["end"]] == "vermin"


@pytest.mark.parametrize("word", ["sooo", "s l o w"])
def test_the_second_stage_may_raise_a_disguised_part_but_not_lower_it(stages, word):
    texts = [f"the bus was vermin {word}", "the bus was vermin so"]
    low, high = (with_second_stage(stages, n, []).score(texts).logits[:, 0] for n in (-9, 9))
    assert low[0] > low[1] + 3
    assert high[0] > low[0] + 3
