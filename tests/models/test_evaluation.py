"""`postsieve evaluate`: its figures against scikit-learn's, and its report."""

import json
import random
from html.parser import HTMLParser

import numpy as np
import pytest
from sklearn import metrics
from sklearn.calibration import calibration_curve

from tests.models import toy
from worker import Classifier
from worker.evaluation.quality import CLASSES


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.attributes, self.texts = [], [], []
        self.posts, self._in_post = [], False
        self.feed(path.read_text())

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes += attributes
        if ("dir", "auto") in attributes:
            self.posts.append("")
            self._in_post = True

    def handle_endtag(self, tag):
        self._in_post &= tag != "p"

    def handle_data(self, data):
        self.texts.append(data)
        if self._in_post:
            self.posts[-1] += data


@pytest.fixture(scope="module")
def noisy():
    """Posts of which a third have another post's labels."""
    rows, chance = toy.posts(300, seed=1), random.Random(0)
    return [
        chance.choice(rows) | {"id": row["id"], "text": row["text"]} if n % 3 == 0 else row
        for n, row in enumerate(rows)
    ]


@pytest.fixture
def evaluate(bundle, tmp_path):
    def run(rows, *arguments):
        file = toy.write(tmp_path / "posts.jsonl", rows)
        return toy.run("evaluate", file, "--model", bundle("linear"), *arguments)

    return run


def test_the_figures_do_not_differ_from_scikit_learns(evaluate, bundle, noisy):
    results = json.loads(evaluate(noisy, "--json").stdout)["results"]
    cells = [(result["lang"], result["task"]) for result in results]
    assert cells == [(lang, task) for lang in ("all", "de", "en") for task in "ABC"]
    classifier = Classifier.load(bundle("linear"))
    for result in results:
        rows = [row for row in noisy if result["lang"] in ("all", row["lang"])]
        verdicts = classifier.classify(rows)
        field = {"A": "label", "B": "category", "C": "target"}[result["task"]]
        pair = [r[field] or "NONE" for r in rows], [getattr(v, field) or "NONE" for v in verdicts]
        labels = list(CLASSES[result["task"]])
        precision, recall, f1, _ = metrics.precision_recall_fscore_support(*pair, labels=labels)
        assert result["macro_f1"] == pytest.approx(f1.mean())
        assert list(result["precision"].values()) == pytest.approx(precision)
        assert list(result["recall"].values()) == pytest.approx(recall)
        confusion = [list(row.values()) for row in result["confusion"].values()]
        assert confusion == metrics.confusion_matrix(*pair, labels=labels).tolist()
        if result["task"] == "A":
            hof, scores = [row["label"] == "HOF" for row in rows], [v.score for v in verdicts]
            assert result["auc"] == pytest.approx(metrics.roc_auc_score(hof, scores))
            observed, predicted = calibration_curve(hof, scores, n_bins=10)
            counts, _ = np.histogram(scores, 10, (0, 1))
            gap = np.average(abs(observed - predicted), weights=counts[counts > 0])
            assert result["calibration_error"] == pytest.approx(gap)


def test_the_interval_does_not_differ_from_resampling_posts(evaluate, bundle, noisy):
    truth = np.array([row["label"] == "HOF" for row in noisy])
    called = np.array([each.flagged for each in Classifier.load(bundle("linear")).classify(noisy)])
    draws = np.random.default_rng(1).integers(len(noisy), size=(400, len(noisy)))
    f1 = [metrics.f1_score(truth[rows], called[rows], average="macro") for rows in draws]
    result, *_ = json.loads(evaluate(noisy, "--json").stdout)["results"]
    assert result["interval"] == pytest.approx(np.quantile(f1, [0.025, 0.975]), abs=0.01)


def test_the_text_does_not_leave_out_what_the_json_has(evaluate, noisy):
    rows = [*noisy, {"text": "no label here"}]
    text = evaluate(rows).stdout
    assert "300 labelled posts; 1 with no label" in text
    for result in json.loads(evaluate(rows, "--json").stdout)["results"]:
        figures = [result["macro_f1"], *result["interval"], result["auc"]]
        figures += [result["calibration_error"], *result["precision"].values()]
        assert all(f"{figure:.3f}" in text for figure in figures if figure is not None)
        assert f"{result['lang']}, task {result['task']}" in text


def test_a_file_with_no_labels_is_not_refused(evaluate, tmp_path):
    texts = [("de", "lovely park"), ("en", "lovely bus"), ("en", "you dimwit")]
    rows = [{"lang": lang, "text": text, "label": None} for lang, text in texts]
    rates = json.loads(evaluate(rows, "--json").stdout)["flag_rates"]
    assert {rate["lang"]: rate["share"] for rate in rates} == {"all": 1 / 3, "de": 0, "en": 0.5}
    assert "50.0%" in evaluate(rows, "--report", tmp_path / "report.html").stdout
    assert "50.0%" in Page(tmp_path / "report.html").texts


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("start", [0, 1])
def test_a_file_with_one_label_gets_no_auc_and_no_warning(evaluate, start, tmp_path):
    result = evaluate(toy.posts(12)[start::2], "--json", "--report", tmp_path / "report.html")
    assert json.loads(result.stdout)["results"][0]["auc"] is None


def test_an_empty_file_is_not_reported_on(evaluate):
    assert "has no post" in toy.refusal(evaluate([]))


def test_the_report_neither_runs_posts_nor_loads_anything(evaluate, noisy, tmp_path):
    markup = 'you dimwit </td><script>alert(1)</script><img src="x.png"> {{ 7 * 7 }} &amp;'
    wrong = {"id": "<blink>", "text": markup, "label": "NOT"}
    toy.succeeded(evaluate([*noisy[1::3], wrong], "--report", tmp_path / "report.html"))
    page = Page(tmp_path / "report.html")
    assert {"<blink>", "Calibration", "Precision and recall of HOF"} <= set(page.texts)
    assert markup in page.posts
    assert not {"script", "img", "link", "blink"} & set(page.tags)
    links = [value for name, value in page.attributes if name.endswith(("href", "src"))]
    assert all(link.startswith("#") for link in links)


def test_the_worst_errors_are_not_crowded_out(evaluate, bundle, tmp_path):
    rows = [row | {"label": "NOT"} for row in toy.posts(100)]
    toy.succeeded(evaluate(rows, "--report", tmp_path / "report.html"))
    ranked = sorted(Classifier.load(bundle("linear")).classify(rows), key=lambda v: -v.score)
    assert Page(tmp_path / "report.html").posts == [verdict.text for verdict in ranked[:20]]


@pytest.mark.parametrize("name", ["no/folder.html", ".", "posts.jsonl"])
def test_an_unusable_report_path_is_not_found_out_last(evaluate, name, tmp_path, monkeypatch):
    monkeypatch.delattr(Classifier, "load")
    assert "another --report" in toy.refusal(evaluate(toy.posts(4), "--report", tmp_path / name))


def test_a_failed_evaluation_leaves_no_empty_report(evaluate, tmp_path):
    toy.refusal(evaluate([{"text": "a", "label": "odd"}], "--report", tmp_path / "report.html"))
    assert not (tmp_path / "report.html").exists()
