"""Bundles that the first release wrote, in format 1, still open and give the same scores."""

import json
import shutil
from pathlib import Path

import pytest

from tests.models import toy
from worker import Classifier
from worker.errors import ModelError
from worker.scorers.bundle import RETIRED, Bundle

FOLDER = Path(__file__).with_name("format1")
RECORDED = json.loads((FOLDER / "verdicts.json").read_text())


@pytest.fixture(autouse=True)
def _paths_start_at_the_bundles(monkeypatch):
    monkeypatch.chdir(FOLDER)


def folder_of(name):
    return RETIRED / name if name in ("default", "fast") else FOLDER / name


@pytest.mark.parametrize("name", RECORDED)
def test_a_sentence_has_the_score_that_it_had(name):
    before = toy.contents(folder_of(name))
    verdicts = Classifier.load(folder_of(name)).classify([each["text"] for each in RECORDED[name]])
    for verdict, recorded in zip(verdicts, RECORDED[name], strict=True):
        assert verdict.score == pytest.approx(recorded["score"], abs=2e-5)
        assert verdict.scores == pytest.approx(recorded["scores"], abs=2e-5)
        assert (verdict.lang, verdict.threshold) == (recorded["lang"], recorded["threshold"])
        assert verdict.harms == {}
    assert toy.contents(folder_of(name)) == before


def test_a_policy_that_was_tuned_for_the_old_id_is_not_called_stale(tmp_path, caplog):
    policy = tmp_path / "policy.toml"
    for tuned_on, is_stale in ("linear", False), ("cbigru", True):
        policy.write_text(f'tuned_for = "{RECORDED[tuned_on][0]["model"]}"')
        Classifier.load(FOLDER / "linear", policy=policy)
        assert ("was tuned for" in caplog.text) == is_stale


def test_cascades_on_the_retired_models_find_them():
    for folder in FOLDER / "cascade-on-default", RETIRED / "accurate":
        assert Bundle.open(folder).first_stage().folder == RETIRED / "default"


def test_a_cascade_whose_first_stage_is_gone_says_where_to_put_it(out):
    shutil.copytree(FOLDER / "cascade", out)
    fields = json.loads((out / "manifest.json").read_text())
    fields["first_stage"]["model"] = "gone"
    (out / "manifest.json").write_text(json.dumps(fields))
    with pytest.raises(ModelError, match="first-stage"):
        Classifier.load(out)
    shutil.copytree(FOLDER / "linear", out / "first-stage")
    recorded = RECORDED["cascade"][1]
    (verdict,) = Classifier.load(out).classify([recorded["text"]])
    assert verdict.score == pytest.approx(recorded["score"], abs=2e-5)


def test_an_old_bundle_can_be_adapted_built_on_and_replaced(recipes, labelled, out):
    shutil.copytree(FOLDER / "boosted", out)
    stage = 'first_stage = { model = "cascade", unsure = [0.1, 0.9] }'
    for recipe, *options in (recipes["boosted"] + stage,), (toy.CBIGRU, "--init", "cbigru"):
        toy.succeeded(toy.train(out, recipe, labelled, *options))
        verdicts = Classifier.load(out).classify(["you dimwit the bus", "the lovely park"])
        assert [verdict.flagged for verdict in verdicts] == [True, False]


@pytest.mark.parametrize(
    ("change", "named"),
    [({"treshold": 0.9}, "'treshold'"), ({"heads": []}, "damaged"), ({"window": 0}, "window")],
)
def test_an_edited_manifest_gets_one_line(change, named, out):
    shutil.copytree(FOLDER / "linear", out)
    manifest = out / "manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(ModelError, match=named):
        Bundle.open(out)
