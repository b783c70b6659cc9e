"""A model's outputs: what it predicts, and how its logits become probabilities.

A scorer gives one row of logits for each text. The outputs stand side by side in that row, in the
manifest's order: one column for a binary output, and one for each class of an exclusive one.

- The first output is the verdict's `score`.
- An output with a parent is conditional on that parent, and fills the verdict's `scores`.
- Every other output is a harm, and fills the verdict's `harms`.
"""

from collections.abc import Sequence
from typing import Annotated, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, model_validator

Threshold = Annotated[float, Field(gt=0, le=1)]


class Section(BaseModel):
    """A table of a manifest or a recipe. A misspelt key in one is an error."""

    model_config = ConfigDict(extra="forbid", allow_inf_nan=False)


class Calibration(Section):
    """Platt scaling: a logit becomes `slope * logit + intercept` before the sigmoid or softmax."""

    slope: float = Field(1, gt=0)
    intercept: float = 0

    def onto(self, other: "Calibration", logits: NDArray[np.floating]) -> NDArray[np.float64]:
        """Return the logits that have the same probabilities under `other`."""
        return np.asarray((self.slope * logits + self.intercept - other.intercept) / other.slope)

    def logits(self, scores: Sequence[float]) -> NDArray[np.float64]:
        """Return the logits of a binary output that have these probabilities."""
        inside = np.clip(scores, 1e-9, 1 - 1e-9)
        return np.asarray((np.log(inside / (1 - inside)) - self.intercept) / self.slope)


class Output(Section):
    """One thing that a model predicts."""

    name: str = Field(min_length=1)
    type: Literal["binary", "exclusive"] = Field(
        "binary", description="Yes or no, or exactly one of `classes`."
    )
    classes: list[str] = []
    parent: str | None = Field(None, description="The output that this one is conditional on.")
    calibration: Calibration = Calibration()
    threshold: Threshold = 0.5
    language_thresholds: dict[str, Threshold] = Field(
        {}, description="By language tag; other languages get `threshold`."
    )

    @model_validator(mode="after")
    def _check_type(self) -> Self:
        if self.type == "binary" and self.classes:
            raise ValueError("a binary output has no classes")
        if self.type == "exclusive" and not (len(self.classes) > 1 and self.parent):
            raise ValueError("an exclusive output needs a parent and two or more classes")
        return self

    @property
    def labels(self) -> list[str]:
        """The name of each of its columns."""
        return self.classes or [self.name]

    def probabilities(self, logits: NDArray[np.floating]) -> NDArray[np.float64]:
        """Calibrate this output's own logits, of shape [text, label]."""
        scaled = self.calibration.slope * logits.astype(np.float64) + self.calibration.intercept
        if self.type == "exclusive":
            return np.asarray(np.exp(scaled - np.logaddexp.reduce(scaled, axis=1, keepdims=True)))
        return np.asarray(np.exp(-np.logaddexp(0, -scaled)))


class Probabilities(NamedTuple):
    """A verdict's fields of the same names, as arrays with one value for each text."""

    score: NDArray[np.float64]
    scores: dict[str, NDArray[np.float64]]
    harms: dict[str, NDArray[np.float64]]


def probabilities(logits: NDArray[np.float32], outputs: Sequence[Output]) -> Probabilities:
    """Turn a scorer's logits into calibrated probabilities."""
    children: dict[str, NDArray[np.float64]] = {}
    parentless: dict[str, NDArray[np.float64]] = {}
    for output, where in zip(outputs, columns(outputs).values(), strict=True):
        found = zip(output.labels, output.probabilities(logits[:, where]).T, strict=True)
        (children if output.parent else parentless).update(found)
    return Probabilities(parentless.pop(outputs[0].name), children, parentless)


def check_outputs(outputs: list[Output]) -> list[Output]:
    """Raise `ValueError` unless the outputs can stand together in one model."""
    names = [name for output in outputs for name in (output.name, *output.classes)]
    if repeated := [name for name in names if names.count(name) > 1]:
        raise ValueError(f"two outputs or classes are named '{repeated[0]}'")
    parents: list[str | None] = [None]
    for output in outputs:
        if output.parent not in parents:
            raise ValueError(f"the parent of '{output.name}' is not an earlier, parentless output")
        if not output.parent:
            parents.append(output.name)
    return outputs


def columns(outputs: Sequence[Output]) -> dict[str, slice]:
    """Return where each output's logits stand in a row, by its name."""
    found, start = {}, 0
    for output in outputs:
        found[output.name] = slice(start, start := start + len(output.labels))
    return found


def column_numbers(some: Sequence[Output], outputs: Sequence[Output]) -> list[int]:
    """Return the columns that `some` of the outputs have in a row of them all."""
    where = columns(outputs)
    return [n for each in some for n in range(where[each.name].start, where[each.name].stop)]


def leading_columns(outputs: Sequence[Output]) -> NDArray[np.intp]:
    """Return, for each column, the column that decides which part of a post it is read from.

    A parentless output leads itself, and a child follows its parent. For HOF, three categories and
    two harms, the result is `[0, 0, 0, 0, 4, 5]`.
    """
    where = columns(outputs)
    return np.array(
        [where[each.parent or each.name].start for each in outputs for _ in each.labels], np.intp
    )


def output_width(outputs: Sequence[Output]) -> int:
    return sum(len(output.labels) for output in outputs)


def widened(
    weights: NDArray[np.float32], outputs: Sequence[Output], more: Sequence[Output]
) -> NDArray[np.float32]:
    """Turn an output layer for `outputs` into one for `more`. New outputs start at zero."""
    grown = np.zeros((output_width(more), *weights.shape[1:]), np.float32)
    grown[column_numbers(outputs, more)] = weights
    return grown
