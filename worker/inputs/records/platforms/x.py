"""The posts of X's API, versions 1.1 and 2.

A repost's own text is cut short, so the original's is scored wherever the record holds it.
"""

from typing import Any

from worker.errors import BadPostError, Reason
from worker.inputs.records.fields import Fields, as_object, dig, first_filled, post_fields
from worker.inputs.records.platforms.attachments import join_texts, pop_texts
from worker.inputs.records.skips import Skip

_V1_NOTICES = ("disconnect", "limit", "scrub_geo", "status_withheld", "user_withheld", "warning")
_V1_USED = ("extended_tweet", "full_text", "text", "retweeted_status", "id", "id_str", "user")
_V1_ATTACHED = ("entities.polls.*.options.*.text", "extended_entities.media.*.ext_alt_text")

# Version 2 has renamed "tweet" to "post" in its fields, and both spellings are in use.
_V2_NOTES = ("note_post", "note_tweet")
_V2_REFERENCES = ("referenced_posts", "referenced_tweets")
_V2_USED = (*_V2_NOTES, "text", "author_id", "includes")


def x_v1(tweet: Fields) -> Fields | Skip:
    """Read a post or a stream notice of version 1.1."""
    text = first_filled(_v1_text(tweet.get("retweeted_status")), _v1_text(tweet))
    if text is None and isinstance(tweet.get("delete"), dict):
        return Skip.DELETION
    if text is None and any(isinstance(tweet.get(notice), dict) for notice in _V1_NOTICES):
        return Skip.NOT_A_POST
    return post_fields(
        tweet,
        omit=_V1_USED,
        text=text,
        id=first_filled(tweet.get("id_str"), tweet.get("id")),
        author=first_filled(dig(tweet, "user", "screen_name"), dig(tweet, "user", "id_str")),
    )


def x_v2(record: Fields) -> Fields | Skip:
    """Read a post of version 2, with its expansions under `includes` or flattened into it."""
    if isinstance(record.get("data"), list):
        raise BadPostError(
            Reason.NO_TEXT, "'data' is a page of several posts; produce one post a record"
        )
    tweet, includes = as_object(record.get("data", record), "'data'"), record.get("includes")
    text = first_filled(_v2_text(_original(tweet, includes), includes), _v2_text(tweet, includes))
    if text is None and isinstance(tweet.get("delete"), dict):
        return Skip.DELETION
    for name in _V2_REFERENCES:
        if isinstance(references := tweet.get(name), list):  # Flattened ones hold whole posts.
            tweet[name] = [{key: dig(each, key) for key in ("type", "id")} for each in references]
    wrapper = {name: value for name, value in record.items() if name != "data"}
    return post_fields(wrapper | tweet, omit=_V2_USED, text=text, author=tweet.get("author_id"))


def _v1_text(tweet: Any) -> Any:
    extended = dig(tweet, "extended_tweet")
    text = first_filled(dig(extended, "full_text"), dig(tweet, "full_text"), dig(tweet, "text"))
    attached = pop_texts(extended, *_V1_ATTACHED) + pop_texts(tweet, *_V1_ATTACHED)
    return join_texts(text, dict.fromkeys(attached))


def _v2_text(tweet: Any, includes: Any) -> Any:
    text = first_filled(*(dig(tweet, note, "text") for note in _V2_NOTES), dig(tweet, "text"))
    if not (attachments := dig(tweet, "attachments")):
        return text
    polls = _included(dig(includes, "polls"), "id", dig(attachments, "poll_ids"))
    media = _included(dig(includes, "media"), "media_key", dig(attachments, "media_keys"))
    attached = [
        *pop_texts(attachments, "poll.options.*.label", "media.*.alt_text"),
        *pop_texts(polls, "*.options.*.label"),
        *pop_texts(media, "*.alt_text"),
    ]
    return join_texts(text, attached)


def _original(tweet: Fields, includes: Any) -> Any:
    """The post that `tweet` reposts, or None if it is no repost."""
    for name in _V2_REFERENCES:
        match tweet.get(name):
            case [{"type": "retweeted", "id": post_id} as reference, *_]:
                posts = dig(includes, "posts") or dig(includes, "tweets")
                return next(iter(_included(posts, "id", [post_id])), reference)
    return None


def _included(objects: Any, id_name: str, ids: Any) -> list[Any]:
    """The objects of one list in `includes` that have one of `ids`."""
    if not isinstance(objects, list) or not isinstance(ids, list):
        return []
    wanted = {each for each in ids if isinstance(each, str | int)}
    found = ((dig(each, id_name), each) for each in objects)
    return [each for its_id, each in found if isinstance(its_id, str | int) and its_id in wanted]
