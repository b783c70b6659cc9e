"""Posts of X's API, versions 1.1 and 2. A repost's own text is cut short; its original's is not."""

from typing import Any

from worker.errors import BadPostError, Reason
from worker.inputs.records.fields import Fields, as_object, dig, first_filled, post_fields
from worker.inputs.records.skips import Skip

_V1_NOTICES = ("disconnect", "limit", "scrub_geo", "status_withheld", "user_withheld", "warning")
_V1_USED = ("extended_tweet", "full_text", "text", "retweeted_status", "id", "id_str", "user")
_V2_USED = ("note_tweet", "text", "author_id", "includes")


def x_v1(tweet: Fields) -> Fields | Skip:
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
    if isinstance(record.get("data"), list):
        raise BadPostError(
            Reason.NO_TEXT, "'data' is a page of several posts; produce one post a record"
        )
    tweet = as_object(record.get("data", record), "'data'")
    text = first_filled(_v2_text(_reposted(tweet, record)), _v2_text(tweet))
    if text is None and isinstance(tweet.get("delete"), dict):
        return Skip.DELETION
    wrapper = {name: value for name, value in record.items() if name != "data"}
    return post_fields(wrapper | tweet, omit=_V2_USED, text=text, author=tweet.get("author_id"))


def _v1_text(tweet: Any) -> Any:
    return first_filled(
        dig(tweet, "extended_tweet", "full_text"), dig(tweet, "full_text"), dig(tweet, "text")
    )


def _v2_text(tweet: Any) -> Any:
    return first_filled(dig(tweet, "note_tweet", "text"), dig(tweet, "text"))


def _reposted(tweet: Fields, record: Fields) -> Any:
    """The original of a repost, if the request expanded it into `includes`."""
    match tweet.get("referenced_tweets"), dig(record, "includes", "tweets"):
        case [{"type": "retweeted", "id": original}, *_], list(included):
            return next((other for other in included if dig(other, "id") == original), None)
    return None
