import json

import pytest

from worker.errors import BadPostError, Reason, SettingsError
from worker.inputs import InputFormat, Skip

CONFLUENT = b"\0\0\0\0\x07"


def read(spec, record):
    return InputFormat.parse(spec).read(json.dumps(record).encode())


def test_a_lone_surrogate_and_a_huge_id_do_not_cost_the_verdict():
    post = read("posts", {"id": 2**64 - 1, "text": "cut \ud83d"})
    assert (post.id, post.text) == ("18446744073709551615", "cut \ufffd")


@pytest.mark.parametrize("prefix", [CONFLUENT, b"\xef\xbb\xbf"])
def test_json_behind_a_prefix_is_not_refused(prefix):
    assert InputFormat.parse().read(prefix + b'{"text": "hello"}').text == "hello"


@pytest.mark.parametrize(
    ("value", "reason"),
    [
        (b"", Reason.INVALID_JSON),
        (b'{"text": "private', Reason.INVALID_JSON),
        (b'{"text": "private", "n": ' + b"1" * 5000 + b"}", Reason.INVALID_JSON),
        (b'{"text": "private \xfc"}', Reason.INVALID_ENCODING),
        (CONFLUENT + b"\x0eprivate", Reason.BINARY_FORMAT),
        (CONFLUENT + b"\n{private", Reason.BINARY_FORMAT),
        (b"Obj\x01private", Reason.BINARY_FORMAT),
        (b'"private"', Reason.NO_TEXT),
        (b'{"body": "private"}', Reason.NO_TEXT),
        (b'{"text": "' + b"private" * 20_000 + b'"}', Reason.TOO_LONG),
        (b"[" * 100_000, Reason.TOO_DEEP),
    ],
    ids=lambda value: str(value[:20]),
)
def test_an_unreadable_record_gets_its_reason_and_is_not_quoted(value, reason):
    with pytest.raises(BadPostError) as caught:
        InputFormat.parse().read(value)
    assert caught.value.reason is reason
    assert "private" not in str(caught.value)


def test_plain_text_is_not_parsed_and_is_known_by_its_offset():
    source = {"topic": "posts.raw", "partition": 1, "offset": 5}
    post = InputFormat.parse("text").read(b'{"text": 1}', source)
    assert (post.id, post.text) == ("posts.raw-1-5", '{"text": 1}')


def test_avro_is_not_scored_as_plain_text():
    with pytest.raises(BadPostError, match="Avro"):
        InputFormat.parse("text").read(CONFLUENT + b"\x0ahello")


def test_paths_fall_back_index_lists_and_keep_the_text_out_of_meta():
    record = {
        "payload": {"id": 7, "body": "", "title": "Good morning"},
        "preview": "Good morning",
        "langs": ["de"],
        "author": "ada",
        "id": "event-1",
    }
    post = read("text=payload.body|payload.title, id=payload.id, lang=langs.0", record)
    assert (post.text, post.id, post.lang, post.author) == ("Good morning", "7", "de", "ada")
    assert post.meta == {"langs": ["de"], "original_id": "event-1"}


def test_empty_text_at_a_path_is_a_post_but_a_missing_path_is_named():
    assert read("text=a|b", {"b": ""}).text == ""
    with pytest.raises(BadPostError, match=r"no text at post\.body"):
        read("text=post.body", {"post": "hello"})


@pytest.mark.parametrize(
    ("spec", "cause"),
    [
        ("twitter", "not a preset; use one of posts, jetstream"),
        ("txt=body", "no field 'txt'"),
        ("text=", "not a path"),
        ("text=a..b", "not a path"),
        ("text=a;id=b", "not a path"),
        ("text=a,text=b", "given twice"),
        ("reddit,mastodon", "do not combine"),
        ("reddit,text=body", "only debezium and connect"),
        ("a\nb", "not a preset"),
    ],
)
def test_a_wrong_spec_is_explained_in_one_line(spec, cause):
    with pytest.raises(SettingsError, match=f"^POSTSIEVE_INPUT=.*{cause}.*$"):
        InputFormat.parse(spec)


ROW = {"id": 3, "body": "after the edit"}
CHANGE = {"op": "u", "before": {"body": "before"}, "after": ROW, "source": {}}


@pytest.mark.parametrize(
    ("spec", "record"),
    [
        ("connect,text=body", {"schema": {}, "payload": ROW}),
        ("connect,text=body", ROW),
        ("debezium,text=body", CHANGE),
        ("debezium,text=body", {"schema": {}, "payload": CHANGE}),
        ("debezium,text=body", {"op": "c", "after": json.dumps(ROW)}),
    ],
)
def test_an_envelope_does_not_hide_its_row(spec, record):
    post = read(spec, record)
    assert (post.id, post.text, post.meta) == ("3", "after the edit", {})


@pytest.mark.parametrize(
    ("event", "skip"),
    [
        ({"op": "d", "before": ROW, "after": None}, Skip.DELETION),
        ({"op": "t"}, Skip.DELETION),
        ({"schema": None, "payload": None}, Skip.TOMBSTONE),
        ({"ts_ms": 1}, Skip.NOT_A_POST),
        ({"status": "BEGIN", "id": "9", "event_count": None}, Skip.NOT_A_POST),
    ],
)
def test_debezium_housekeeping_is_no_dead_letter(event, skip):
    assert read("debezium", event) is skip


@pytest.mark.parametrize(
    "event",
    [
        {"op": "u", "after": None},
        {"ts_ms": 1, "text": "flattened"},
    ],
)
def test_a_change_with_no_text_is_neither_skipped_nor_scored(event):
    with pytest.raises(BadPostError):
        read("debezium", event)


@pytest.mark.parametrize("spec", ["debezium", "connect"])
def test_debeziums_placeholder_is_neither_scored_nor_copied(spec):
    row = {"body": "__debezium_unavailable_value", "title": "Soup"}
    record = {"op": "u", "after": row} if spec == "debezium" else row
    assert read(f"{spec},text=body|title", record) is Skip.UNCHANGED
    post = read(f"{spec},text=title", record)
    assert (post.text, post.meta) == ("Soup", {})
