"""The CPU kernel against the torch network, which is also what a GPU runs."""

import threading

import numpy as np
import pytest
import torch

from worker import Classifier, scorers
from worker.inputs import read_examples
from worker.scorers import cbigru
from worker.scorers.cbigru import cpu
from worker.scorers.cbigru.network import CBiGRU
from worker.scorers.cbigru.shape import Shape
from worker.text import Slices

torch.set_num_threads(1)


@pytest.fixture(scope="module")
def real_texts(data_dir):
    files = sorted(data_dir.glob("research/hasoc2019/*-test.jsonl"))
    texts = [example.post.text for file in files for example in read_examples(file)][::5]
    return [*texts, " ".join(texts[:40])]


@pytest.fixture(scope="module")
def fast():
    return Classifier.load("fast")


@pytest.fixture
def as_if_on_a_gpu(fast, monkeypatch):
    """What a GPU runs, on torch's CPU device."""
    monkeypatch.setattr(CBiGRU, "cuda", lambda network: network)
    for module in scorers, cbigru:
        monkeypatch.setattr(module, "choose_device", lambda _: "cuda")
    return lambda: Classifier.load("fast")


def test_the_kernel_agrees_with_torch_on_real_posts(fast, real_texts, as_if_on_a_gpu, monkeypatch):
    monkeypatch.setattr(CBiGRU, "half", lambda network: network)
    kernel, network = (each._scorer.score(real_texts).logits for each in (fast, as_if_on_a_gpu()))
    assert kernel[:, 0].max() > 2
    assert (kernel != network).any()
    np.testing.assert_allclose(kernel, network, atol=1e-4, rtol=0)


def test_half_precision_keeps_scores_within_a_hundredth(fast, real_texts, as_if_on_a_gpu):
    texts = real_texts[:600]
    exact, halved = ([v.score for v in on.classify(texts)] for on in (fast, as_if_on_a_gpu()))
    assert 1e-5 < np.abs(np.subtract(exact, halved)).max() < 1e-2


def test_a_slice_is_tokenised_while_the_gpu_scores_another(as_if_on_a_gpu, monkeypatch):
    together, predict = threading.Barrier(2, timeout=60), CBiGRU.predict

    def meeting(*arguments):
        together.wait()
        return predict(*arguments)

    monkeypatch.setattr(CBiGRU, "predict", meeting)
    assert len(as_if_on_a_gpu().classify(["good morning"] * 500)) == 500


def test_a_post_scores_the_same_alone_as_in_any_batch(classifier, real_texts):
    together = [verdict.score for verdict in classifier.classify(real_texts)]
    backwards = [verdict.score for verdict in classifier.classify(real_texts[::-1])]
    alone = [classifier.classify([text])[0].score for text in real_texts]
    assert together == alone == backwards[::-1]


@pytest.fixture
def odd_network():
    """No width is a multiple of four, and weights are large enough to saturate the gates."""
    torch.manual_seed(0)
    shape = Shape(embedding_width=7, filters=5, hidden_width=3, dense_width=9)
    network = CBiGRU(shape, tokens=30, outputs=5).eval()
    network.onward.weight_ih_l0.data *= 10
    return network


UNSEEN = np.random.default_rng(0).normal(size=(4, 7)).astype(np.float32)


def random_spans():
    ends = np.arange(1, 12).cumsum()
    return Slices.ending(np.random.default_rng(0).integers(1, 34, ends[-1], np.int32), ends)


def test_the_kernel_agrees_with_torch_for_odd_shapes_and_rare_tokens(odd_network, monkeypatch):
    monkeypatch.setattr(cpu, "_TABLE_BYTES", 10 * 14 * 5 * 4)
    kernel = cpu.CpuNetwork(odd_network.weights()).predict(UNSEEN, random_spans())
    np.testing.assert_allclose(kernel, odd_network.predict(UNSEEN, random_spans()), atol=1e-5)


def test_padding_never_reaches_a_torch_score(odd_network):
    def logits(spans, width):
        return odd_network(torch.from_numpy(spans.padded(width)), torch.from_numpy(UNSEEN))

    spans = random_spans()
    alone = [logits(spans.take([n]), n + 1) for n in range(11)]
    torch.testing.assert_close(logits(spans, 150), torch.cat(alone), atol=1e-6, rtol=0)


def test_running_out_of_memory_halves_the_batch(odd_network):
    def cramped(network, inputs):
        if inputs[0].numel() > room:
            raise torch.OutOfMemoryError

    expected, room = odd_network.predict(UNSEEN, random_spans()), 25
    odd_network.register_forward_pre_hook(cramped)
    np.testing.assert_allclose(odd_network.predict(UNSEEN, random_spans()), expected, atol=1e-6)
    room = 5
    with pytest.raises(torch.OutOfMemoryError):
        odd_network.predict(UNSEEN, random_spans())


@pytest.mark.parametrize("name", ["convolutions.1.bias", "backward.bias_hh_l0", "dense.bias"])
def test_a_nan_in_the_weights_is_not_hidden_by_the_kernel(odd_network, name):
    weights = odd_network.weights()
    weights[name][0] = np.nan
    assert np.isnan(cpu.CpuNetwork(weights).predict(UNSEEN, random_spans())).all()
