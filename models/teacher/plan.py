"""The plan of a build: `plan.toml`, and the folders that the steps read and write."""

import tomllib
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from pydantic import Field

from worker.scorers.outputs import Section

HERE = Path(__file__).parent


class OpenSet(Section):
    """How one open set is read, and how much of it each model learns from."""

    lang: str | None = Field(None, description="Replaces the language in its name.")
    unlabelled: float | None = Field(None, description="The HOF share of rows with no label.")
    scores: str | None = Field(None, description="A folder with a model's scores for such rows.")
    hate: float = Field(1, description="The share of identity attacks among its hateful rows.")
    ignore: list[str] = Field([], description="Harms that it labels too rarely to be believed.")
    votes: bool = Field(False, description="One rater of three was enough for its HOF.")
    spans: bool = Field(False, description="Its harms are spans that raters were free to skip.")
    teacher: int = Field(0, description="How many rows the teacher learns from.")
    weight: float = Field(1, description="Their weight for the teacher.")
    hof_odds: float = Field(1, description="How much likelier a HOF row is to be among them.")
    students: int | None = Field(None, description="How many rows the students get; None is all.")
    student_weight: float = 1
    hof_weight: float = Field(1, description="How much more a missed HOF row costs a student.")
    searched: int = Field(0, description="How many long, harmless rows are searched for mistakes.")
    trust: float = Field(0.35, description="The share of its own labels in the students' targets.")


class Recipe(Section):
    """The contents of `plan.toml`."""

    languages: list[str]
    harms: dict[str, str]
    harm_offsets: dict[str, float] = Field({})
    rude_emoji: dict[str, list[str]]
    borrowed_words: dict[str, int]
    glosses: list[tuple[str, str, int]]
    sets: dict[str, OpenSet]


@dataclass(frozen=True)
class Plan:
    """A recipe with its folders: the data folder, the written posts, and the folder for results."""

    recipe: Recipe
    data: Path
    written: Path
    build: Path

    @classmethod
    def read(cls, data: Path, build: Path) -> Self:
        recipe = Recipe.model_validate(tomllib.loads((HERE / "plan.toml").read_text("utf-8")))
        return cls(recipe, data, HERE.parent / "written", build)
