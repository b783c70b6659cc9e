"""Records to publish, and how each kind is shortened for a broker that finds it too large."""

import hashlib
from dataclasses import dataclass
from typing import Any

from pydantic_core import to_json

from worker.broker.dead_letters import Headers, headers_size, truncated_headers
from worker.records import Verdict

_LONGEST_KEPT_ID = 256


@dataclass(slots=True)
class Output:
    """A verdict or a dead letter. Only bytes are kept: objects in flight slow the collector."""

    key: bytes | None
    value: bytes | None
    headers: Headers
    is_verdict: bool = False

    @classmethod
    def of(cls, verdict: Verdict) -> "Output":
        return cls(verdict.id.encode(), verdict.to_json(), [], True)

    def verdict(self) -> Verdict:
        return Verdict.model_validate_json(self.value or b"")

    @property
    def size(self) -> int:
        return len(self.key or b"") + len(self.value or b"") + headers_size(self.headers)

    def shortened(self, keep: int) -> "Output":
        """With about `keep` bytes, at most, of each part that came from the post."""
        if not self.is_verdict:
            key, value = self.key and self.key[:keep], self.value and self.value[:keep]
            return Output(key, value, truncated_headers(self.headers))
        verdict = self.verdict()
        changes = {
            "truncated": True,
            "id": _short_id(verdict.id, max(keep, _LONGEST_KEPT_ID)),
            "text": verdict.text and verdict.text.encode()[:keep].decode(errors="ignore"),
            "author": verdict.author if len(to_json(verdict.author)) <= keep else None,
            "created_at": verdict.created_at if len(to_json(verdict.created_at)) <= keep else None,
            "meta": _fields_that_fit(verdict.meta, keep),
        }
        return Output.of(verdict.model_copy(update=changes))


def _short_id(post_id: str, keep: int) -> str:
    return post_id if len(post_id) <= keep else hashlib.sha256(post_id.encode()).hexdigest()


def _fields_that_fit(meta: dict[str, Any], room: int) -> dict[str, Any]:
    kept = {}
    for name, value in meta.items():
        if (size := len(to_json({name: value}))) <= room:
            kept[name] = value
            room -= size
    return kept
