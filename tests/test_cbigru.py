"""The CPU kernel against the torch network, which is also what a GPU runs."""

import numpy as np
import pytest
import torch

from worker.inputs import read_examples
from worker.scorers.cbigru import CBiGRUScorer, cpu, read_vocabulary, read_weights
from worker.scorers.cbigru.network import CBiGRU
from worker.scorers.cbigru.shape import Shape
from worker.text import Spans

torch.set_num_threads(1)


@pytest.fixture(scope="module")
def real_texts(data_dir):
    files = sorted(data_dir.glob("research/hasoc2019/*-test.jsonl"))
    texts = [example.post.text for file in files for example in read_examples(file)][::3]
    return [*texts, " ".join(texts[:40])]


def test_the_kernel_agrees_with_torch_on_real_posts(classifier, real_texts):
    bundle = classifier.bundle
    weights, vocabulary = read_weights(bundle), read_vocabulary(bundle)
    kernel, network = (
        CBiGRUScorer(vocabulary, each.predict, window=bundle.manifest.window).logits(real_texts)
        for each in (cpu.CpuNetwork(weights, threads=2), CBiGRU.from_weights(weights))
    )
    assert kernel[:, 0].max() > 2
    np.testing.assert_allclose(kernel, network, atol=1e-4, rtol=0)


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


def random_spans():
    ends = np.arange(1, 12).cumsum()
    ids = np.random.default_rng(0).integers(1, 30, ends[-1], np.int32)
    return Spans(ids, ends - np.arange(1, 12), ends)


def test_the_kernel_agrees_with_torch_for_odd_shapes_and_rare_tokens(odd_network, monkeypatch):
    monkeypatch.setattr(cpu, "_TABLE_BYTES", 10 * 14 * 5 * 4)
    kernel = cpu.CpuNetwork(odd_network.weights(), threads=1).predict(random_spans())
    np.testing.assert_allclose(kernel, odd_network.predict(random_spans()), atol=1e-5)


def test_padding_never_reaches_a_torch_score(odd_network):
    spans = random_spans()
    with torch.no_grad():
        padded = odd_network(torch.from_numpy(spans.padded(150)))
        alone = [odd_network(torch.from_numpy(spans.take([n]).padded(n + 1))) for n in range(11)]
    torch.testing.assert_close(padded, torch.cat(alone), atol=1e-6, rtol=0)


@pytest.mark.parametrize("name", ["convolutions.1.bias", "backward.bias_hh_l0", "dense.bias"])
def test_a_nan_in_the_weights_is_not_hidden_by_the_kernel(odd_network, name):
    weights = odd_network.weights()
    weights[name][0] = np.nan
    assert np.isnan(cpu.CpuNetwork(weights, threads=1).predict(random_spans())).all()
