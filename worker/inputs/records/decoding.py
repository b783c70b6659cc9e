"""Decode a record's bytes as text or JSON.

Every failure is a `BadPostError` whose message quotes nothing from the record.
"""

import json
from typing import Any

from worker.errors import BadPostError, Reason
from worker.inputs.records.limits import check_value_count
from worker.records import TOO_DEEP

# Schema Registry serialisers write a zero byte and a four-byte schema id before the payload.
_CONFLUENT_MAGIC = b"\0"
_CONFLUENT_PREFIX_LENGTH = 5
_AVRO_CONTAINER_MAGIC = b"Obj\x01"
_AVRO_SINGLE_OBJECT_MAGIC = b"\xc3\x01"
_BINARY_MAGIC = (_CONFLUENT_MAGIC, _AVRO_CONTAINER_MAGIC, _AVRO_SINGLE_OBJECT_MAGIC)


def decode_text(value: bytes) -> str:
    """Decode a record that is plain UTF-8 text."""
    if value.startswith(_BINARY_MAGIC):
        raise _binary_format("text")
    return _utf8(value)


def decode_json(value: bytes) -> Any:
    """Decode a JSON record, which may start with the prefix of Confluent's Schema Registry."""
    if not value.startswith(_BINARY_MAGIC):
        return parse_json(_utf8(value))
    payload = value[_CONFLUENT_PREFIX_LENGTH:]
    # A Protobuf or Avro payload can begin with "{" too, but does not go on as JSON.
    if value.startswith(_CONFLUENT_MAGIC) and payload.lstrip().startswith((b"{", b"[")):
        try:
            return parse_json(_utf8(payload))
        except BadPostError as error:
            if error.reason in (Reason.TOO_DEEP, Reason.TOO_LONG):
                raise
    raise _binary_format("JSON")


def parse_json(text: str) -> Any:
    """Parse JSON, allowing the raw tabs and line breaks that careless producers leave in it."""
    check_value_count(text)
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        cause = f"{error.msg.removesuffix(' at')} at character {error.pos + 1}"
        raise BadPostError(Reason.INVALID_JSON, f"not valid JSON: {cause}") from None
    except ValueError:
        raise BadPostError(Reason.INVALID_JSON, "a number has too many digits") from None
    except RecursionError:
        raise BadPostError(Reason.TOO_DEEP, TOO_DEEP) from None


_DECODER = json.JSONDecoder(strict=False)


def _utf8(value: bytes) -> str:
    try:
        return value.decode().removeprefix("\ufeff")  # Faster than the utf-8-sig codec.
    except UnicodeDecodeError as error:
        raise BadPostError(
            Reason.INVALID_ENCODING,
            f"not UTF-8 at byte {error.start + 1}: "
            "another encoding, or a binary format such as Avro or Protobuf",
        ) from None


def _binary_format(expected: str) -> BadPostError:
    return BadPostError(
        Reason.BINARY_FORMAT,
        f"the record looks like Avro or Protobuf, which are not read; produce it as {expected}",
    )
