"""The records: a `Post` goes in, a `Verdict` comes out, and a moderator's `Decision` comes back.

The JSON Schemas in `schemas/` are generated from these models.
"""

import hashlib
import json
import math
import re
from collections.abc import Mapping
from functools import lru_cache
from typing import Annotated, Any, Literal, get_args

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter, ValidationInfo, model_validator
from pydantic.json_schema import SkipJsonSchema
from typing_extensions import TypedDict

from worker.errors import BadPostError, Reason

MAX_TEXT_LENGTH = 100_000
MAX_EVIDENCE = 20  # spans in one verdict
MAX_DEPTH = 64
TOO_DEEP = f"the JSON is nested deeper than the limit of {MAX_DEPTH} levels"
UNKNOWN_LANGUAGE = "und"

Label = Literal["HOF", "NOT"]
Category = Literal["HATE", "OFFN", "PRFN"]
Target = Literal["TIN", "UNT"]
QueueReason = Literal["score", "near_miss", "audit", "deny_term", "harm"]
CATEGORIES: tuple[Category, ...] = get_args(Category)

_NORMALISED = object()  # The validation context of fields that `_post_fields` has already read.
_SURROGATE = re.compile("[\ud800-\udfff]")
_LANGUAGE_TAG = re.compile(r"[a-z]{2,3}(-[a-z0-9]{2,8}){0,3}")


class Source(TypedDict):
    """The place in Kafka where a post was read."""

    topic: str
    partition: int
    offset: int


class Span(TypedDict):
    """Evidence: code points `start` to `end` of the text, and their share in the flag."""

    start: int
    end: int
    weight: float


class Post(BaseModel):
    """A social-media post. `Post(**fields)` reads its fields as a JSON object's are read."""

    id: str | None = Field(None, description="A number is read as its digits.")
    text: str = Field(max_length=MAX_TEXT_LENGTH)
    lang: str | None = Field(None, description="A BCP 47 tag.")
    author: Any = Field(None, description="Any JSON; copied to the verdict.")
    created_at: Any = Field(None, description="Any JSON; copied to the verdict.")
    meta: dict[str, Any] = Field(
        default_factory=dict, description="Copied to the verdict, with every field not named here."
    )
    source: SkipJsonSchema[Source | None] = None

    @staticmethod
    def from_fields(fields: Mapping[str, Any], source: Source | None = None) -> "Post":
        """Build a post from a JSON object.

        Raises `BadPostError` if it has no text or is past a limit. An optional field that cannot
        be used never costs the post its verdict: it is kept under `meta`.
        """
        post: Post = _validate_post(_post_fields(fields, source), context=_NORMALISED)
        return post

    @model_validator(mode="before")
    @classmethod
    def _normalise(cls, given: Any, info: ValidationInfo) -> Any:
        if info.context is _NORMALISED or not isinstance(given, Mapping):
            return given
        fields, source = dict(given), given.get("source")
        if source is None or (
            isinstance(source, dict) and source.keys() == Source.__required_keys__
        ):
            return _post_fields(fields, fields.pop("source", None))
        return _post_fields(fields, None)


def _without_requiring_later_fields(schema: dict[str, Any]) -> None:
    """Let verdicts that were stored before these fields existed fit the schema."""
    later = "harms", "sample_rate", "fingerprint"
    schema["required"] = [name for name in schema["required"] if name not in later]


class Verdict(BaseModel):
    """What postsieve decided about one post."""

    model_config = ConfigDict(
        json_schema_serialization_defaults_required=True,
        json_schema_extra=_without_requiring_later_fields,
    )

    schema_version: Literal[1] = 1
    verdict_id: str = Field(
        description="A hash of id, text, declared language, model and policy: equal in duplicates."
    )
    id: str
    text: str | None
    truncated: bool = Field(False, description="This record's copy of the post was shortened.")
    lang: str = Field(description="A BCP 47 tag; `und` if unknown.")
    lang_supported: bool | None = Field(
        description="Whether the model was trained for `lang`; null if that is unknown."
    )
    author: Any
    created_at: Any
    flagged: bool
    label: Label
    score: float = Field(description="The calibrated probability of HOF.")
    threshold: float
    category: Category | None
    target: Target | None
    scores: dict[str, float] = Field(description="Sub-task B and C probabilities, given HOF.")
    harms: dict[str, float] = Field(
        default_factory=dict, description="The calibrated probability of each harm, by its name."
    )
    evidence: list[Span]
    queues: list[str]
    reason: QueueReason | None
    sample_rate: float | None = Field(
        None, description="The chance that a post like this one reached a queue; null in no queue."
    )
    fingerprint: str | None = Field(
        None, description="Equal in copies of one message; null in no queue, or with no text."
    )
    model: str
    policy: str
    source: Source | None
    meta: dict[str, Any]

    def likely_harms(self) -> list[str]:
        """Name the harms that are more likely than not, the likeliest first.

        If a harm flagged the post and none is that likely, name the likeliest.
        """
        ranked = sorted(self.harms, key=self.harms.__getitem__, reverse=True)
        likely = [name for name in ranked if self.harms[name] >= 0.5]
        return likely or (ranked[:1] if self.reason == "harm" else [])

    def to_json(self) -> bytes:
        """Return the verdict as one line of UTF-8 JSON."""
        return _serialise_verdict(self)


class Decision(BaseModel):
    """What a moderator decided about one post. The latest decision for an id stands."""

    id: str = Field(
        "", description="The post's id. It may be left out if `text` is given, and is then a hash."
    )
    decision: Label
    verdict_id: str | None = Field(None, description="The verdict that the moderator saw.")
    harms: dict[str, Annotated[float, Field(ge=0, le=1)]] = Field(
        default_factory=dict, description="Each harm's share, from 0 to 1. One left out is unknown."
    )
    text: str | None = Field(
        None, max_length=MAX_TEXT_LENGTH, description="For a post whose verdict may not be found."
    )
    lang: str | None = Field(None, description="The BCP 47 tag of `text`.")
    reported: bool = Field(False, description="A user's report led to it, and not a queue.")

    @model_validator(mode="before")
    @classmethod
    def _normalise(cls, given: Any) -> Any:
        """Read `id` and `lang` as a post's are read, and take a null field as a missing one."""
        if not isinstance(given, Mapping):
            return given
        known = {name: given[name] for name in cls.model_fields if given.get(name) is not None}
        fields = _portable_object(known, 1)
        fields["id"], fields["lang"] = _post_id(fields.get("id")), _declared_tag(fields.get("lang"))
        if fields["id"] is None:
            if not isinstance(text := fields.get("text"), str):
                raise ValueError("a decision needs the post's 'id' or its 'text'")
            fields["id"] = hashlib.sha256(text.encode()).hexdigest()[:32]
        return fields

    def to_json(self) -> bytes:
        """Return the decision as one line of UTF-8 JSON, without the fields that are not set."""
        return self.model_dump_json(exclude_defaults=True).encode()


# pydantic's compiled functions. Calling them directly saves its Python wrappers on every post.
_validate_post = TypeAdapter(Post).validator.validate_python
validate_verdict = TypeAdapter(Verdict).validator.validate_python
_serialise_verdict = TypeAdapter(Verdict).serializer.to_json


def _post_fields(fields: Mapping[str, Any], source: Source | None) -> dict[str, Any]:
    """Turn a JSON object into the fields of a `Post`."""
    text = fields.get("text")
    if not isinstance(text, str):
        found = "missing" if text is None else f"of type {type(text).__name__}, not a string"
        raise BadPostError(Reason.NO_TEXT, f"the text is {found}")
    if len(text) > MAX_TEXT_LENGTH:
        raise BadPostError(
            Reason.TOO_LONG,
            f"the text has {len(text):,} characters; the limit is {MAX_TEXT_LENGTH:,}",
        )
    rest = _portable_object(fields, 1)
    text, post_id = rest.pop("text"), rest.pop("id", None)
    if not (post_id and type(post_id) is str):
        post_id = _post_id(post_id)
    author, created_at = rest.pop("author", None), rest.pop("created_at", None)
    declared = rest.pop("lang", None)
    lang = _declared_tag(declared) if declared else None
    if declared and lang is None:
        rest["lang"] = declared
    if rest and type(given := rest.get("meta")) is dict and rest.keys().isdisjoint(given):
        rest |= rest.pop("meta")
    if post_id is None and source:
        post_id = "{topic}-{partition}-{offset}".format_map(source)
    return {
        "id": post_id,
        "text": text,
        "lang": lang,
        "author": author,
        "created_at": created_at,
        "meta": rest,
        "source": source,
    }


def _portable(value: Any, depth: int) -> Any:
    """Copy a value as JSON that any consumer can parse: no lone surrogate, NaN or deep nest."""
    if isinstance(value, str):
        try:
            value.encode()
        except UnicodeEncodeError:
            return _SURROGATE.sub("\ufffd", value)
        return value
    if value is None or isinstance(value, int):
        return value
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    if not isinstance(value, dict | list | tuple | Mapping):
        return str(value)
    if depth > MAX_DEPTH:
        raise BadPostError(Reason.TOO_DEEP, TOO_DEEP)
    if isinstance(value, list | tuple):
        return [_portable(item, depth + 1) for item in value]
    return _portable_object(value, depth)


def _portable_object(fields: Mapping[Any, Any], depth: int) -> dict[str, Any]:
    copy = {}
    for key, value in fields.items():
        name = key if type(key) is str and key.isascii() else _portable(str(key), depth)
        plain = type(value) is int or (type(value) is str and value.isascii())
        copy[name] = value if plain else _portable(value, depth + 1)
    return copy


def _post_id(value: Any) -> str | None:
    if value is None or isinstance(value, str):
        return value or None
    if isinstance(value, float) and value.is_integer():
        value = int(value)
    return json.dumps(value, ensure_ascii=False, separators=(",", ":"))


def _declared_tag(value: Any) -> str | None:
    return language_tag(value) if isinstance(value, str) and len(value) < 36 else None


@lru_cache(maxsize=1024)
def language_tag(declared: str) -> str | None:
    """Spell a tag as BCP 47 does, so that `DE_at` is `de-AT`. Return None if it is no tag."""
    tag = declared.strip().lower().replace("_", "-")
    if not _LANGUAGE_TAG.fullmatch(tag):
        return None
    language, *subtags = tag.split("-")
    cased = (s.title() if len(s) == 4 else s.upper() if len(s) == 2 else s for s in subtags)
    return "-".join([language, *cased])
