import json
import re

import pytest

from worker.errors import BadPostError, Reason
from worker.inputs import InputFormat, Skip

WORDS = "What a lovely day"


def read(spec, record):
    return InputFormat.parse(spec).read(json.dumps(record).encode())


def commit(collection="app.bsky.feed.post", operation="create", **record):
    change = {"operation": operation, "collection": collection, "rkey": "3k", "record": record}
    return {"did": "did:plc:ada", "kind": "commit", "commit": change}


def event(name, payload):
    return {"stream": ["user"], "event": name, "payload": json.dumps(payload)}


STATUS = {"uri": "tag:1", "content": f"<p>{WORDS}</p>", "account": {"acct": "ada"}}
TWEET = {"id": 1.1e18, "id_str": "11", "text": "What a…", "user": {"screen_name": "ada"}}
EXTENDED = {"extended_tweet": {"full_text": WORDS}}
NOTE = {"id": "11", "author_id": "ada", "text": "What a…", "note_tweet": {"text": WORDS}}
REPOST = {
    "id": "12",
    "author_id": "ada",
    "text": "RT What a…",
    "referenced_tweets": [{"type": "retweeted", "id": "11"}],
}
COMMENT = {"name": "t1_a", "author": "ada", "body": WORDS, "body_html": f"<p>{WORDS}</p>"}


@pytest.mark.parametrize(
    ("spec", "record", "post_id"),
    [
        ("jetstream", commit(text=WORDS), "at://did:plc:ada/app.bsky.feed.post/3k"),
        ("mastodon", STATUS, "tag:1"),
        ("mastodon", STATUS | {"uri": "tag:2", "content": "", "reblog": STATUS}, "tag:2"),
        ("mastodon", event("update", STATUS), "tag:1"),
        ("mastodon", event("status.update", STATUS), "tag:1"),
        ("mastodon", event("notification", {"type": "mention", "status": STATUS}), "tag:1"),
        ("mastodon", event("conversation", {"last_status": STATUS}), "tag:1"),
        ("x-v1", TWEET | EXTENDED, "11"),
        ("x-v1", TWEET | {"full_text": WORDS}, "11"),
        ("x-v1", TWEET | {"retweeted_status": TWEET | EXTENDED | {"id_str": "10"}}, "11"),
        ("x-v2", NOTE, "11"),
        ("x-v2", {"data": NOTE, "includes": {"tweets": [NOTE]}}, "11"),
        ("x-v2", {"data": REPOST, "includes": {"tweets": [REPOST, NOTE]}}, "12"),
        ("reddit", COMMENT, "t1_a"),
        ("reddit", {"kind": "t1", "data": COMMENT}, "t1_a"),
        ("reddit", {"id": "b", "author": "ada", "title": WORDS, "selftext": "[removed]"}, "b"),
    ],
)
def test_the_whole_text_is_found_and_no_copy_leaks_into_meta(spec, record, post_id):
    post = read(spec, record)
    assert (post.text, post.id) == (WORDS, post_id)
    assert post.author.endswith("ada")
    assert "What a" not in json.dumps(post.meta)


@pytest.mark.parametrize(
    ("spec", "record", "skip"),
    [
        ("jetstream", commit("app.bsky.feed.like"), Skip.NOT_A_POST),
        ("jetstream", commit(operation="delete"), Skip.DELETION),
        ("jetstream", {"did": "did:plc:ada", "kind": "identity"}, Skip.NOT_A_POST),
        ("mastodon", {"event": "delete", "payload": "1"}, Skip.DELETION),
        ("mastodon", {"event": "filters_changed"}, Skip.NOT_A_POST),
        ("mastodon", event("notification", {"type": "favourite"}), Skip.NOT_A_POST),
        ("x-v1", {"delete": {"status": {"id_str": "11"}}}, Skip.DELETION),
        ("x-v1", {"limit": {"track": 5}}, Skip.NOT_A_POST),
        ("x-v2", {"data": {"delete": {"tweet": {"id": "11"}}}}, Skip.DELETION),
        ("reddit", COMMENT | {"body": "[removed]"}, Skip.DELETION),
        ("reddit", {"kind": "more", "data": {"count": 2}}, Skip.NOT_A_POST),
    ],
)
def test_what_is_no_post_is_no_dead_letter(spec, record, skip):
    assert read(spec, record) is skip


@pytest.mark.parametrize(
    ("spec", "record"),
    [
        *((spec, {"words": WORDS}) for spec in ("jetstream", "mastodon", "x-v1", "x-v2", "reddit")),
        ("jetstream", commit()),
        ("mastodon", event("something.new", STATUS)),
        ("x-v2", {"data": [NOTE, NOTE]}),
        ("reddit", {"kind": "Listing", "data": {"children": [COMMENT]}}),
    ],
)
def test_an_unrecognised_record_is_not_skipped(spec, record):
    with pytest.raises(BadPostError) as caught:
        read(spec, record)
    assert caught.value.reason is Reason.NO_TEXT


def test_jetstream_language_and_time_are_not_lost():
    post = read("jetstream", commit(text="", langs=["de", "en"], createdAt="2024-05-01T10:00:00Z"))
    assert (post.lang, post.created_at) == ("de", "2024-05-01T10:00:00Z")


def test_mastodon_markup_neither_joins_words_nor_splits_them():
    content = '<p>one<br />two</p><p><a href="#">@<span>ada</span></a> &lt;b&gt; &amp;amp;</p>'
    post = read("mastodon", {"content": content, "spoiler_text": "weather", "language": "en"})
    assert (post.text, post.lang) == ("weather\none\ntwo\n@ada <b> &amp;", "en")


def test_an_endless_character_reference_does_not_raise():
    content = "&#" + "1" * 5000 + ";"
    assert read("mastodon", {"content": content}).text == content


def test_a_submission_is_not_scored_without_its_title():
    assert read("reddit", {"title": "Soup", "selftext": "Add salt"}).text == "Soup\nAdd salt"


IMAGES = {"images": [{"alt": "one"}, {"alt": ""}, {"alt": "two"}]}
X_POLL = {"id": "5", "options": [{"label": "one"}]}
X_IMAGE = {"media_key": "6", "alt_text": "two"}


@pytest.mark.parametrize(
    ("spec", "record"),
    [
        ("jetstream", commit(text=WORDS, embed=IMAGES)),
        ("jetstream", commit(text=WORDS, embed={"record": {}, "media": IMAGES})),
        ("jetstream", commit(text=WORDS, embed={"items": IMAGES["images"]})),
        ("jetstream", commit(text=WORDS, embed={"video": {}, "alt": "one\ntwo"})),
        (
            "mastodon",
            STATUS
            | {"poll": {"options": [{"title": "one"}]}}
            | {"media_attachments": [{"description": None}, {"description": "two"}]},
        ),
        (
            "x-v1",
            {"text": WORDS, "extended_entities": {"media": [{"ext_alt_text": "one\ntwo"}]}},
        ),
        (
            "x-v2",
            {
                "data": {"text": WORDS, "attachments": {"poll_ids": ["5"], "media_keys": ["6"]}},
                "includes": {"polls": [X_POLL], "media": [X_IMAGE, X_IMAGE | {"media_key": "7"}]},
            },
        ),
        ("x-v2", {"text": WORDS, "attachments": {"poll": X_POLL, "media": [X_IMAGE]}}),
        (
            "reddit",
            {"title": WORDS, "poll_data": {"options": [{"text": "one"}]}}
            | {"gallery_data": {"items": [{"caption": "two"}]}},
        ),
    ],
)
def test_poll_options_and_image_descriptions_are_part_of_the_text(spec, record):
    post = read(spec, record)
    assert post.text == f"{WORDS}\none\ntwo"
    assert not re.search("one|two", json.dumps(post.meta))
