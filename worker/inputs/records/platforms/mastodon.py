"""Mastodon's statuses, bare or in the events of its streaming API."""

import html
import re

from worker.inputs.records.decoding import parse_json
from worker.inputs.records.fields import Fields, as_object, dig, post_fields
from worker.inputs.records.platforms.attachments import join_texts, pop_texts
from worker.inputs.records.skips import Skip

_EVENTS_WITHOUT_POSTS = (
    "announcement",
    "announcement.delete",
    "announcement.reaction",
    "encrypted_message",
    "filters_changed",
    "notifications_merged",
)
# The other notifications, such as a favourite, carry the recipient's own status or none.
_NOTIFICATIONS_OF_POSTS = ("mention", "quote", "status", "update")
_USED = ("content", "spoiler_text", "text", "reblog", "uri", "language", "account")

# Servers sanitise the HTML, so patterns suffice; unlike html.parser, they take linear time.
_LINE_END = re.compile(r"<(?:br|/p|/li|/blockquote|/pre|/h[1-6])\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_ENTITY = re.compile(r"&#?\w{1,32};")


def mastodon(record: Fields) -> Fields | Skip:
    """Read a status, or the status in a streaming event."""
    match record:
        case {"event": "update" | "status.update"}:
            return _status(_payload(record))
        case {"event": "notification"}:
            notification = _payload(record)
            kind = notification.get("type")
            if isinstance(kind, str) and kind not in _NOTIFICATIONS_OF_POSTS:
                return Skip.NOT_A_POST
            return _status(as_object(notification.get("status"), "the notification's status"))
        case {"event": "conversation"}:
            return _status(as_object(_payload(record).get("last_status"), "the last status"))
        case {"event": "delete"}:
            return Skip.DELETION
        case {"event": event} if event in _EVENTS_WITHOUT_POSTS:
            return Skip.NOT_A_POST
    return _status(record)


def _payload(event: Fields) -> Fields:
    payload = event.get("payload")
    return as_object(parse_json(payload) if isinstance(payload, str) else payload, "the payload")


def _status(status: Fields) -> Fields:
    shown = status.get("reblog") or status  # a boost has no words of its own
    text, warning = dig(shown, "content"), dig(shown, "spoiler_text")
    if isinstance(text, str):
        text = _plain_text(text)
        if warning and isinstance(warning, str):
            text = f"{warning}\n{text}".rstrip()
    attached = pop_texts(shown, "poll.options.*.title", "media_attachments.*.description")
    return post_fields(
        status,
        omit=_USED,
        text=join_texts(text, attached),
        id=status.get("uri") or status.get("id"),
        lang=dig(shown, "language"),
        author=dig(status, "account", "acct"),
    )


def _plain_text(content: str) -> str:
    text = _TAG.sub("", _LINE_END.sub("\n", content))
    return _ENTITY.sub(lambda entity: html.unescape(entity[0]), text).strip()
