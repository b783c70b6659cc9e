"""Find which post a deletion is about. Each function gives the id that the post's verdict has."""

from collections.abc import Callable
from typing import Any

from worker.errors import BadPostError
from worker.inputs.records.decoding import decode_json, decode_text
from worker.inputs.records.fields import Fields, dig, first_filled
from worker.inputs.records.platforms.bluesky import deleted_uri

RowId = Callable[[Any], Any]  # Finds the id in a database row.


def _x_v1(notice: Fields) -> Any:
    return first_filled(*(dig(notice, "delete", "status", key) for key in ("id_str", "id")))


def _x_v2(record: Fields) -> Any:
    deletion = dig(record.get("data", record), "delete")
    return first_filled(dig(deletion, "post", "id"), dig(deletion, "tweet", "id"))


def _reddit(thing: Fields) -> Any:
    comment = thing["data"] if "kind" in thing and "data" in thing else thing
    return first_filled(dig(comment, "name"), dig(comment, "id"))


# Mastodon is missing, as its event has only the server's own number, and a verdict has the URI.
BY_PLATFORM: dict[str | None, Callable[[Fields], Any]] = {
    "jetstream": deleted_uri,
    "x-v1": _x_v1,
    "x-v2": _x_v2,
    "reddit": _reddit,
}


def deleted_row(key: bytes | None, value: bytes | None, id_of: RowId) -> Any:
    """Return the id of a row that Debezium or Kafka Connect deleted, from its event or its key."""
    if value is not None:
        event = _payload(decode_json(value))
        row = event if dig(event, "__deleted") else dig(event, "before")
        if (found := id_of(row)) is not None:
            return found
    if key is None:
        return None
    try:
        columns = _payload(decode_json(key))
    except BadPostError:
        return decode_text(key)
    return id_of(columns) if isinstance(columns, dict) else columns


def _payload(record: Any) -> Any:
    wrapped = isinstance(record, dict) and record.keys() >= {"schema", "payload"}
    return record["payload"] if wrapped else record
