"""What commit 0d18f47 wrote and documented still works.

In `released/`, that commit's `postsieve tune` wrote `tuned.toml`, and its classifier wrote
`verdicts.jsonl`. The other files are the examples in its manual, unchanged. The one for
Perspective runs in `tests/web/test_perspective.py`.
"""

import json
import re
from pathlib import Path

import jsonschema
import pytest

from tests.schemas import FOLDER
from worker import Classifier, Verdict

RELEASED = Path(__file__).with_name("released")
VERDICTS = (RELEASED / "verdicts.jsonl").read_text("utf-8").splitlines()


@pytest.mark.parametrize("line", VERDICTS, ids=range(len(VERDICTS)))
def test_a_stored_verdict_opens_whole_and_fits_the_schema(line):
    stored = json.loads(line)
    added = {"harms": {}, "sample_rate": None, "fingerprint": None}
    assert json.loads(Verdict.model_validate_json(line).to_json()) == stored | added
    jsonschema.validate(stored, json.loads((FOLDER / "verdict.schema.json").read_text()))


@pytest.mark.parametrize(
    ("file", "policy_id", "german_threshold"),
    [("tuned.toml", "tuned@1716bb", 0.856714), ("manual.toml", "forum@dba304", 0.7)],
)
def test_a_stored_policy_keeps_its_id_and_its_rules(model, file, policy_id, german_threshold):
    classifier = Classifier.load(model, policy=RELEASED / file)
    denied, german = classifier.classify(["lovely 🖕", "der vermin war heute wieder nicht da"])
    assert (denied.policy, denied.reason) == (policy_id, "deny_term")
    assert (german.threshold, german.queues[:2]) == (
        german_threshold,
        ["posts.flagged", "posts.flagged.hate"],
    )


def test_the_library_example_runs(capsys):
    exec((RELEASED / "library.py.txt").read_text(), {})
    assert re.fullmatch(r"0 NOT [\d.e-]+\n7 NOT [\d.e-]+\n", capsys.readouterr().out)
