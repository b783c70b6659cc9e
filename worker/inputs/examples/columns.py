"""Find the columns of a row that hold its label, category, target, harms and weight."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from worker.errors import FileError
from worker.inputs.files.vocabulary import (
    CATEGORY_NAMES,
    LABEL_NAMES,
    TARGET_NAMES,
    find_column,
    key,
    named_column,
)

# The columns of Jigsaw's data sets, with the harm that each one holds.
HARM_NAMES = {
    key(column): harm
    for harm, columns in {
        "identity_attack": ("identity_hate", "identity_attack"),
        "insult": ("insult",),
        "profanity": ("obscene",),
        "threat": ("threat",),
        "sexual": ("sexual_explicit",),
        "severe": ("severe_toxic", "severe_toxicity"),
    }.items()
    for column in columns
}
_HARM_PREFIX = "harms."
DECISION = "decision"

# A row with all the columns of one of these sets is a verdict, as JSON or as a table.
_VERDICT_SIGNS = (
    {"verdictid"},
    {"score", "flagged", "threshold"},
    {"score", "flagged", "label"},
    {"score", "error", "skipped"},
    {"score", "category", "target", "label"},
)
_MODEL_OUTPUTS = {"label", "flagged", "score", "scores", "category", "target", "harms"}
_SAMPLING = "sample_rate", "reason", "score", "threshold", "label", "policy", "reported", "period"


@dataclass(frozen=True)
class LabelColumns:
    """The names of the columns that say what is true of a post."""

    label: str | None
    category: list[str]
    target: list[str]
    harms: dict[str, str]  # the harm that each column holds
    harms_object: str | None  # the column that holds a JSON object of harms
    weight: str | None
    is_verdict: bool
    sampling: dict[str, str] | None  # the column of each field that says how it was sampled


@lru_cache(maxsize=64)
def find_label_columns(
    names: tuple[str, ...], label_column: str | int | None, harm_columns: tuple[str, ...]
) -> LabelColumns:
    """Choose among a row's column `names`. What a model wrote in a verdict is never chosen."""
    keys = set(map(key, names))
    is_verdict = any(signs <= keys for signs in _VERDICT_SIGNS)
    # A decision on a post that has no verdict still says that it is no sample.
    is_sampled = is_verdict or {DECISION, "samplerate"} <= keys
    sampling = {own: name for own in _SAMPLING if (name := named_column(names, own))}
    if is_verdict:
        outputs = [name for name in names if _is_model_output(name)]
        for given in label_column, *harm_columns:
            if given is not None and (output := named_column(outputs, given)):
                raise FileError(
                    f"the row is a verdict, so {output!r} is the model's own answer and not the "
                    f"truth; put the right labels in a column named {DECISION!r}, or if the row "
                    "is no verdict, rename its 'score'"
                )
        names = tuple(name for name in names if name not in outputs)
    return LabelColumns(
        label=_label_column(names, label_column, is_verdict=is_verdict),
        category=[name for name in names if key(name) in CATEGORY_NAMES],
        target=[name for name in names if key(name) in TARGET_NAMES],
        harms=_harm_columns(names, harm_columns),
        harms_object=named_column(names, "decision_harms") or named_column(names, "harms"),
        weight=named_column(names, "weight"),
        is_verdict=is_verdict,
        sampling=sampling if is_sampled else None,
    )


def harm_name(column: str) -> str:
    """The name of the harm that a column or tag holds: `Hate Speech` holds `hate_speech`."""
    return HARM_NAMES.get(key(column)) or re.sub(r"\W+", "_", column.strip().lower())


def _is_model_output(name: str) -> bool:
    return key(name) in _MODEL_OUTPUTS or key(name) in HARM_NAMES or name.startswith(_HARM_PREFIX)


def _label_column(names: Sequence[str], given: str | int | None, *, is_verdict: bool) -> str | None:
    if given is not None:
        # A verdict's `meta` is read as nested only if one of its names is also the verdict's own.
        bare = str(given).removeprefix("meta.")
        spellings = (named_column(names, each) for each in (given, bare, f"meta.{bare}"))
        return next(filter(None, spellings), None)
    decision = named_column(names, DECISION)
    if is_verdict:
        return decision
    label = find_column(names, LABEL_NAMES)
    if label and decision:
        raise FileError(
            f"the label could be in {label!r} or {decision!r}; choose with --label-column"
        )
    return label or decision


def _harm_columns(names: Sequence[str], given: Sequence[str]) -> dict[str, str]:
    chosen = {named_column(names, column) for column in given}
    return {
        name: harm_name(name.removeprefix(_HARM_PREFIX))
        for name in names
        if name in chosen or key(name) in HARM_NAMES or name.startswith(_HARM_PREFIX)
    }
