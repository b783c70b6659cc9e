"""The events of Bluesky's Jetstream, versions 1 and 2."""

from typing import Any

from worker.inputs.records.fields import Fields, dig, post_fields
from worker.inputs.records.platforms.attachments import join_texts, pop_texts
from worker.inputs.records.skips import Skip

_POSTS = "app.bsky.feed.post"
_V2_TYPE = "network.bsky.jetstream.subscribeEvents#"
_V2_OTHER_EVENTS = tuple(_V2_TYPE + kind for kind in ("identity", "account", "sync", "info"))
# Where images, a gallery and a video keep their descriptions.
_DESCRIPTIONS = ("images.*.alt", "items.*.alt", "alt")


def jetstream(event: Fields) -> Fields | Skip:
    """Version 1 has the change under `commit`. Version 2 has one flat object under `payload`."""
    event = _unwrapped(event)
    match event:
        case {"kind": "identity" | "account", "did": _} | {"$type": "error"}:
            return Skip.NOT_A_POST
        case {"$type": kind} if kind in _V2_OTHER_EVENTS:
            return Skip.NOT_A_POST
    commit = event.get("commit", event)
    match commit:
        case {"collection": str(collection)} if collection != _POSTS:
            return Skip.NOT_A_POST
        case {"operation": "delete"}:
            return Skip.DELETION
    record = dig(commit, "record")
    return post_fields(
        event,
        omit=("commit", "record", "did"),
        text=join_texts(dig(record, "text"), _descriptions(dig(record, "embed"))),
        id=_uri(event),
        lang=dig(record, "langs", "0"),
        author=event.get("did"),
        created_at=dig(record, "createdAt"),
    )


def deleted_uri(event: Fields) -> str | None:
    return _uri(_unwrapped(event))


def _unwrapped(event: Fields) -> Fields:
    match event:
        case {"$type": "message", "payload": dict(payload)}:
            return payload
    return event


def _uri(event: Fields) -> str | None:
    did, key = event.get("did"), dig(event.get("commit", event), "rkey")
    return f"at://{did}/{_POSTS}/{key}" if isinstance(did, str) and isinstance(key, str) else None


def _descriptions(embed: Any) -> list[str]:
    # A post that also quotes another has its own images one level down.
    return pop_texts(dig(embed, "media") or embed, *_DESCRIPTIONS) if embed else []
