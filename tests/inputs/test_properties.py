import csv
import io
import json

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from worker.errors import BadPostError, FileError
from worker.inputs import InputFormat, Skip
from worker.records import Post

SPECS = [
    *("posts", "jetstream", "mastodon", "x-v1", "x-v2", "reddit", "debezium", "connect", "text"),
    "text=data.body|data.0,id=id,lang=langs.0",
    "debezium,text=body",
]
WORDS = """text id lang meta did kind commit record collection operation langs event payload content
    spoiler_text reblog account type status data body title selftext extended_tweet full_text
    retweeted_status note_tweet referenced_tweets includes tweets delete schema op after c update
    notification conversation mention retweeted t1 embed images media alt poll options attachments
    media_keys note_post referenced_posts posts $type message app.bsky.feed.post"""

quick = settings(
    derandomize=True, max_examples=60, deadline=None, suppress_health_check=list(HealthCheck)
)
words = st.sampled_from(WORDS.split())
any_text = st.text(st.characters(exclude_categories=()), max_size=8)
scalars = st.none() | st.booleans() | st.integers() | st.floats() | words | any_text
values = st.recursive(
    scalars,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=6),
    max_leaves=12,
)
TYPICAL = {
    "text": "hello",
    "kind": "t1",
    "commit": {"operation": "create", "rkey": "1", "record": {"text": "hello", "langs": ["en"]}},
    "event": "update",
    "payload": {"content": "<p>hello</p>", "spoiler_text": "", "reblog": None},
    "data": {
        "body": "hello",
        "text": "hello",
        "referenced_tweets": [{"type": "retweeted", "id": 1}],
    },
    "includes": {"tweets": [{"id": 1, "text": "hello"}]},
    "op": "c",
    "after": {"text": "hello", "body": "hello"},
}


@st.composite
def damaged(draw, value=TYPICAL):
    """A record that every preset reads, with some part replaced: chance alone stays shallow."""
    if not isinstance(value, dict) or draw(st.integers(0, 4)) == 4:
        return draw(values)
    name = draw(st.sampled_from(list(value)))
    return value | {name: draw(damaged(value[name]))}


def assert_one_outcome(spec, record):
    try:
        outcome = InputFormat.parse(spec).read(record)
    except BadPostError:
        return
    assert isinstance(outcome, Post | Skip)
    if isinstance(outcome, Post):
        assert json.loads(outcome.model_dump_json())["text"] == outcome.text


@pytest.mark.parametrize("spec", SPECS)
@quick
@given(
    st.sampled_from([b"", b"\0\0\0\0\1", b'{"text":"']), st.binary(), st.sampled_from([b"", b'"}'])
)
def test_no_bytes_escape_post_skip_or_dead_letter(spec, start, middle, end):
    assert_one_outcome(spec, start + middle + end)


@pytest.mark.parametrize("spec", SPECS)
@quick
@given(values | damaged())
def test_no_json_escapes_post_skip_or_dead_letter(spec, value):
    assert_one_outcome(spec, json.dumps(value).encode())


@pytest.mark.parametrize("spec", SPECS)
def test_a_tombstone_is_no_dead_letter(spec):
    assert InputFormat.parse(spec).read(None) is Skip.TOMBSTONE


@pytest.mark.parametrize("name", ["a.csv", "a.tsv", "a.json", "a.jsonl", "a.txt"])
@quick
@given(st.lists(st.sampled_from([*',;\t\n\r"[]{}: 1', "text", "id", "NOT", '"text"', "a b"])))
def test_no_file_raises_anything_but_a_file_error(read, name, pieces):
    try:
        lines = [row.line for row in read(name, "".join(pieces))]
    except FileError:
        return
    assert lines == sorted(lines)


CELL_PARTS = [*'a01 ,;\t"\n\r\x1f\0', "2,000", "\n7", "NOT", "HOF", "text", "id", "user", "😀"]
cells = st.lists(st.sampled_from(CELL_PARTS), max_size=8).map("".join)


@pytest.mark.parametrize("separator", ",;\t")
@pytest.mark.parametrize(
    "header",
    [("id", "text"), ("text", "label"), ("text",), ("n", "text", "topic"), ("id", "tweet", "n")],
    ids="-".join,
)
@quick
@given(data=st.data())
def test_whatever_a_csv_writer_wrote_is_read_back_exactly(read, separator, header, data):
    ids = st.text("0123456789", min_size=1, max_size=20) | st.floats(0, 1e9).map(str)
    row = st.fixed_dictionaries({name: ids if name == "id" else cells for name in header})
    row = row.filter(lambda row: "".join(row.values()).strip())  # Blank rows are passed over.
    rows = data.draw(st.lists(row, max_size=6))
    quoting = data.draw(st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]))
    file = io.StringIO()
    writer = csv.DictWriter(file, header, delimiter=separator, quoting=quoting)
    writer.writeheader()
    writer.writerows(rows)
    posts = [row.outcome for row in read("a.csv", file.getvalue())]
    found = [{"id": post.id, "text": post.text, "tweet": post.text, **post.meta} for post in posts]
    assert [{name: post[name] for name in header} for post in found] == rows
