"""The limits on a record's size. They are checked before the record is parsed."""

import re
from itertools import islice

from worker.errors import BadPostError, Reason

# The longest text takes 1.4 MB when each character is an emoji that JSON has escaped twice, and
# an envelope may hold it two times, as Debezium's `before` and `after` do.
MAX_RECORD_BYTES = 4 * 2**20
# Size alone does not bound memory: the three bytes of `{},` become two objects of 64 bytes.
MAX_JSON_VALUES = 100_000

# Text up to and including the next comma or opening bracket that is not inside a string. Every
# JSON value but the outermost follows one of those.
_UP_TO_A_VALUE = re.compile(r'(?:[^",\[{]++|"(?:[^"\\]++|\\.?)*+"?)*+(?:[,\[{]|\Z)', re.DOTALL)


def record_too_large() -> BadPostError:
    """The error for a record, or a line of a file, of over `MAX_RECORD_BYTES`."""
    limit = f"{MAX_RECORD_BYTES // 2**20} MiB"
    return BadPostError(Reason.TOO_LONG, f"the record is larger than the limit of {limit}")


def check_value_count(json_text: str) -> None:
    """Raise `BadPostError` if the JSON has over `MAX_JSON_VALUES` values. It need not be valid."""
    if len(json_text) <= MAX_JSON_VALUES or sum(map(json_text.count, ",[{")) <= MAX_JSON_VALUES:
        return
    if next(islice(_UP_TO_A_VALUE.finditer(json_text), MAX_JSON_VALUES + 2, None), None):
        raise BadPostError(
            Reason.TOO_LONG, f"the JSON holds more than the limit of {MAX_JSON_VALUES:,} values"
        )
