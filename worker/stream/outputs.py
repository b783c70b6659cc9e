"""The records that a worker publishes, and how one is shortened when its topic refuses it."""

import hashlib
import json
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, TypeVar

from pydantic_core import to_json

from worker.broker.dead_letters import (
    KEYLESS,
    Headers,
    headers_size,
    substitute_key,
    truncated_headers,
)
from worker.records import Verdict

Item = TypeVar("Item")

# The shortest copy of any output fits a topic whose `max.message.bytes` is this.
MIN_TOPIC_BYTES = 1024
_FIRST_ALLOWANCE = 256 << 10
# What says which post it is, and what was decided, gets this many times the post's allowance.
_PRIORITY = 4
_HASH_BYTES = 66  # A SHA-256 in hex, as a JSON string.
_TRACE_HEADERS = "traceparent", "tracestate"  # Those of W3C Trace Context.


@dataclass(slots=True)
class OutputRecord:
    """A record to publish, as bytes. Objects in flight would slow the garbage collector."""

    key: bytes | None
    value: bytes | None
    headers: Headers
    is_verdict: bool = False

    @classmethod
    def of(
        cls, verdict: Verdict, headers: Sequence[tuple[str, bytes | None]] = ()
    ) -> "OutputRecord":
        """Encode a verdict. Of `headers`, which its post came with, it keeps those of a trace."""
        trace = [each for each in headers if each[0] in _TRACE_HEADERS] if headers else []
        return cls(verdict.id.encode(), verdict.to_json(), trace, True)

    @classmethod
    def tombstone(cls, post_id: str) -> "OutputRecord":
        return cls(post_id.encode(), None, [])

    def verdict(self) -> Verdict:
        return Verdict.model_validate_json(self.value or b"")

    @property
    def size(self) -> int:
        return len(self.key or b"") + len(self.value or b"") + headers_size(self.headers)

    def with_key(self) -> "OutputRecord":
        """Return this output for a compacted topic, which refuses a record that has no key."""
        if self.key is not None:
            return self
        return OutputRecord(
            substitute_key(self.headers), self.value, [*self.headers, (KEYLESS, b"true")]
        )

    def shorter_copies(self) -> Iterator["OutputRecord"]:
        """Yield ever shorter copies, each marked as truncated. The last fits `MIN_TOPIC_BYTES`.

        Every part whose size depends on the record, the policy or the model is cut to an
        allowance, which halves from one copy to the next.
        """
        fields = json.loads(self.value or b"") if self.is_verdict else None
        smallest, allowance = self.size, 2 * _FIRST_ALLOWANCE
        while allowance:
            allowance //= 2
            if fields:
                copy = _cut_verdict(fields, self.headers, allowance)
            elif self.headers:
                copy = self._cut_letter(allowance)
            else:  # A tombstone.
                copy = self.tombstone(_cut_id((self.key or b"").decode(), allowance))
            if copy.size < smallest:
                smallest = copy.size
                yield copy

    def _cut_letter(self, allowance: int) -> "OutputRecord":
        # A key of its own stays, or compaction would take shortened letters for one another's.
        key = self.key and self.key[: max(allowance, _HASH_BYTES)]
        value = self.value and self.value[:allowance]
        return OutputRecord(key, value, truncated_headers(self.headers, _PRIORITY * allowance))


def _cut_verdict(fields: dict[str, Any], headers: Headers, allowance: int) -> OutputRecord:
    cut: dict[str, Any] = fields | {"truncated": True}
    more = _PRIORITY * allowance
    if text := fields["text"]:
        cut["text"] = text.encode()[:allowance].decode(errors="ignore")
    for name, room in ("author", allowance), ("created_at", allowance), ("source", more):
        if _json_size(fields[name]) > room:
            cut[name] = None
    for name, room in ("evidence", allowance), ("queues", more):
        cut[name] = _those_that_fit(fields[name], room)
    for name, room in ("meta", allowance), ("scores", more), ("harms", more):
        cut[name] = dict(_those_that_fit(fields[name].items(), room))
    for name in "model", "policy":
        if _json_size(fields[name]) > more:
            cut[name] = "@" + fields[name].rpartition("@")[2]
    cut["id"] = _cut_id(fields["id"], allowance)
    trace = headers if headers_size(headers) <= more else []
    return OutputRecord(cut["id"].encode(), to_json(cut), trace, True)


def _cut_id(post_id: str, allowance: int) -> str:
    fits = _json_size(post_id) <= max(_PRIORITY * allowance, _HASH_BYTES)
    return post_id if fits else hashlib.sha256(post_id.encode()).hexdigest()


def _those_that_fit(items: Iterable[Item], room: int) -> list[Item]:
    kept = []
    for item in items:
        if (size := _json_size(item)) <= room:
            kept.append(item)
            room -= size
    return kept


def _json_size(value: Any) -> int:
    return len(to_json(value))
