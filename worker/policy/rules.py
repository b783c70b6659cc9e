"""Read and write the policy file. `schemas/policy.schema.json` is generated from `Rules`."""

import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal

import tomli_w
from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from worker.errors import SettingsError, first_problem
from worker.policy.spelling import WILDCARD, words
from worker.records import Category, QueueReason, language_tag
from worker.settings import Topic

FORMAT_VERSION = 1
_SHORTEST_STEM = 3  # A shorter one, such as `a*`, would flag nearly every post.

FLAGGING: tuple[QueueReason, ...] = ("deny_term", "harm", "score")


def _check_language(tag: str) -> str:
    spelt = language_tag(tag)
    if spelt != tag:
        raise ValueError(f"write {spelt}" if spelt else "give a language tag, as de or hi-Latn")
    return tag


def _check_term(term: str) -> str:
    if not words(term):
        raise ValueError(f"{term!r} has no word or emoji to match")
    if term.startswith(WILDCARD):
        raise ValueError(f"{term!r} starts with a wildcard, which may only end a deny term")
    return term


def _check_allowed(term: str) -> str:
    if term.endswith(WILDCARD):
        raise ValueError(f"{term!r} has a wildcard, but allowed terms are whole words: list each")
    return term


def _check_denied(term: str) -> str:
    if (stem := term.removesuffix(WILDCARD)) != term:
        _, start, end = words(stem)[-1]
        if end < len(stem) or end - start < _SHORTEST_STEM:
            raise ValueError(
                f"{term!r} needs {_SHORTEST_STEM} or more letters right before its one wildcard"
            )
    return term


def _as_table(given: Any) -> Any:
    return given if isinstance(given, dict | Levels) else {"default": given}


Threshold = Annotated[float, Field(gt=0, le=1)]
Probability = Annotated[float, Field(ge=0, le=1)]
Language = Annotated[str, AfterValidator(_check_language)]
Term = Annotated[str, AfterValidator(_check_term)]
# The order of a list means nothing, so it must not change the policy's id.
_UNORDERED = AfterValidator(lambda items: sorted(set(items)))
AllowList = Annotated[list[Annotated[Term, AfterValidator(_check_allowed)]], _UNORDERED]
DenyList = Annotated[list[Annotated[Term, AfterValidator(_check_denied)]], _UNORDERED]


class _Table(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True, frozen=True, allow_inf_nan=False)


class Levels(_Table):
    """The score at which a post is flagged, by its likeliest category."""

    default: Threshold | None = None
    HATE: Threshold | None = None
    OFFN: Threshold | None = None
    PRFN: Threshold | None = None


class Thresholds(Levels):
    """The scores at which posts are flagged. What is not set here comes from the model."""

    languages: dict[
        Language,
        Annotated[Levels, BeforeValidator(_as_table, json_schema_input_type=Threshold | Levels)],
    ] = {}


class Review(_Table):
    """Which unflagged posts go to the review topic."""

    band: Probability = Field(0, description="How far under its threshold a near miss may score.")
    audit: Probability = Field(0, description="The share of the rest to sample, chosen by id.")


class Queue(_Table):
    """A further topic, for the verdicts that meet every condition given."""

    topic: Topic | None = Field(None, description="By default, the flagged topic and this name.")
    reasons: Annotated[list[QueueReason], Field(min_length=1), _UNORDERED] = list(FLAGGING)
    categories: Annotated[list[Category], Field(min_length=1), _UNORDERED] | None = None
    languages: Annotated[list[Language], Field(min_length=1), _UNORDERED] | None = None
    min_score: Probability = 0
    harms: Annotated[dict[str, Threshold], Field(min_length=1)] | None = Field(
        None, description="Any one of these harms must reach its probability."
    )


class Harms(_Table):
    """Rules on single harms, by the names that the model gives them."""

    flag: dict[str, Threshold] = Field(
        {}, description="Flag a post from this probability of the harm, whatever its score."
    )
    tolerate: Annotated[list[str], _UNORDERED] = Field(
        [], description="A post that has these harms and no other is not flagged for its score."
    )


class LanguageTerms(_Table):
    """Terms that count only in one language."""

    deny: DenyList = []


class Terms(_Table):
    """Words and phrases, matched whole and in any case."""

    allow: AllowList = Field([], description="Hidden from the model.")
    deny: DenyList = Field([], description="Flagged at any score. A last `*` is any ending.")
    languages: dict[Language, LanguageTerms] = {}


class Verdicts(_Table):
    """What a verdict copies from its post, and what happens when the post is deleted."""

    text: bool = True
    author: bool = True
    meta: Annotated[list[str], _UNORDERED] | None = Field(
        None, description="The fields to keep. By default all, or none if anything is withheld."
    )
    deletions: bool = Field(
        False, description="Send a deleted post's id to the verdict topics, as a tombstone."
    )


class Rules(_Table):
    """A postsieve policy: what is flagged, and which queues it reaches."""

    format_version: Literal[1] = 1
    name: str = Field(
        "default", min_length=1, max_length=255, description="By default, the file's."
    )
    tuned_for: str | None = Field(None, description="A model's id; any other gets a warning.")
    thresholds: Thresholds = Thresholds()
    harms: Harms = Harms()
    review: Review = Review()
    queues: dict[Topic, Queue] = {}
    terms: Terms = Terms()
    verdicts: Verdicts = Verdicts()


def read_rules(path: Path | None) -> Rules:
    """Read a policy file, or return the default rules. A `SettingsError` names any wrong key."""
    if path is None:
        return Rules()
    try:
        fields = tomllib.loads(text := path.expanduser().read_text("utf-8-sig"))
    except OSError as error:
        raise SettingsError(
            f"cannot read the policy {path} ({error.strerror}): "
            "set POSTSIEVE_POLICY or --policy to a TOML file"
        ) from None
    except UnicodeDecodeError:
        raise SettingsError(f"{path} is not UTF-8 text: save it again as UTF-8") from None
    except (ValueError, RecursionError) as error:
        raise SettingsError(f"{path} is not TOML: {error}") from None
    if not text.strip():  # As a failed `>` leaves it. To go on would drop every rule unseen.
        raise SettingsError(f"{path} is empty: for a policy with no rule, write format_version = 1")
    if type(version := fields.get("format_version")) is int and version > FORMAT_VERSION:
        raise SettingsError(
            f"{path} has format_version {version} and this postsieve reads {FORMAT_VERSION}: "
            "upgrade postsieve"
        )
    try:
        return Rules.model_validate({"name": path.stem, **fields})
    except ValidationError as invalid:
        raise SettingsError(f"{path}: {first_problem(invalid, Rules, toml=True)}") from None


def as_toml(rules: Rules, comments: Iterable[str], *, named: bool) -> str:
    """Write rules as a policy file. Unless `named`, they will take their name from the file."""
    fields = rules.model_dump(exclude_defaults=True, exclude=set() if named else {"name"})
    heading = "".join(f"# {comment}\n" for comment in comments)
    return heading + tomli_w.dumps({"format_version": FORMAT_VERSION, **fields})
