"""Model-written files in the layouts of platforms and labelling tools, and our own output."""

import csv
import io
import json
from collections import Counter
from pathlib import Path

import pytest
from click.testing import CliRunner

from worker.classifier import Classifier
from worker.cli.classify import classify
from worker.errors import FileError
from worker.inputs import InputFormat, ReadOptions, Skip, read_examples, read_rows

CASES = Path(__file__).parent / "cases"


@pytest.fixture(scope="module")
def classifier():
    return Classifier.load()


def outcomes(name, spec="posts"):
    return [row.outcome for row in read_rows(CASES / name, ReadOptions(InputFormat.parse(spec)))]


@pytest.mark.parametrize(
    ("name", "spec", "expected"),
    [
        ("x-v2.jsonl", "x-v2", [True] * 3),
        ("jetstream-v2.jsonl", "jetstream", [True, True, "not_a_post", "deletion", "not_a_post"]),
        ("debezium-flattened.jsonl", "connect", ["unchanged", "deletion"]),
    ],
)
def test_a_platforms_records_are_flagged_or_skipped(classifier, name, spec, expected):
    assert expected == [
        each if isinstance(each, Skip) else classifier.classify([each])[0].flagged
        for each in outcomes(name, spec)
    ]


def test_abuse_in_a_poll_or_an_image_description_is_flagged(classifier):
    verdicts = classifier.classify(outcomes("mastodon-poll-alt.jsonl", "mastodon"))
    assert [v.flagged for v in verdicts] == [v.meta["expect"] == "flag" for v in verdicts]


def test_a_line_in_a_cell_that_starts_with_a_number_is_no_new_post():
    texts = [post.text for post in outcomes("line-break-then-number.csv")]
    assert texts == ["you idiot\n2,000 people agree", "good morning"]


@pytest.mark.parametrize(
    ("name", "options", "unlabelled"),
    [
        ("labelstudio-native.json", {}, 0),
        ("doccano-list-labels.jsonl", {}, 1),
        ("doccano-multilabel.csv", {}, 0),
        ("fractional-labels.csv", {"label_column": "isHate"}, 0),
    ],
)
def test_a_labelling_tools_export_gives_its_labels(name, options, unlabelled):
    labels = Counter(each.label for each in read_examples(CASES / name, ReadOptions(**options)))
    assert labels == Counter({"HOF": 10, "NOT": 10, None: unlabelled})


@pytest.fixture(params=["jsonl", "csv"])
def exported(request, write):
    """Write what `classify` prints for an insult that its file labels NOT, with more columns."""

    def exported(**added):
        posts = write("posts.csv", "text,label\nyou are a worthless moron,NOT\n")
        printed = CliRunner().invoke(classify, [str(posts), "--output", request.param]).stdout
        if request.param == "jsonl":
            return write("verdicts.jsonl", json.dumps(json.loads(printed) | added))
        header, row = csv.reader(io.StringIO(printed))
        file = io.StringIO()
        csv.writer(file).writerows([[*header, *added], [*row, *added.values()]])
        return write("verdicts.csv", file.getvalue())

    return exported


def test_a_verdict_is_never_its_own_truth(exported):
    path = exported()
    with pytest.raises(FileError, match="which column is the truth"):
        list(read_examples(path))
    number = path.read_text().split(",").index("label") + 1 if path.suffix == ".csv" else "Label"
    for column in "label", "score", number:
        with pytest.raises(FileError, match="the model's own answer"):
            list(read_examples(path, ReadOptions(label_column=column)))


@pytest.mark.parametrize(("column", "option"), [("decision", None), ("mine", "mine")])
def test_a_verdict_with_a_decision_keeps_nothing_that_the_model_said(exported, column, option):
    path = exported(**{column: "HOF", "category": "HATE", "harms.threat": 0.9})
    [example] = read_examples(path, ReadOptions(label_column=option))
    assert (example.label, example.category, example.harms) == ("HOF", None, {})


@pytest.mark.parametrize("exported", ["jsonl"], indirect=True)
def test_the_label_that_a_post_came_with_is_under_meta(exported):
    [example] = read_examples(exported(), ReadOptions(label_column="meta.label"))
    assert example.label == "NOT"
