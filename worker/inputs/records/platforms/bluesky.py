"""Bluesky's Jetstream events."""

from worker.inputs.records.fields import Fields, dig, post_fields
from worker.inputs.records.skips import Skip

_POSTS = "app.bsky.feed.post"


def jetstream(event: Fields) -> Fields | Skip:
    match event:
        case {"kind": "identity" | "account", "did": _}:
            return Skip.NOT_A_POST
        case {"commit": {"collection": str(collection)}} if collection != _POSTS:
            return Skip.NOT_A_POST
        case {"commit": {"operation": "delete"}}:
            return Skip.DELETION
    did, key = event.get("did"), dig(event, "commit", "rkey")
    record = dig(event, "commit", "record")
    return post_fields(
        event,
        omit=("commit", "did"),
        text=dig(record, "text"),
        id=f"at://{did}/{_POSTS}/{key}" if isinstance(did, str) and isinstance(key, str) else None,
        lang=dig(record, "langs", "0"),
        author=did,
        created_at=dig(record, "createdAt"),
    )
