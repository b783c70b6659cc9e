import json
import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from aiokafka import ConsumerRecord
from hypothesis import given, settings
from hypothesis import strategies as st

from worker import Classifier, Post, Verdict
from worker.errors import BadPostError, ModelError
from worker.scorers import load_scorer
from worker.scorers.outputs import output_width
from worker.scorers.scored import Scored
from worker.settings import Settings
from worker.stream.sieve import Sieve

INSULT, HARMLESS = "You are a stupid idiot.", "The bus to the library leaves at nine."


def test_strings_and_objects_get_verdicts_in_order(classifier):
    first, second, third = classifier.classify(
        [INSULT, {"id": "7", "text": HARMLESS, "lang": "en-GB"}, {"text": "Hej då", "lang": "sv"}]
    )
    assert (first.id, first.label, first.reason, first.queues) == (
        "0",
        "HOF",
        "score",
        ["posts.flagged"],
    )
    assert first.category == max(first.scores, key=first.scores.get)
    assert (second.id, second.label, second.reason, second.category) == ("7", "NOT", None, None)
    assert [each.lang_supported for each in (first, second, third)] == [True, True, False]


@pytest.mark.parametrize("text", ["", " \t\n\u200b", "https://example.org/a"])
def test_a_post_with_no_words_is_not_flagged(classifier, text):
    [verdict] = classifier.classify([text])
    assert (verdict.label, verdict.score) == ("NOT", 0)


def test_abuse_at_the_end_of_a_long_post_is_seen(classifier):
    long = f"{HARMLESS} " * 2500
    harmless, abusive = classifier.classify([long, long + "Shut up, you fucking idiot."])
    assert (harmless.flagged, abusive.flagged) == (False, True)


def test_verdict_id_is_equal_in_a_duplicate_and_differs_in_an_edit(classifier):
    post = {"id": "1", "text": "2 a", "lang": "en"}
    changes = [{}, {"likes": 3}, {"text": "2 b"}, {"lang": "de"}, {"id": "12", "text": " a"}]
    ids = [verdict.verdict_id for verdict in classifier.classify(post | each for each in changes)]
    assert ids[0] == ids[1]
    assert len(set(ids)) == 4


@pytest.mark.parametrize("number", [2**63, -(2**70), 1e-7, 1e22])
def test_a_verdict_is_written_as_pydantic_would_write_it(classifier, number):
    [verdict] = classifier.classify([{"text": f"{INSULT}\x00ä😀", "number": number}])
    assert json.loads(verdict.to_json()) == json.loads(verdict.model_dump_json())
    assert json.loads(verdict.to_json())["meta"] == {"number": number}


def test_threads_change_no_verdict(classifier):
    texts = [f"{INSULT if n % 3 else HARMLESS} {n}" for n in range(777)]
    threaded = Classifier.load(settings=Settings(threads=3))
    assert threaded.classify(texts) == classifier.classify(texts)


def test_a_lone_string_is_not_scored_letter_by_letter(classifier):
    with pytest.raises(TypeError, match="list"):
        classifier.classify(INSULT)


def test_a_nan_never_passes_as_clean(classifier):
    width = output_width(classifier.bundle.manifest.outputs)

    def score(texts):
        return Scored.of_whole_texts(
            texts, np.array([[np.nan if "bad" in t else 0] * width for t in texts], np.float32)
        )

    shaky = Classifier(classifier.bundle, SimpleNamespace(score=score), classifier.policy)
    with pytest.raises(ModelError, match="NaN"):
        shaky.classify(["bad"])
    outcomes = shaky.classify_each([Post(text=text) for text in ("a", "bad", "b")])
    assert [type(outcome) for outcome in outcomes] == [Verdict, BadPostError, Verdict]


def test_a_post_that_breaks_the_model_is_logged_and_changes_no_other_id(classifier, caplog):
    real = load_scorer(classifier.bundle, Settings())

    def score(texts):
        if "secret" in texts:
            raise ValueError(texts)
        return real.score(texts)

    shaky = Classifier(classifier.bundle, SimpleNamespace(score=score), classifier.policy)
    outcomes = shaky.classify_each([Post(text=text) for text in ("a", "b", "secret", "c", "d")])
    assert [getattr(each, "id", None) for each in outcomes] == ["0", "1", None, "3", "4"]
    assert caplog.text.count("ValueError at") == 1
    assert "'secret'" not in caplog.text


@pytest.mark.parametrize(
    "part", ["policy.Policy.decide", "policy.Policy.mask", "scorers.scored.Scored.explain"]
)
def test_a_bug_in_the_policy_or_in_evidence_is_not_blamed_on_a_post(classifier, monkeypatch, part):
    monkeypatch.setattr(f"worker.{part}", lambda *_, **__: 1 / 0)
    with pytest.raises(ZeroDivisionError):
        classifier.classify_each([Post(text=HARMLESS), Post(text=INSULT)])


def test_serving_default_on_a_cpu_imports_no_torch():
    program = (
        "import sys, worker; worker.Classifier.load().classify(['hi']); worker.app;"
        "print(*{'torch', 'transformers', 'lightgbm', 'nltk'} & set(sys.modules))"
    )
    ran = subprocess.run(
        [sys.executable, "-c", program], capture_output=True, text=True, check=True
    )
    assert ran.stdout == "\n"


@pytest.fixture(scope="module")
def sieve(classifier):
    return Sieve(Settings(), classifier)


anything = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(st.characters()),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=4,
)
optional = dict.fromkeys(["id", "lang", "author", "created_at", "meta", "source"], anything)
posts = st.fixed_dictionaries({"text": st.text(st.characters())}, optional=optional)


def sift(sieve, value):
    outputs = sieve.sift([ConsumerRecord("raw", 0, 0, 0, 0, None, value, None, -1, 0, ())])
    return outputs["posts.labelled"], outputs["posts.dead"]


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(st.none() | st.binary() | anything.map(lambda value: json.dumps(value).encode()))
def test_any_bytes_end_in_exactly_one_way(sieve, value):
    verdicts, letters = sift(sieve, value)
    assert len(verdicts) + len(letters) + (value is None) == 1
    assert all(letter.value == value for letter in letters)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(posts)
def test_no_optional_field_costs_a_post_its_verdict(sieve, post):
    [output], [] = sift(sieve, json.dumps(post).encode())
    assert 0 <= Verdict.model_validate_json(output.value).score <= 1
