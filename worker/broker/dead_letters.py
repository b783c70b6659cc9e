"""The format of `posts.dead`: a record's own key, value and headers, then headers that say why."""

from collections.abc import Iterable

from worker.errors import BadPostError
from worker.records import Source

Headers = list[tuple[str, bytes | None]]

_PREFIX = "postsieve."
REASON, TRUNCATED = f"{_PREFIX}reason", f"{_PREFIX}truncated"
ORIGIN = [_PREFIX + name for name in Source.__annotations__]


def dead_headers(own: Headers, error: BadPostError, source: Source) -> Headers:
    why = {"reason": error.reason, "error": error, **source}
    added = [(_PREFIX + name, str(fact).encode(errors="replace")) for name, fact in why.items()]
    return [*own_headers(own), *added]


def truncated_headers(headers: Headers) -> Headers:
    """For a shortened letter: the record's own headers go, and a mark is added."""
    why = {name: value for name, value in headers if name.startswith(_PREFIX)}
    return [*(why | {TRUNCATED: b"true"}).items()]


def own_headers(headers: Iterable[tuple[str, bytes | None]]) -> Headers:
    return [(name, value) for name, value in headers if not name.startswith(_PREFIX)]


def headers_size(headers: Headers) -> int:
    return sum(len(name) + len(value or b"") for name, value in headers)
