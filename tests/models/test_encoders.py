"""Hugging Face models and LASER, through their real packages."""

import shutil
import sys

import huggingface_hub
import numpy as np
import pytest
import torch
import transformers

from tests.models import toy
from tests.support import unavailable
from worker import Classifier
from worker.errors import ModelError
from worker.scorers.bundle import Bundle
from worker.scorers.embeddings.hub import HubModel
from worker.scorers.embeddings.laser import FILES, LaserEncoder
from worker.scorers.embeddings.specs import HubSpec, LaserSpec

MINILM = "sentence-transformers/all-MiniLM-L6-v2"
MINILM_COMMIT = "1110a243fdf4706b3f48f1d95db1a4f5529b4d41"
LASER = LaserSpec(kind="laser")


@pytest.fixture(scope="module")
def laser_dir(tmp_path_factory):
    """Random weights in the published files' layout. The LSTM is as wide, but not as deep."""
    try:
        from laserembeddings.encoder import Encoder
    except ModuleNotFoundError:
        unavailable("laserembeddings is not installed: run make install")
    folder = tmp_path_factory.mktemp("laser")
    codes, vocabulary, checkpoint = (folder / name for name in FILES)
    letters = [letter + end for letter in "abcdefghijklmnopqrstuvwxyz" for end in ("", "@@")]
    pieces = ["th@@", "the", *letters]
    codes.write_text("t h 9\nth e</w> 8\n")
    vocabulary.write_text("".join(f"{piece} 5\n" for piece in pieces))
    dictionary = {piece: n for n, piece in enumerate(["<s>", "<pad>", "</s>", "<unk>", *pieces])}
    params = {
        "num_embeddings": len(dictionary),
        "padding_idx": 1,
        "embed_dim": 320,
        "hidden_size": 512,
        "num_layers": 1,
        "bidirectional": True,
    }
    torch.manual_seed(0)
    weights = Encoder(**params).state_dict()
    torch.save({"params": params, "model": weights, "dictionary": dictionary}, checkpoint)
    return folder


def test_a_hub_model_is_not_loaded_at_another_revision():
    try:
        huggingface_hub.hf_hub_download(MINILM, "config.json")
    except OSError as error:
        unavailable(f"the Hugging Face hub cannot be reached: {error}")
    model = HubModel(HubSpec(model=MINILM, revision=MINILM_COMMIT))
    assert model.spec.revision == MINILM_COMMIT
    late, delayed, cake = torch.from_numpy(
        model.encode(["The bus is late.", "Our coach has been delayed.", "I baked a cake."])
    )
    assert torch.cosine_similarity(late, delayed, 0) > torch.cosine_similarity(late, cake, 0) + 0.2
    assert len(HubModel(HubSpec(model=MINILM)).spec.revision) == len(MINILM_COMMIT)


@pytest.mark.parametrize("name", ["nobody/nothing", "./no/such/folder"])
def test_an_unknown_hub_model_does_not_go_unexplained(name, labelled, out, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    recipe = toy.RECIPES["boosted"].replace("ENCODER", name)
    assert f"cannot load '{name}'" in toy.refusal(toy.train(out, recipe, labelled))


def test_pooling_does_not_differ_from_the_mean_of_the_last_layers(encoder):
    text = "the bus was late"
    ids = transformers.AutoTokenizer.from_pretrained(encoder)(text, return_tensors="pt")
    with torch.no_grad():
        output = transformers.AutoModel.from_pretrained(encoder)(**ids, output_hidden_states=True)
    expected = torch.cat(output.hidden_states[1:]).mean(dim=(0, 1))
    found = HubModel(HubSpec(model=str(encoder), layers=2)).encode(["so", text])[1]
    np.testing.assert_allclose(found, expected, atol=1e-5)


def test_a_changed_encoder_folder_is_not_used(encoder, tmp_path):
    folder = shutil.copytree(encoder, tmp_path / "encoder")
    spec = HubModel(HubSpec(model=str(folder))).spec
    weights = folder / "model.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"1234")
    with pytest.raises(ModelError, match="not the one that this model was trained with"):
        HubModel(spec)


def test_an_encoder_is_not_adopted_with_a_random_head(encoder, out):
    recipe = toy.RECIPES["adopted"].replace("CLASSIFIER", str(encoder))
    assert "no weights for classifier" in toy.refusal(toy.train(out, recipe))


def test_wrong_hof_labels_do_not_hide_the_right_ones(recipes, out):
    recipe = recipes["adopted"].replace('"vile"', '"toxic"')
    assert "rude, fine, vile" in toy.refusal(toy.train(out, recipe))


def test_lasers_vectors_do_not_depend_on_the_batch(laser_dir):
    laser = LaserEncoder(LASER, laser_dir, device="cpu")
    texts = ["so", "the bus was late", "सुप्रभात", "the park", "\x01"]
    together = laser.encode(texts)
    assert together.shape == (5, 1024)
    assert len(np.unique(together[:4], axis=0)) == 4
    np.testing.assert_array_equal(together, [laser.encode([text])[0] for text in texts])


def test_a_laser_bundle_does_not_depend_on_where_the_weights_lie(
    laser_dir, recipes, out, tmp_path, monkeypatch
):
    recipe = recipes["boosted"].replace("layers = 2 }", 'layers = 2 }, { kind = "laser" }')
    rows = toy.posts(24)
    file = toy.write(tmp_path / "few.jsonl", rows)
    toy.succeeded(toy.train(out, recipe, file, laser_dir=laser_dir))
    assert f"max_feature_idx={64 + 1024 - 1}" in Bundle.open(out).read("booster-0.txt").decode()
    monkeypatch.setenv("POSTSIEVE_LASER_DIR", str(shutil.copytree(laser_dir, tmp_path / "moved")))
    assert toy.share_right(Classifier.load(out).classify(rows), rows, "label") == 1


def test_missing_laser_weights_do_not_wait_for_other_encoders(labelled, out, monkeypatch):
    monkeypatch.delattr(HubModel, "__init__")
    line = toy.refusal(toy.run("train", labelled, "--recipe", "hatemonitors-paper", "--out", out))
    assert "mkdir -p FOLDER && python -m laserembeddings download-models FOLDER" in line
    assert "POSTSIEVE_LASER_DIR" in line


def test_a_missing_laser_package_does_not_go_unnamed(laser_dir, monkeypatch):
    monkeypatch.setitem(sys.modules, "laserembeddings", None)
    with pytest.raises(ModelError, match="--no-deps laserembeddings"):
        LaserEncoder(LASER, laser_dir, device="cpu")


def test_a_cut_off_laser_download_does_not_go_unexplained(laser_dir, tmp_path):
    folder = shutil.copytree(laser_dir, tmp_path / "laser")
    (folder / FILES[-1]).write_bytes((folder / FILES[-1]).read_bytes()[:1000])
    with pytest.raises(ModelError, match="download-models"):
        LaserEncoder(LASER, folder, device="cpu")
