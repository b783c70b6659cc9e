"""The format of a dead letter: the record's own key, value and headers, then headers of ours."""

from collections.abc import Iterable

from worker.errors import BadPostError
from worker.records import Source

Headers = list[tuple[str, bytes | None]]

_PREFIX = "postsieve."
REASON, ERROR = f"{_PREFIX}reason", f"{_PREFIX}error"
ORIGIN = [_PREFIX + name for name in Source.__annotations__]
# These two are present, with the value `true`, only where they apply.
TRUNCATED, KEYLESS = f"{_PREFIX}truncated", f"{_PREFIX}keyless"


def dead_headers(own: Headers, error: BadPostError, source: Source) -> Headers:
    """Return the headers of the letter for a record that has the headers `own`.

    A record that was marked as truncated when it was read gives a letter that is marked too.
    """
    why = {"reason": error.reason, "error": error, **source}
    added = [(_PREFIX + name, str(fact).encode(errors="replace")) for name, fact in why.items()]
    return [*own_headers(own), *added, *(header for header in own if header[0] == TRUNCATED)]


def truncated_headers(headers: Headers, error_bytes: int) -> Headers:
    """Return the headers of a shortened letter: only ours, with the error cut to `error_bytes`."""
    ours = {name: value for name, value in headers if name.startswith(_PREFIX)}
    error = (ours[ERROR] or b"")[:error_bytes].decode(errors="ignore").encode()
    return [*(ours | {ERROR: error, TRUNCATED: b"true"}).items()]


def substitute_key(headers: Headers) -> bytes:
    """Return `topic-partition-offset`, as the key of a letter whose record had none."""
    values = dict(headers)
    return b"-".join(values[name] or b"" for name in ORIGIN)


def own_headers(headers: Iterable[tuple[str, bytes | None]]) -> Headers:
    """Return the headers that came with the record, and not from postsieve."""
    return [(name, value) for name, value in headers if not name.startswith(_PREFIX)]


def headers_size(headers: Headers) -> int:
    """Return about how many bytes the headers take in a record, with their length fields."""
    return sum(2 + len(name) + len(value or b"") for name, value in headers)
