"""A deletion gives the id that its post's verdict has."""

import json

import pytest

from worker.inputs import InputFormat

ROW = {"pk": 42, "body": "hi"}
COMMIT = {"collection": "app.bsky.feed.post", "rkey": "3k"}
CREATE = COMMIT | {"operation": "create", "record": {"text": "hi"}}
DELETE = COMMIT | {"operation": "delete"}
DEBEZIUM, CONNECT = (f"{envelope},text=body,id=pk" for envelope in ("debezium", "connect"))
INSERT = {"op": "c", "after": ROW}


def encoded(value):
    return value if value is None or isinstance(value, bytes) else json.dumps(value).encode()


def wrapped(payload):
    return {"schema": {}, "payload": payload}


@pytest.mark.parametrize(
    ("spec", "post", "key", "deletion"),
    [
        ("posts", {"id": 42, "text": "hi"}, b"42", None),
        ("jetstream", {"did": "d", "commit": CREATE}, None, {"did": "d", "commit": DELETE}),
        (
            "jetstream",
            {"did": "d", "commit": CREATE},
            None,
            {"$type": "message", "payload": {"did": "d", **DELETE}},
        ),
        ("x-v1", {"id_str": "7", "text": "hi"}, None, {"delete": {"status": {"id": 7}}}),
        (
            "x-v2",
            {"data": {"id": "7", "text": "hi"}},
            None,
            {"data": {"delete": {"tweet": {"id": "7"}}}},
        ),
        (
            "reddit",
            {"name": "t1_a", "id": "a", "body": "hi"},
            None,
            {"kind": "t1", "data": {"name": "t1_a", "id": "a", "body": "[deleted]"}},
        ),
        (DEBEZIUM, INSERT, None, wrapped({"op": "d", "before": {"pk": 42}})),
        (DEBEZIUM, INSERT, {"pk": 42}, {"op": "d", "before": None}),
        (DEBEZIUM, INSERT, wrapped({"pk": 42}), None),
        (CONNECT, ROW, None, ROW | {"__deleted": "true"}),
        (CONNECT, ROW, 42, wrapped(None)),
        (CONNECT, ROW | {"pk": "a-1"}, b"a-1", None),
    ],
)
def test_a_deletion_names_its_post(spec, post, key, deletion):
    reader = InputFormat.parse(spec)
    assert reader.read(encoded(deletion)).is_deletion
    assert reader.deleted_id(encoded(key), encoded(deletion)) == reader.read(encoded(post)).id


@pytest.mark.parametrize(
    ("spec", "key", "deletion"),
    [
        ("posts", None, None),
        ("posts", b"\xff\xfe", None),
        ("mastodon", None, {"event": "delete", "payload": "7"}),
        ("jetstream", None, {"commit": DELETE}),
        (DEBEZIUM, None, {"op": "t"}),
        (DEBEZIUM, {"other": 1}, None),
        (CONNECT, None, wrapped(None)),
    ],
)
def test_a_deletion_that_does_not_name_its_post_gives_no_id(spec, key, deletion):
    assert InputFormat.parse(spec).deleted_id(encoded(key), encoded(deletion)) is None
