"""Records to publish, and how each kind is shortened for a broker that finds it too large."""

import hashlib
from typing import Any, NamedTuple

from pydantic_core import to_json

from worker.broker.dead_letters import Headers, headers_size, truncated_headers
from worker.records import Verdict

_LONGEST_KEPT_ID = 256


class Output(NamedTuple):
    """`verdict` is what `value` serialises; a dead letter has none."""

    key: bytes | None
    value: bytes | None
    headers: Headers
    verdict: Verdict | None = None

    @classmethod
    def of(cls, verdict: Verdict) -> "Output":
        return cls(verdict.id.encode(), verdict.to_json(), [], verdict)

    @property
    def size(self) -> int:
        return len(self.key or b"") + len(self.value or b"") + headers_size(self.headers)

    def shortened(self, keep: int) -> "Output":
        """With about `keep` bytes, at most, of each part that came from the post."""
        if (verdict := self.verdict) is None:
            key, value = self.key and self.key[:keep], self.value and self.value[:keep]
            return Output(key, value, truncated_headers(self.headers))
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
