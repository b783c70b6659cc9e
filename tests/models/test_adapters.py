"""Low-rank adapters, and a fine-tuned bundle as the encoder of a boosted one."""

import shutil
import sys

import numpy as np
import pytest
import safetensors.torch
import torch

from tests.models import toy
from worker import Classifier
from worker.scorers import load_scorer
from worker.scorers.bundle import Bundle
from worker.scorers.embeddings.hub import HubModel
from worker.scorers.transformer import fine_tuned
from worker.settings import Settings
from worker.training import transformer

UNSEEN = toy.posts(60, seed=1)
TEXTS = [row["text"] for row in UNSEEN]


@pytest.fixture(scope="module")
def recipe(recipes):
    return recipes["fine-tuned"].replace("0.002", "0.01") + "adapter_rank = 4\nfrozen_layers = 1"


@pytest.fixture(scope="module")
def adapted(recipe, labelled, tmp_path_factory):
    """The bundle's folder, and the network that peft trained, with its adapters not merged."""

    def remembering(network, *arguments, **options):
        networks.append(network)
        return fit_network(network, *arguments, **options)

    networks, fit_network = [], transformer.fit_network
    out = tmp_path_factory.mktemp("adapters") / "model"
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(transformer, "fit_network", remembering)
        toy.succeeded(toy.train(out, recipe, labelled))
    return out, networks[0]


def test_only_the_adapters_and_the_head_are_stored(adapted):
    stored = safetensors.torch.load_file(adapted[0] / "weights.safetensors")
    matrices = {name: weight for name, weight in stored.items() if not name.startswith("head.")}
    assert len(matrices) == len(stored) - 2 == 2 * 6
    assert all(".layer.1." in name and ".lora_" in name for name in matrices)
    assert {(min(each.shape), each.dtype) for each in matrices.values()} == {(4, torch.float16)}


def test_merged_adapters_give_what_peft_gave_and_do_not_need_it(adapted, monkeypatch):
    folder, network = adapted
    monkeypatch.setitem(sys.modules, "peft", None)
    served = load_scorer(Bundle.open(folder), Settings()).score(TEXTS).logits
    np.testing.assert_allclose(served, network.predict(TEXTS), atol=0.03)
    assert toy.share_right(Classifier.load(folder).classify(UNSEEN), UNSEEN, "label") >= 0.9


def test_init_carries_adapters_on(adapted, recipes, labelled, out):
    idle = recipes["fine-tuned"].replace("20", "1").replace("0.002", "1e-9")
    toy.succeeded(toy.train(out, idle, labelled, "--init", adapted[0]))
    before, after = (Bundle.open(each).weights() for each in (adapted[0], out))
    assert before.keys() == after.keys()
    for name in before:
        np.testing.assert_allclose(after[name], before[name], atol=1e-5)


def test_a_boosted_bundle_carries_its_tuned_encoder(adapted, labelled, out, tmp_path, monkeypatch):
    def recording(model, texts):
        vectors.append(encode(model, texts))
        return vectors[-1]

    shutil.copytree(adapted[0], tmp_path / "tuned")
    toy.succeeded(toy.train(out, toy.boosted_on("tuned"), labelled))
    shutil.rmtree(tmp_path / "tuned")
    expected = fine_tuned(Bundle.open(adapted[0])).eval().encoder.encode(TEXTS)
    vectors, encode, classifier = [], HubModel.encode, Classifier.load(out)
    monkeypatch.setattr(HubModel, "encode", recording)
    assert toy.share_right(classifier.classify(UNSEEN), UNSEEN, "label") >= 0.9
    np.testing.assert_allclose(vectors[-1], expected, atol=1e-5)


def test_only_a_fine_tuned_bundle_is_an_encoder(bundle, labelled, out):
    recipe = toy.boosted_on(bundle("linear"))
    assert "is not a fine-tuned model" in toy.refusal(toy.train(out, recipe, labelled))


def test_adapters_need_a_layer_that_is_not_frozen(recipe, labelled, out):
    frozen = recipe.replace("frozen_layers = 1", "frozen_layers = 2")
    assert "frozen_layers" in toy.refusal(toy.train(out, frozen, labelled))
