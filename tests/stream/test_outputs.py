"""Whatever the record, the policy and the model's labels, every output fits a small topic."""

import json

import tomli_w
from aiokafka import ConsumerRecord
from aiokafka.producer.message_accumulator import BatchBuilder
from hypothesis import example, given, settings
from hypothesis import strategies as st

from worker import Classifier
from worker.settings import Settings
from worker.stream.outputs import MIN_TOPIC_BYTES, OutputRecord
from worker.stream.sieve import Sieve

LONGEST_TOPIC = "r" * 249
TERMS = ["🖕", "idiot", "a", "傻"]


def repeated(units, most):
    """Long values are drawn as a short unit and a count, since hypothesis draws few bytes."""
    return st.builds(lambda unit, n: unit * n, units, st.sampled_from([1, 64, 256, most]))


units = st.sampled_from(["😀", "\x00", '"', *(f"{term} " for term in TERMS)]) | st.text(max_size=4)
strings = repeated(units, 5000)
values = st.one_of(
    strings, st.just(10**4000), repeated(st.lists(st.integers(), max_size=2), 5000), st.none()
)
fields = dict.fromkeys(["id", "lang", "author", "created_at", "thread", "x" * 2000], values)
posts = st.fixed_dictionaries({"text": strings}, optional=fields)
blobs = st.none() | repeated(st.binary(max_size=4), 5000)
records = st.builds(
    lambda key, value, headers: ConsumerRecord(
        LONGEST_TOPIC, 2**31 - 1, 2**63 - 1, 0, 0, key, value, None, 0, 0, headers
    ),
    blobs,
    posts.map(lambda post: json.dumps(post).encode()) | blobs,
    repeated(st.lists(st.tuples(strings, blobs), max_size=1), 2),
)
policies = st.fixed_dictionaries(
    {
        "name": st.sampled_from(["p", "😀" * 255, "\x01" * 255]),
        "thresholds": st.fixed_dictionaries({"default": st.floats(1e-300, 1)}),
        "review": st.fixed_dictionaries({"band": st.floats(0, 1), "audit": st.floats(0, 1)}),
        "queues": st.integers(0, 20).map(
            lambda count: {f"q{n}": {"topic": f"{n:0249}"} for n in range(count)}
        ),
        "terms": st.fixed_dictionaries({"deny": st.lists(st.sampled_from(TERMS))}),
        "verdicts": st.fixed_dictionaries({"text": st.booleans()}),
    }
)


def record_of(post):
    value = json.dumps(post).encode()
    return ConsumerRecord("raw", 0, 0, 0, 0, None, value, None, 0, len(value), ())


def size_in_kafka(output):
    """The size of the batch that holds only `output`, which `max.message.bytes` limits."""
    batch = BatchBuilder(0, 0)
    batch.append(timestamp=0, key=output.key, value=output.value, headers=output.headers)
    return batch.size()


def check_fits(output):
    copies = list(output.shorter_copies())
    assert size_in_kafka([output, *copies][-1]) <= MIN_TOPIC_BYTES
    if output.is_verdict:
        decision = {"verdict_id", "flagged", "label", "score", "category", "reason"}
        whole = output.verdict().model_dump(include=decision) | {"truncated": True}
        for copy in copies:
            assert copy.verdict().model_dump(include=set(whole)) == whole
            assert copy.key.decode() == copy.verdict().id
    else:
        reason = dict(output.headers)["postsieve.reason"]
        for copy in copies:
            assert dict(copy.headers)["postsieve.reason"] == reason
            assert dict(copy.headers)["postsieve.truncated"] == b"true"
            assert output.value.startswith(copy.value)


@settings(derandomize=True, database=None, deadline=None, max_examples=40)
@given(policy=policies, records=st.lists(records, min_size=3, max_size=3))
@example(
    policy={"terms": {"deny": ["🖕"]}},
    records=[record_of({"text": "🖕" * 30_000}), record_of({"id": "😀" * 256, "text": "🖕"})],
)
def test_any_record_under_any_policy_gives_outputs_that_fit(tmp_path_factory, policy, records):
    file = tmp_path_factory.mktemp("policy") / "policy.toml"
    file.write_text(tomli_w.dumps(policy), "utf-8")
    outputs = Sieve(Settings(), Classifier.load("fast", policy=file)).sift(records)
    ended = [*outputs.get("posts.labelled", ()), *outputs.get("posts.dead", ())]
    assert len(ended) >= sum(bool(record.value) for record in records)
    for output in ended:  # A queue gets the same bytes as `posts.labelled`.
        check_fits(output)
        if output.key is None:
            check_fits(output.with_key())


def test_a_verdict_fits_whatever_labels_its_model_has(classifier):
    [verdict] = classifier.classify(["You idiot."])
    labels = {f"{n:060}": 0.123456 for n in range(500)}
    changes = {"harms": labels, "scores": labels, "model": "m" * 5000 + "@abcdef"}
    check_fits(OutputRecord.of(verdict.model_copy(update=changes)))


def test_the_text_is_cut_before_anything_that_identifies_the_post_or_the_decision(classifier):
    [verdict] = classifier.classify([{"id": "😀" * 100, "text": "You idiot. " * 2000}])
    copy = next(
        each for each in OutputRecord.of(verdict).shorter_copies() if each.size < 4000
    ).verdict()
    assert 500 < len(copy.text) < 4000
    cut = {"text", "truncated", "evidence"}
    assert copy.model_dump(exclude=cut) == verdict.model_dump(exclude=cut)


def test_a_swapped_classifier_scores_the_next_chunk(classifier):
    sieve, records = Sieve(Settings(), classifier), [record_of({"text": "hi"})]
    for sieve.classifier in classifier, Classifier.load("fast"):
        [output] = sieve.sift(records)["posts.labelled"]
        assert output.verdict().model == sieve.classifier.bundle.id


def test_a_verdict_keeps_its_trace_headers_for_as_long_as_they_fit(classifier):
    trace = [
        ("traceparent", b"00-" + b"a" * 32 + b"-" + b"b" * 16 + b"-01"),
        ("tracestate", b"a=1"),
    ]
    [verdict] = classifier.classify(["You idiot. " * 2000])
    output = OutputRecord.of(verdict, [("authorization", b"secret"), *trace])
    assert output.headers == next(output.shorter_copies()).headers == trace
    check_fits(OutputRecord.of(verdict, [("tracestate", b"a" * 5000)]))


def test_a_tombstone_fits_under_the_key_of_its_shortened_verdict(classifier):
    [verdict] = classifier.classify([{"id": "😀" * 5000, "text": "You idiot."}])
    *_, tombstone = OutputRecord.tombstone(verdict.id).shorter_copies()
    *_, shortest = OutputRecord.of(verdict).shorter_copies()
    assert (tombstone.key, tombstone.value) == (shortest.key, None)
