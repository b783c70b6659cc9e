"""A recipe is a TOML file that says how to train a model, and may say on what."""

import re
import tomllib
from pathlib import Path
from typing import Annotated, Any, ClassVar, Literal, Self

from pydantic import (
    BeforeValidator,
    Field,
    NonNegativeInt,
    PositiveFloat,
    PositiveInt,
    TypeAdapter,
    ValidationError,
    model_validator,
)

from worker.errors import SettingsError, first_problem
from worker.records import CATEGORIES, Category, Label
from worker.scorers.bundle import SHIPPED
from worker.scorers.cbigru.shape import Shape
from worker.scorers.embeddings.specs import HubSpec, LaserSpec
from worker.scorers.hasoc import Head
from worker.scorers.manifest import FirstStage, Parts
from worker.scorers.outputs import Section
from worker.text import Preprocessing

BUILT_IN = SHIPPED / "recipes"
FEWEST_OF_A_LABEL = 5

Share = Annotated[float, Field(gt=0, lt=1)]
Folds = Annotated[int, Field(ge=2, le=FEWEST_OF_A_LABEL)]

# What the public data sets put in place of names, links and line breaks.
PLACEHOLDERS = (
    r"(?i)<(user|number|censored|url|percent|money|date|time|email|phone|handle replaced)>"
    r"|\|LBR\||\[(NAME|RELIGION|USER|URL)\]|\bRT\b|\bURL\b|NEWLINE_TOKEN"
)
Markup = Annotated[
    re.Pattern[str] | None,
    BeforeValidator(
        lambda given: PLACEHOLDERS if given is True else given or None,
        json_schema_input_type=re.Pattern[str] | bool | None,
    ),
]


class TrainingFile(Section):
    """A file to train on. In a recipe, a relative path starts beside it, or at `POSTSIEVE_DATA`."""

    file: Path
    weight: PositiveFloat = 1
    hof_weight: PositiveFloat = Field(1, description="How much more a missed HOF row costs.")
    sample: PositiveInt | None = Field(None, description="Use at most this many rows, at random.")
    validates: bool = Field(True, description="False keeps extra data out of every choice.")
    lang: str | None = Field(None, description="Replaces the language that its rows declare.")
    unlabelled: Label | None = Field(None, description="The label of rows that have none.")
    teacher: Path | None = Field(
        None, description="A CSV of `id,score`: what rows with no label are taught."
    )
    trust: float = Field(0, ge=0, le=1, description="The teacher's share where a row has a label.")
    categories: tuple[Category, ...] = Field(
        CATEGORIES, min_length=1, description="What its HOF rows with no category may be."
    )


class Descent(Section):
    """Gradient descent, which stops once validation loss has not fallen for `patience` epochs."""

    epochs: PositiveInt = 5
    patience: PositiveInt = 1
    batch_size: PositiveInt = 32
    learning_rate: PositiveFloat = 1e-3
    output_rate: PositiveFloat = Field(1, description="Multiplies the rate of the output layer.")
    weight_decay: float = Field(0, ge=0)
    max_gradient: PositiveFloat | None = None
    schedule: Literal["constant", "linear"] = "constant"


class FineTuning(Descent):
    """At a new network's rate, a pretrained one would forget what it knows."""

    learning_rate: PositiveFloat = 4e-5


class Vectors(Section):
    """Where the embeddings start. With no file or encoder, fastText learns from the text."""

    file: Path | None = Field(None, description="fastText's `.bin` or `.vec`.")
    encoder: str | None = Field(None, description="A Hugging Face model, for its word pieces.")
    epochs: PositiveInt = 10
    frozen: bool = False
    projected: bool = Field(
        False, description="Keep all of `file`'s words, and learn to narrow their vectors."
    )


class FineTunedSpec(Section):
    """The encoder of a fine-tuned bundle. The new bundle carries what fine-tuning changed."""

    kind: Literal["bundle"]
    model: str = Field(description="The folder of a bundle from a `transformer` recipe.")


class _Recipe(Section):
    DEFAULT_PARTS: ClassVar[Parts] = Parts(window=150)

    preprocessing: Preprocessing
    parts: Parts = Parts()
    window: PositiveInt | None = Field(None, exclude=True, description="Short for `parts.window`.")
    language_table: Path | None = Field(
        None, description="Replaces the `languages.csv` of `--init`, or of the default model."
    )
    heads: list[Head] = Field(["A", "B", "C"], description="Those with no labels are left out.")
    harms: list[Annotated[str, Field(min_length=1)]] | None = Field(
        None, description="By default, all that the rows have."
    )
    category_harms: dict[Category, Annotated[list[str], Field(min_length=1)]] = Field(
        {}, description="For rows with no category: the harms that imply each, in precedence."
    )
    seed: int = Field(0, ge=0, lt=2**31)
    threshold: float | None = Field(None, gt=0, lt=1, description="By default, the best held out.")
    language_thresholds: dict[str, Share] = Field({}, description="By language tag.")
    harm_thresholds: dict[str, Share] = Field({}, description="By default, the best held out.")
    strip: Markup = Field(None, description="Markup to remove; true is the public data sets'.")
    sources: list[TrainingFile] = Field([])

    @model_validator(mode="before")
    @classmethod
    def _complete_parts(cls, fields: Any) -> Any:
        """Fill in what the recipe's `parts` leaves out, from the defaults of its kind."""
        if not (isinstance(fields, dict) and isinstance(given := fields.get("parts", {}), dict)):
            return fields
        window = {"window": fields["window"]} if "window" in fields else {}
        return fields | {"parts": cls.DEFAULT_PARTS.model_dump() | window | given}


class CBiGRURecipe(_Recipe):
    """The defaults are the paper's."""

    kind: Literal["cbigru"]
    validation_share: Share = 0.1
    min_count: PositiveInt = 2
    max_vocabulary: PositiveInt | None = None
    buckets: NonNegativeInt = Field(0, description="Vectors for n-grams, to read unseen words by.")
    dropout: float = Field(0.2, ge=0, lt=1)
    token_dropout: float = Field(0, ge=0, lt=1)
    sparsity: float = Field(0, ge=0, description="An L1 penalty on features; sparse is fast.")
    int8_vectors: bool = Field(False, description="Store the vectors in 8 bits, at half the size.")
    network: Shape = Shape()
    vectors: Vectors = Vectors()
    descent: Descent = Descent()
    descent_for_new_harms: Descent | None = Field(
        None, description="Replaces `descent` when the model of `--init` gains a harm."
    )


class LinearRecipe(_Recipe):
    kind: Literal["linear"]
    folds: Folds = 5
    buckets: PositiveInt = Field(2**18, description="How many features the n-grams share.")
    inverse_penalty: PositiveFloat = 4


class BoostedRecipe(_Recipe):
    DEFAULT_PARTS = Parts(window=500, run=2)

    kind: Literal["boosted"]
    preprocessing: Preprocessing
    folds: Folds = 3
    encoders: list[Annotated[HubSpec | LaserSpec | FineTunedSpec, Field(discriminator="kind")]] = (
        Field(min_length=1)
    )
    first_stage: FirstStage | None = Field(None, description="Makes it a cascade.")
    balance: bool = Field(False, description="Weigh each class by how rare it is.")
    lightgbm: dict[str, bool | int | float | str] = Field({})


class TransformerRecipe(_Recipe):
    DEFAULT_PARTS = Parts(window=500, run=2)

    kind: Literal["transformer"]
    preprocessing: Preprocessing
    validation_share: Share = 0.1
    encoder: HubSpec
    hof_labels: list[str] = Field([], description="Adopt a classifier as it is; train nothing.")
    frozen_layers: int = Field(0, ge=0)
    dropout: bool = Field(
        True, description="False turns the encoder's dropout off, which is much faster on a CPU."
    )
    adapter_rank: PositiveInt | None = Field(
        None, description="Train low-rank adapters (LoRA) in place of the encoder's own weights."
    )
    descent: FineTuning = FineTuning()

    @model_validator(mode="after")
    def _rate_for_adapters(self) -> Self:
        if self.adapter_rank and "learning_rate" not in self.descent.model_fields_set:
            self.descent = self.descent.model_copy(update={"learning_rate": 4e-4})
        return self


class QuantisedRecipe(_Recipe):
    """Converts a fine-tuned bundle to 8-bit integers, to be served with no torch or download."""

    DEFAULT_PARTS = Parts(window=500, run=2)

    kind: Literal["quantised"]
    encoder: str = Field(description="The folder of a bundle from a `transformer` recipe.")
    validation_share: Share = 0.1
    max_vocabulary: PositiveInt = Field(50_000, description="How many word pieces are kept.")
    first_stage: FirstStage | None = Field(None, description="Makes it a cascade.")


class CorrectionRecipe(_Recipe):
    """Leaves the model of `--init` frozen, and fits a small correction to its logits."""

    KEPT: ClassVar = (
        "preprocessing",
        "language_table",
        "threshold",
        "language_thresholds",
        "harm_thresholds",
    )

    kind: Literal["correction"]
    preprocessing: Preprocessing = "multilingual"
    folds: Folds = 3
    penalty: PositiveFloat = Field(0.6, description="The higher, the less the model changes.")

    @model_validator(mode="after")
    def _check_kept(self) -> Self:
        if given := self.model_fields_set.intersection(self.KEPT):
            raise ValueError(f"a correction keeps the model's '{min(given)}': remove that key")
        return self


ModelRecipe = CBiGRURecipe | LinearRecipe | BoostedRecipe | TransformerRecipe | QuantisedRecipe
Recipe = Annotated[ModelRecipe | CorrectionRecipe, Field(discriminator="kind")]


def read_recipe(name: str) -> Recipe:
    """Read a built-in recipe by its name, or any other by its path."""
    built_in = sorted(path.stem for path in BUILT_IN.glob("*.toml"))
    path = BUILT_IN / f"{name}.toml" if name in built_in else Path(name)
    try:
        fields = tomllib.loads(path.read_text("utf-8-sig"))
        recipe: Recipe = TypeAdapter(Recipe).validate_python(fields)
    except OSError as error:
        raise SettingsError(
            f"no recipe '{name}' ({error.strerror}): give a TOML file, or {', '.join(built_in)}"
        ) from None
    except ValidationError as invalid:
        raise SettingsError(f"{path}: {first_problem(invalid, Recipe, toml=True)}") from None
    except ValueError as error:
        raise SettingsError(f"{path} is not TOML in UTF-8: {error}") from None
    for source in recipe.sources:
        source.file = _beside(path, source.file)
        source.teacher = source.teacher and _beside(path, source.teacher)
    recipe.language_table = recipe.language_table and _beside(path, recipe.language_table)
    if recipe.kind == "cbigru" and recipe.vectors.file:
        recipe.vectors.file = _beside(path, recipe.vectors.file)
    if recipe.kind == "quantised":
        recipe.encoder = str(_beside(path, Path(recipe.encoder)))
    for spec in recipe.encoders if recipe.kind == "boosted" else []:
        if isinstance(spec, FineTunedSpec):
            spec.model = str(_beside(path, Path(spec.model)))
    return recipe


def _beside(recipe: Path, named: Path) -> Path:
    return found.resolve() if (found := recipe.parent / named).exists() else named
