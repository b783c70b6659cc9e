"""The schema of `manifest.json`, which says what a bundle is and how to read its logits."""

from typing import Annotated, Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import AfterValidator, Field, PositiveInt, model_validator

from worker.scorers.embeddings.specs import EncoderSpec
from worker.scorers.hasoc import CATEGORY, HEADS, Head
from worker.scorers.outputs import Calibration, Output, Section, Threshold, check_outputs
from worker.text import Preprocessing

FORMAT_VERSION = 2
MANIFEST, LANGUAGES = "manifest.json", "languages.csv"
WEIGHTS, VOCABULARY = "weights.safetensors", "vocabulary.json"
CORRECTION = "correction.safetensors"

FileName = Annotated[str, Field(pattern=r"^\w[\w.-]*$")]


def booster_file(position: int) -> str:
    """Name the LightGBM model of the output at this position in the manifest."""
    return f"booster-{position}.txt"


def encoder_file(position: int) -> str:
    """Name the fine-tuned weights of a boosted model's encoder at this position."""
    return f"encoder-{position}.safetensors"


class Parts(Section):
    """How a post is cut into parts. Each parentless output takes the part that is worst for it."""

    window: PositiveInt = Field(
        150, description="The longest part: in tokens, or in characters for a model with encoders."
    )
    sentences: bool = Field(True, description="Also score each sentence alone.")
    run: PositiveInt = Field(
        4, description="Up to so many sentences around a suspect one are also scored together."
    )


class DataSource(Section):
    """A file that the model was trained on."""

    name: str
    rows: int
    sha256: str


class FirstStage(Section):
    """The model that a cascade asks first."""

    model: str = Field(description="A shipped model's name, or a bundle's folder.")
    sha256: str | None = Field(None, description="The hash of that bundle.")
    unsure: tuple[Threshold, Threshold] = Field(
        description="Posts with a score between these go on to the second stage."
    )
    share: float = Field(0, ge=0, lt=1, description="The first stage's share in the final logit.")

    def blend(self, first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(self.share * first + (1 - self.share) * second, np.float32)


class Term(Section, frozen=True):
    """One table of a correction."""

    output: str
    language: str | None = Field(
        description="None for an output that the correction adds, which holds in every language."
    )


class Correction(Section):
    """What `--init` learnt on top of a model that it left frozen."""

    model: str = Field(description="The id of the frozen model; for the record only.")
    languages: dict[str, float] = Field(
        min_length=1,
        description="Those of its rows, each with how far behind the likeliest language it may be "
        "and still count, in the costs of `languages.csv`.",
    )
    terms: list[Term] = Field(min_length=1)


class Manifest(Section):
    """What a bundle is, how to read its logits, and where it came from."""

    format_version: Literal[2] = 2
    name: str
    kind: Literal["cbigru", "linear", "boosted", "transformer", "quantised"]
    preprocessing: Preprocessing
    parts: Parts
    encoders: list[EncoderSpec] = Field([], description="Pretrained models that it builds on.")
    first_stage: FirstStage | None = None
    correction: Correction | None = None
    hof_labels: list[str] = Field([], description="Which of a hub classifier's labels mean HOF.")
    outputs: Annotated[list[Output], AfterValidator(check_outputs)] = Field(
        min_length=1,
        description="The first is the verdict's `score`. Those with a parent fill its `scores`, "
        "and the others are its `harms`.",
    )
    languages: list[str] = Field(description="The languages that its training data declared.")
    validation_f1: float | None = Field(description="Macro-F1 on held-out rows, at the threshold.")
    sources: list[DataSource]
    recipe: dict[str, Any] = Field(description="The recipe as it was run; for the record only.")
    checksums: dict[FileName, str] = Field(
        default_factory=dict, description="SHA-256, by file name."
    )

    @model_validator(mode="after")
    def _check_kind(self) -> Self:
        kinds = [spec.kind for spec in self.encoders]
        if self.kind == "transformer" and kinds != ["transformers"]:
            raise ValueError("a transformer model has exactly one Hugging Face encoder")
        if self.kind == "boosted" and not kinds:
            raise ValueError("a boosted model has one or more encoders")
        if self.first_stage and self.kind not in ("boosted", "quantised"):
            raise ValueError("only a boosted or quantised model has a first stage")
        own = self.uncorrected_outputs
        if not own or own != self.outputs[: len(own)]:
            raise ValueError("the outputs that a correction adds come last")
        if self.hof_labels and len(own) > 1:
            raise ValueError("an adopted classifier has one output")
        terms = self.correction.terms if self.correction else []
        if unknown := {term.output for term in terms} - {each.name for each in self.outputs}:
            raise ValueError(f"its correction names '{min(unknown)}', which is no output")
        return self

    @property
    def uncorrected_outputs(self) -> list[Output]:
        """The outputs without those that a correction adds."""
        terms = self.correction.terms if self.correction else []
        added = {term.output for term in terms if not term.language}
        return [output for output in self.outputs if output.name not in added]

    @property
    def calibration(self) -> Calibration:
        """The calibration of the verdict's `score`."""
        return self.outputs[0].calibration

    @property
    def threshold(self) -> float:
        """The `score` at which a post is flagged, unless its language has its own threshold."""
        return self.outputs[0].threshold

    @property
    def language_thresholds(self) -> dict[str, float]:
        return self.outputs[0].language_thresholds

    @property
    def harms(self) -> list[str]:
        """The names in the verdict's `harms`."""
        return [output.name for output in self.outputs[1:] if not output.parent]

    @property
    def harm_thresholds(self) -> dict[str, float]:
        """The probability from which each harm counts as present."""
        return {output.name: output.threshold for output in self.outputs[1:] if not output.parent}

    @property
    def categories(self) -> list[str]:
        """The values that the verdict's `category` can take. A model may have none."""
        return next((each.classes for each in self.outputs if each.name == CATEGORY.name), [])

    @property
    def reveals(self) -> bool:
        """Whether words hidden in handles and links are read. The papers' models drop them."""
        return self.preprocessing in ("cased", "undisguised", "multilingual")

    @property
    def heads(self) -> list[Head]:
        """The HASOC sub-tasks that the model answers."""
        names = {output.name for output in self.outputs}
        return [head for head, output in HEADS.items() if output.name in names]
