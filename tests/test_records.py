import json

import jsonschema
import pytest

from tests.schemas import FOLDER, generated
from worker import Post
from worker.errors import BadPostError


def test_schemas_have_not_drifted_from_the_models():
    assert {path: path.read_text() for path in FOLDER.iterdir()} == generated(), "run: make schemas"


def test_posts_and_verdicts_fit_their_schemas(classifier):
    post = {"id": 7, "text": "You stupid idiot.", "lang": "en", "likes": 3}
    [verdict] = classifier.classify([post])
    for name, record in {"post": post, "verdict": json.loads(verdict.to_json())}.items():
        schema = json.loads((FOLDER / f"{name}.schema.json").read_text())
        jsonschema.validate(record, schema)
        with pytest.raises(jsonschema.ValidationError):
            jsonschema.validate({"id": "7"}, schema)


@pytest.mark.parametrize(
    ("given", "expected"),
    [(2**64 - 1, "18446744073709551615"), (7.0, "7"), (0, "0"), ("", None), ({"a": 1}, '{"a":1}')],
)
def test_any_id_becomes_a_string(given, expected):
    assert Post.from_fields({"text": "", "id": given}).id == expected


@pytest.mark.parametrize(
    ("given", "tag", "meta"),
    [("DE_at", "de-AT", {}), ("hi-latn", "hi-Latn", {}), ("Deutsch!", None, {"lang": "Deutsch!"})],
)
def test_a_language_is_a_tag_or_is_kept_aside(given, tag, meta):
    post = Post.from_fields({"text": "", "lang": given})
    assert (post.lang, post.meta) == (tag, meta)


@pytest.mark.parametrize(
    "fields",
    [
        {"lang": "DE"},
        {"lang": "Deutsch!", "id": 7, "likes": 3, "source": "web"},
        {"id": "", "text": "\ud83d", "author": float("nan"), "meta": {"a": (1, 2)}},
        {"meta": "none", "created_at": {"at": float("inf")}},
    ],
)
def test_a_post_means_what_the_same_object_means(fields):
    fields = {"text": "a"} | fields
    assert Post(**fields) == Post.model_validate(fields) == Post.from_fields(fields)


def test_a_post_survives_being_dumped_and_read_again():
    post = Post.from_fields({"text": "a", "b": 1}, {"topic": "t", "partition": 0, "offset": 5})
    assert (post.id, post.source["offset"]) == ("t-0-5", 5)
    assert Post.model_validate_json(post.model_dump_json()) == post


def test_no_field_is_lost_when_meta_clashes():
    assert Post.from_fields({"text": "", "meta": {"a": 1}, "b": 2}).meta == {"a": 1, "b": 2}
    assert Post.from_fields({"text": "", "meta": {"a": 1}, "a": 2}).meta == {
        "meta": {"a": 1},
        "a": 2,
    }


def test_limits_are_exact_and_named():
    def nested(depth):
        return {"text": "", "deep": json.loads("[" * (depth - 1) + "]" * (depth - 1))}

    assert Post.from_fields(nested(64)).meta
    assert Post.from_fields({"text": "ä" * 100_000}).text
    with pytest.raises(BadPostError, match="64"):
        Post.from_fields(nested(65))
    with pytest.raises(BadPostError, match="100,000"):
        Post.from_fields({"text": "ä" * 100_001})
