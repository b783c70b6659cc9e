import functools

import pytest
import torch
from transformers import BertConfig, BertForSequenceClassification, BertModel, BertTokenizer

from tests.models import toy

_PIECES = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *toy.WORDS]


def _tiny_bert(architecture, folder, **options):
    torch.manual_seed(0)
    torch.set_num_threads(1)
    config = BertConfig(
        vocab_size=len(_PIECES),
        hidden_size=64,
        num_hidden_layers=2,
        num_attention_heads=2,
        intermediate_size=32,
        max_position_embeddings=64,
        **options,
    )
    tokenizer = BertTokenizer(vocab={piece: n for n, piece in enumerate(_PIECES)})
    tokenizer.save_pretrained(folder)
    return tokenizer, architecture(config)


@pytest.fixture(scope="session")
def encoder(tmp_path_factory):
    """In place of pretraining, the words that matter have dimensions to themselves."""
    folder = tmp_path_factory.mktemp("encoder")
    _, model = _tiny_bert(BertModel, folder)
    table = model.get_input_embeddings().weight.data
    for dimension, word in enumerate([*toy.MARKERS.values(), *toy.TARGETS.values()]):
        table[_PIECES.index(word), dimension] = 1
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def hub_classifier(tmp_path_factory):
    """Somebody else's model of the toy task, with labels of its own."""
    folder = tmp_path_factory.mktemp("classifier")
    labels = {0: "rude", 1: "fine", 2: "vile"}
    tokenizer, model = _tiny_bert(BertForSequenceClassification, folder, id2label=labels)
    rows = toy.posts(48, seed=2)
    batch = tokenizer([row["text"] for row in rows], padding=True, return_tensors="pt")
    truth = torch.tensor([{None: 1, "HATE": 2}.get(row["category"], 0) for row in rows])
    optimiser = torch.optim.Adam(model.parameters(), 0.003)
    for _ in range(40):
        optimiser.zero_grad()
        model(**batch, labels=truth).loss.backward()
        optimiser.step()
    model.save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def recipes(encoder, hub_classifier):
    return {
        kind: recipe.replace("ENCODER", str(encoder)).replace("CLASSIFIER", str(hub_classifier))
        for kind, recipe in toy.RECIPES.items()
    }


@pytest.fixture(scope="session")
def labelled(tmp_path_factory):
    return toy.write(tmp_path_factory.mktemp("data") / "toy.jsonl", toy.posts(240))


@pytest.fixture(scope="session")
def bundle(recipes, labelled, tmp_path_factory):
    """The folder of a model of the given kind, trained by the command when first asked for."""

    @functools.cache
    def trained(kind):
        out = tmp_path_factory.mktemp(kind) / "model"
        toy.succeeded(toy.train(out, recipes[kind], labelled))
        return out

    return trained


@pytest.fixture
def out(tmp_path):
    return tmp_path / "model"
