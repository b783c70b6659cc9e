"""`InputFormat`: the value of POSTSIEVE_INPUT."""

from dataclasses import dataclass
from typing import Self

from worker.errors import BadPostError, Reason
from worker.inputs.decoding import decode_json
from worker.inputs.skips import Skip
from worker.records import Post, Source


@dataclass(frozen=True)
class InputFormat:
    spec: str = "posts"

    @classmethod
    def parse(cls, spec: str) -> Self:
        return cls(spec)

    def read(self, value: bytes | None, source: Source | None = None) -> Post | Skip:
        if value is None:
            return Skip.TOMBSTONE
        document = decode_json(value)
        if not isinstance(document, dict):
            raise BadPostError(Reason.NO_TEXT, "the record is not a JSON object")
        return Post.from_fields(document, source)
