"""The wrappers that Kafka Connect and Debezium put around a database row."""

from typing import Any

from worker.errors import BadPostError, Reason
from worker.inputs.records.decoding import parse_json
from worker.inputs.records.fields import Fields, as_object
from worker.inputs.records.skips import Skip

# PostgreSQL leaves a long, unchanged value out of an update. Scored, this would clear the post.
_UNAVAILABLE = "__debezium_unavailable_value"


def connect(record: Fields) -> Fields | Skip:
    """The payload that JsonConverter wrapped; with `schemas.enable=false`, the record itself."""
    if "schema" not in record or "payload" not in record:
        return record
    if record["payload"] is None:
        return Skip.TOMBSTONE
    return as_object(record["payload"], "the Kafka Connect payload")


def debezium(record: Fields) -> Fields | Skip:
    """The row as a change event leaves it."""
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


def _row(after: Any) -> Fields:
    # The MongoDB connector sends the document as a string of JSON.
    row = as_object(parse_json(after) if isinstance(after, str) else after, "the event's 'after'")
    return {column: value for column, value in row.items() if value != _UNAVAILABLE}
