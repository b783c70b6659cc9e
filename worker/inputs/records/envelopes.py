"""The wrappers that Kafka Connect and Debezium put around a database row."""

from typing import Any

from worker.errors import BadPostError, Reason
from worker.inputs.records.decoding import parse_json
from worker.inputs.records.fields import Fields, as_object
from worker.inputs.records.skips import Skip

# PostgreSQL leaves a long value out of an update that did not change it. Debezium writes this.
_PLACEHOLDER = "__debezium_unavailable_value"


def connect(record: Fields) -> Fields | Skip:
    """Return the payload that JsonConverter wrapped, or the record itself if it has no schema."""
    if "schema" in record and "payload" in record:
        if record["payload"] is None:
            return Skip.TOMBSTONE
        record = as_object(record["payload"], "the Kafka Connect payload")
    # Debezium's flattening transform sends a deleted row once more, with this mark.
    return Skip.DELETION if record.get("__deleted") in ("true", True) else record


def debezium(record: Fields) -> Fields | Skip:
    """Return the row as it is after a change event."""
    event = connect(record)
    match event:
        case Skip():
            return event
        case {"op": "c" | "u" | "r", "after": after}:
            return _row(after)
        case {"op": "d" | "t"}:
            return Skip.DELETION
        case {"op": "m"} | {"ddl": _, "source": _} | {"status": "BEGIN" | "END", "event_count": _}:
            return Skip.NOT_A_POST
        case {"ts_ms": _} if len(event) == 1:  # a heartbeat
            return Skip.NOT_A_POST
    raise BadPostError(
        Reason.NO_TEXT,
        "not a Debezium change event with 'op' and 'after'; flattened events need 'connect'",
    )


def drop_placeholders(fields: Fields) -> Fields | Skip:
    """Remove Debezium's placeholders, and skip an update whose text is one.

    Scoring the placeholder would replace the post's real verdict with a clean one.
    """
    if fields.get("text") == _PLACEHOLDER:
        return Skip.UNCHANGED
    return {name: value for name, value in fields.items() if value != _PLACEHOLDER}


def _row(after: Any) -> Fields:
    # The MongoDB connector sends the document as a string of JSON.
    return as_object(parse_json(after) if isinstance(after, str) else after, "the event's 'after'")
