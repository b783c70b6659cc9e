import json

import pytest

from worker.errors import FileError
from worker.inputs import ReadOptions, read_examples


@pytest.fixture
def examples(write):
    return lambda name, content, **options: list(
        read_examples(write(name, content), ReadOptions(**options))
    )


@pytest.fixture
def labels(examples):
    return lambda *file, **options: [
        (example.label, example.category, example.target) for example in examples(*file, **options)
    ]


@pytest.mark.parametrize(
    ("yes", "no"),
    [
        ("HOF", "not"),
        (1, 0),
        ("1.0", "0.0"),
        (True, False),
        (" Yes", "no."),
        ("toxic", "Not Toxic"),
    ],
)
def test_usual_label_values_are_not_refused_or_swapped(labels, yes, no):
    content = json.dumps([{"text": "no", "Label": value} for value in (yes, no, None, "")])
    assert [label for label, *_ in labels("a.json", content)] == ["HOF", "NOT", None, None]


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        ("a.tsv", "text\ttask_1\ttask_2\ttask_3\nhi\tHOF\tPRFN\tUNT\n", ("HOF", "PRFN", "UNT")),
        ("a.tsv", "tweet\tsubtask_a\tsubtask_b\nhi\tOFF\tTIN\n", ("HOF", None, "TIN")),
        ("a.txt", "du Gurke\tOFFENSE\tINSULT\n", ("HOF", "OFFN", None)),
        ("a.csv", "text,label,category,target\nhi,1,sports,0.7\n", ("HOF", None, None)),
        ("a.csv", "text,label,category\nhi,NOT,HATE\n", ("NOT", None, None)),
        ("a.csv", "text,toxic\nyes,yes\n", ("HOF", None, None)),
        ("a.csv", "id,text\n1,hi\n", (None, None, None)),
        ("a.csv", "good day,0,1\n", (None, None, None)),
    ],
)
def test_label_columns_are_neither_missed_nor_invented(labels, name, content, expected):
    assert labels(name, content) == [expected]


def test_a_chosen_label_column_is_not_overridden(labels):
    hof = [("HOF", None, None)]
    assert labels("a.csv", "text,label,Mine\nhi,0,1\n", label_column="mine") == hof
    assert labels("a.csv", "good day,0,1\n", text_column=1, label_column=3) == hof
    assert labels("a.jsonl", '{"text": "hi", "label": 0, "Mine": 1}', label_column="mine") == hof


@pytest.mark.parametrize("value", ["maybe", "2", "-1", "1.5", "10", "?"])
def test_an_unknown_label_is_not_guessed(labels, value):
    with pytest.raises(FileError) as caught:
        labels("a.csv", f"text,label\none,0\ntwo,{value}\n")
    assert f"a.csv: line 3: {value!r}" in str(caught.value)


@pytest.mark.parametrize(
    ("name", "content", "options", "cause"),
    [
        ("a.csv", "text,label\none,two,0\n", {}, "line 2: expected 2 cells"),
        ("a.csv", "text,toxic,abusive\nhi,0,1\n", {}, "'toxic' or 'abusive'.*--label-column"),
        ("a.csv", "text,label\nhi,0\n", {"label_column": "lable"}, "matches no column"),
        ("a.jsonl", '{"text": "hi"}', {"label_column": "lable"}, "no row has"),
        ("a.csv", "text,label\nhi,0\n", {"harm_columns": ("spam",)}, "no row has the --harm"),
        ("a.csv", "text,label,decision\nhi,0,1\n", {}, "'label' or 'decision'"),
        ("a.csv", "text,label\nhi,clean#toxic\n", {}, "both HOF and NOT"),
        ("a.csv", "text,threat\nhi,3\n", {}, "'3' in 'threat' is not a share"),
        ("a.jsonl", '{"text": "hi", "harms": ["threat"]}', {}, "must be an object"),
        ("a.csv", "text,label,weight\nhi,0,-1\n", {}, "'-1' in 'weight'"),
    ],
)
def test_training_does_not_go_on_with_a_doubtful_file(labels, name, content, options, cause):
    with pytest.raises(FileError, match=cause):
        labels(name, content, **options)


@pytest.mark.parametrize(
    ("raw", "twin"),
    [
        ("germeval2018/germeval2018.training.txt", "open/germeval2018/de-train"),
        ("germeval2018/germeval2018.test.txt", "open/germeval2018/de-test"),
        ("hasoc2019/english_dataset.tsv", "research/hasoc2019/en-train"),
        ("hasoc2019/german_dataset.tsv", "research/hasoc2019/de-train"),
        ("hasoc2019/hindi_dataset.tsv", "research/hasoc2019/hi-train"),
        ("hasoc2019/hasoc2019_en_test-2919.tsv", "research/hasoc2019/en-test"),
        ("hasoc2019/hasoc_de_test_gold.tsv", "research/hasoc2019/de-test"),
        ("hasoc2019/hasoc2019_hi_test_gold_2919.tsv", "research/hasoc2019/hi-test"),
        ("hasoc2021/en_Hasoc2021_train.csv", "research/hasoc2021/en-train"),
        ("hasoc2021/hi_Hasoc2021_train.csv", "research/hasoc2021/hi-train"),
        ("hasoc2021/mr_Hasoc2021_train.xlsx", "open/mold/mr-train"),
        ("olid/olid-training-v1.0.tsv", "research/olid/en-train"),
        ("olid/testset-levela.tsv", "research/olid/en-test"),
    ],
)
def test_a_published_corpus_loses_and_merges_no_row(data_dir, raw, twin):
    examples = read_examples(data_dir / "raw" / raw)
    lines = (data_dir / f"{twin}.jsonl").read_bytes().splitlines()
    for example, expected in zip(examples, map(json.loads, lines), strict=True):
        assert example.post.text == expected["text"]
        if "testset" not in raw:  # its labels are published apart
            found = example.label, example.category, example.target
            assert found == (expected["label"], expected["category"], expected["target"])


def test_a_label_may_be_a_share_and_a_row_may_have_a_weight(examples):
    rows = examples("a.csv", "text;decision;weight\na;0.5;2\nb;0,25;\nc;HOF;0.5\nd;;\n")
    assert [(row.label, row.hof_share, row.weight) for row in rows] == [
        ("HOF", 0.5, 2),
        ("NOT", 0.25, 1),
        ("HOF", 1, 0.5),
        (None, None, 1),
    ]


def test_jigsaws_columns_need_no_option(examples):
    header = "id,comment_text,toxic,severe_toxic,obscene,threat,insult,identity_hate"
    [row] = examples("a.csv", f"{header}\n7,hi,1,0,1,,0.4,0\n")
    assert row.label == "HOF"
    assert row.harms == {"severe": 0, "profanity": 1, "insult": 0.4, "identity_attack": 0}


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("a.jsonl", '{"text": "hi", "label": null, "harms": {"spam": 1, "threat": null}}', {}),
        ("a.csv", 'text,harms\nhi,"{""spam"": 1}"\n', {}),
        ("a.csv", "text,harms.spam,harms.threat\nhi,1,\n", {}),
        ("a.csv", "text,Spam,other\nhi,yes,1\n", {"harm_columns": ("spam",)}),
    ],
)
def test_a_row_may_have_harms_and_no_label(examples, name, content, options):
    [row] = examples(name, content, **options)
    assert (row.label, row.harms) == (None, {"spam": 1})


def annotation(*choices, **rest):
    return {"result": [{"from_name": "label", "value": {"choices": list(choices)}}], **rest}


def test_label_studios_annotators_give_a_share(examples):
    said = [annotation("insult", "toxic"), annotation("toxic"), annotation("clean")]
    ignored = [annotation("clean", was_cancelled=True), {"result": []}]
    tasks = [
        {"id": 7, "data": {"text": "one"}, "annotations": said + ignored},
        {"id": 8, "data": {"text": "two"}, "annotations": [], "predictions": said},
    ]
    first, second = examples("a.json", json.dumps(tasks))
    assert (first.post.id, first.hof_share, first.category) == ("7", pytest.approx(2 / 3), "OFFN")
    assert second.label is None


def test_several_choices_in_a_label_studio_table_are_one_label(labels):
    content = 'text,label\nhi,"{""choices"": [""toxic"", ""insult""]}"\n'
    assert labels("a.csv", content) == [("HOF", "OFFN", None)]
