"""`InputFormat`: the value of POSTSIEVE_INPUT, and how it turns a record into a post."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

from worker.errors import BadPostError, SettingsError
from worker.inputs.records.decoding import decode_json, decode_text
from worker.inputs.records.deletions import BY_PLATFORM, deleted_row
from worker.inputs.records.envelopes import connect, debezium, drop_placeholders
from worker.inputs.records.fields import POST_FIELDS, FieldPaths, Fields, as_object
from worker.inputs.records.limits import MAX_RECORD_BYTES, record_too_large
from worker.inputs.records.platforms.bluesky import jetstream
from worker.inputs.records.platforms.mastodon import mastodon
from worker.inputs.records.platforms.reddit import reddit
from worker.inputs.records.platforms.x import x_v1, x_v2
from worker.inputs.records.skips import Skip
from worker.records import Post, Source

Step = Callable[[Fields], Fields | Skip]

POSTS, TEXT = "posts", "text"
_ENVELOPES: dict[str, Step] = {"debezium": debezium, "connect": connect}
_PLATFORMS: dict[str, Step] = {
    "jetstream": jetstream,
    "mastodon": mastodon,
    "x-v1": x_v1,
    "x-v2": x_v2,
    "reddit": reddit,
}
_PRESETS = (POSTS, *_PLATFORMS, *_ENVELOPES, TEXT)

_STEP = r"[^.|=\s](?:[^.|=]*[^.|=\s])?"
_PATH = re.compile(rf"\s*{_STEP}(?:\.{_STEP})*\s*")


@dataclass(frozen=True)
class InputFormat:
    """How the records of a topic are laid out. Build one with `parse`."""

    spec: str
    preset: str | None = field(repr=False)
    _steps: tuple[Step, ...] = field(repr=False, compare=False)
    _paths: FieldPaths = field(repr=False, compare=False)

    @classmethod
    def parse(cls, spec: str = POSTS) -> Self:
        """Parse a preset, field paths, or an envelope and field paths. Raises `SettingsError`."""
        parts = [part.strip() for part in spec.split(",") if part.strip()] or [POSTS]
        presets = [part.lower() for part in parts if "=" not in part]
        try:
            paths = _parse_paths([part for part in parts if "=" in part])
            preset = _only_preset(presets, has_paths=bool(paths))
        except ValueError as error:
            raise SettingsError(f"POSTSIEVE_INPUT={spec!r}: {error}") from None
        steps = [step for name, step in (_ENVELOPES | _PLATFORMS).items() if name == preset]
        field_paths = FieldPaths(paths)
        if paths:
            steps.append(field_paths)
        if preset in _ENVELOPES:
            steps.append(drop_placeholders)
        return cls(spec, preset, tuple(steps), field_paths)

    def read(self, value: bytes | None, source: Source | None = None) -> Post | Skip:
        """Return the post in a record, or why it needs no verdict. Raises only `BadPostError`."""
        if value is None:
            return Skip.TOMBSTONE
        if len(value) > MAX_RECORD_BYTES:
            raise record_too_large()
        if self.preset == TEXT:
            return Post.from_fields({"text": decode_text(value)}, source)
        fields = as_object(decode_json(value))
        for step in self._steps:
            result = step(fields)
            if isinstance(result, Skip):
                return result
            fields = result
        return Post.from_fields(fields, source)

    def deleted_id(self, key: bytes | None, value: bytes | None) -> str | None:
        """Return the id of the post that a tombstone or a deletion is about, if it gives one."""
        try:
            if self.preset in _ENVELOPES:
                found = deleted_row(key, value, self._paths.id_of)
            elif value is None:
                found = decode_text(key or b"")
            else:
                find = BY_PLATFORM.get(self.preset)
                found = find(decode_json(value)) if find else None
            return Post.from_fields({"id": found, "text": ""}).id
        except BadPostError:
            return None


def source_of(record: Any) -> Source:
    """Return the place of a record that a Kafka client has fetched."""
    return {"topic": record.topic, "partition": record.partition, "offset": record.offset}


def _parse_paths(parts: list[str]) -> dict[str, str]:
    paths: dict[str, str] = {}
    for part in parts:
        name, alternatives = map(str.strip, part.split("=", 1))
        if name not in POST_FIELDS:
            raise ValueError(f"a post has no field {name!r}; use {', '.join(POST_FIELDS)}")
        if name in paths:
            raise ValueError(f"{name} is given twice; write alternatives as {name}=first|second")
        if not all(map(_PATH.fullmatch, alternatives.split("|"))):
            raise ValueError(
                f"{alternatives!r} is not a path; join keys with dots and fields with commas, "
                "as in text=post.body,lang=langs.0"
            )
        paths[name] = alternatives
    return paths


def _only_preset(names: list[str], *, has_paths: bool) -> str | None:
    if not names:
        return None
    for name in names:
        if name not in _PRESETS:
            raise ValueError(
                f"{name!r} is not a preset; use one of {', '.join(_PRESETS)}, "
                "or field paths such as text=post.body"
            )
    if len(names) > 1:
        raise ValueError("presets do not combine; keep one")
    if has_paths and names[0] not in _ENVELOPES:
        raise ValueError(
            f"only {' and '.join(_ENVELOPES)} take field paths; give {names[0]} or the paths alone"
        )
    return names[0]
