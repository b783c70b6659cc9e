"""A labelled post, and files of them in the form that `postsieve train` reads."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic_core import from_json, to_json


@dataclass(frozen=True)
class Labelled:
    """`label` is the share of HOF. It and each harm are from 0 to 1, and unknown if missing."""

    text: str
    lang: str
    label: float | None = None
    harms: dict[str, float] = field(default_factory=dict)
    weight: float = 1


def read_rows(path: Path) -> list[dict[str, Any]]:
    return [from_json(line) for line in path.read_bytes().splitlines()]


def read_posts(path: Path) -> list[Labelled]:
    return [Labelled(**row) for row in read_rows(path)]


def write_posts(path: Path, posts: Iterable[Labelled]) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(b"".join(to_json(post) + b"\n" for post in posts))
