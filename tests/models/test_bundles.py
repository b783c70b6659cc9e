"""Writing a bundle loses nothing, and opening a bad one says what to do."""

import json
import shutil
import sys
from pathlib import Path

import pytest

from tests.models import toy
from worker import Classifier
from worker.scorers.bundle import Bundle

LINEAR = toy.RECIPES["linear"]


def classify(model):
    return toy.run("classify", "--text", "good morning", "--model", model)


@pytest.fixture
def old(bundle, out):
    return shutil.copytree(bundle("linear"), out)


@pytest.mark.parametrize(
    ("method", "name"), [("write_bytes", "manifest.json"), ("rename", "model"), ("rename", "new")]
)
def test_an_interrupted_run_does_not_cost_the_old_bundle(method, name, old, labelled, monkeypatch):
    def interrupting(path, *arguments):
        if path.name == name:
            raise KeyboardInterrupt
        return original(path, *arguments)

    before, original = toy.contents(old), getattr(Path, method)
    monkeypatch.setattr(Path, method, interrupting)
    assert "Aborted" in toy.train(old, LINEAR + "inverse_penalty = 1", labelled).stderr
    assert toy.contents(old) == before
    assert {path.name for path in old.parent.iterdir()} == {"model", "model.toml"}


def test_training_again_leaves_nothing_of_the_old_bundle(bundle, labelled, out):
    shutil.copytree(bundle("boosted"), out)
    toy.succeeded(toy.train(out, LINEAR, labelled))
    assert toy.contents(out) == toy.contents(bundle("linear"))


def test_a_link_to_a_bundle_is_not_replaced_by_a_folder(old, labelled):
    link = old.with_name("current")
    link.symlink_to(old)
    toy.succeeded(toy.train(link, LINEAR + "threshold = 0.9", labelled))
    assert link.is_symlink()
    assert Bundle.open(old).manifest.threshold == 0.9


@pytest.mark.parametrize("name", ["notes.txt", "manifest.json"])
def test_out_does_not_destroy_other_files(name, old, labelled):
    (old / name).write_text('{"name": "my web app"}')
    before = toy.contents(old)
    assert f"{name}, which would be lost" in toy.refusal(toy.train(old, LINEAR, labelled))
    assert toy.contents(old) == before


def test_out_does_not_replace_a_file(labelled, out):
    out.write_text("mine")
    assert "cannot write" in toy.refusal(toy.train(out, LINEAR, labelled))
    assert out.read_text() == "mine"


def test_out_does_not_remove_the_current_folder(labelled, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert "inside it" in toy.refusal(toy.run("train", labelled, "--recipe=linear", "--out=."))


def test_a_changed_file_is_not_loaded(old):
    weights = old / "weights.safetensors"
    weights.write_bytes(weights.read_bytes()[:-4] + b"1234")
    assert "weights.safetensors is damaged (its checksum" in toy.refusal(classify(old))


def edit(folder, change):
    fields = json.loads((folder / "manifest.json").read_text())
    change(fields)
    (folder / "manifest.json").write_text(json.dumps(fields))


@pytest.mark.parametrize(
    ("change", "named"),
    [
        (lambda m: m.update(format_version=3), "upgrade postsieve"),
        (lambda m: m["outputs"][0].update(threshold=7), "'outputs.0.threshold' is wrong"),
        (lambda m: m["outputs"][0].update(treshold=0.9), "did you mean threshold?"),
        (lambda m: m["outputs"][0]["calibration"].update(slop=2), "did you mean slope?"),
        (lambda m: m.update(language=["en"]), "did you mean languages?"),
        (lambda m: m.update(outputs=[]), "'outputs' is wrong"),
        (lambda m: m["outputs"].reverse(), "the parent of 'TIN'"),
        (lambda m: m["outputs"].append({"name": "HATE"}), "are named 'HATE'"),
        (lambda m: m["outputs"][1].update(type="binary"), "has no classes"),
        (lambda m: m["checksums"].pop("languages.csv"), "no checksum for languages.csv"),
        (lambda m: m.update(kind="boosted"), "one or more encoders"),
        (lambda m: m.update(kind="cbigru"), "no checksum for vocabulary.json"),
        (lambda m: m["checksums"].update({"../model.toml": ""}), "'checksums"),
    ],
)
def test_an_edited_manifest_gets_one_line(change, named, old):
    edit(old, change)
    assert named in toy.refusal(classify(old))


@pytest.mark.parametrize("kind", toy.RECIPES)
def test_outputs_that_the_weights_do_not_have_get_one_line(bundle, kind, out):
    shutil.copytree(bundle(kind), out)
    edit(out, lambda m: m["outputs"].append({"name": "spam"}))
    assert "manifest.json is damaged" in toy.refusal(classify(out))


@pytest.mark.parametrize("kind", ["linear", "cbigru", "boosted", "fine-tuned"])
def test_weights_that_the_outputs_do_not_name_get_one_line(bundle, kind, out):
    shutil.copytree(bundle(kind), out)
    edit(out, lambda m: m["outputs"].pop(1))
    assert "manifest.json is damaged" in toy.refusal(classify(out))


def test_a_bundle_has_its_own_language_table(bundle, labelled, out, tmp_path):
    (tmp_path / "own.csv").write_text("word,en,cy\nbore,13,3\nda,13,3\nmorning,3,13\n")
    toy.succeeded(toy.train(out, LINEAR + 'language_table = "own.csv"', labelled))
    own, usual = (
        Classifier.load(each).classify(["bore da"])[0] for each in (out, bundle("linear"))
    )
    assert (own.score, own.lang) == (usual.score, "cy")
    assert usual.lang != "cy"
    assert own.model != usual.model


@pytest.mark.parametrize(
    "table", ["", "word,en\nbore,high\n", "word\nbore\n", "word,en,cy\nda,3\n"]
)
def test_a_wrong_language_table_gets_one_line(table, labelled, out, tmp_path):
    (tmp_path / "own.csv").write_text(table)
    result = toy.train(out, LINEAR + 'language_table = "own.csv"', labelled)
    assert "not a language table" in toy.refusal(result)


def test_a_missing_bundle_does_not_hide_the_shipped_ones(out):
    line = toy.refusal(classify(out))
    assert f"no model bundle at '{out}'" in line
    assert "default" in line


def test_a_missing_extra_does_not_go_unnamed(bundle, labelled, out, monkeypatch):
    boosted = bundle("boosted")
    monkeypatch.setitem(sys.modules, "lightgbm", None)
    for module in "worker.scorers.boosted", "worker.training.boosted":
        monkeypatch.delitem(sys.modules, module)
    assert "pip install '.[embeddings]'" in toy.refusal(classify(boosted))
    monkeypatch.setitem(sys.modules, "threadpoolctl", None)
    monkeypatch.delitem(sys.modules, "worker.training.train")
    assert "pip install '.[train]'" in toy.refusal(toy.train(out, LINEAR, labelled))
