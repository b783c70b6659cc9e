"""A bundle is a folder: `manifest.json`, and the files whose checksums it lists. No pickle."""

import hashlib
import json
import tempfile
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict, Field, ValidationError

from worker.errors import ModelError
from worker.scorers.embeddings.specs import EncoderSpec
from worker.scorers.heads import Calibration, Head
from worker.text import Cleaning, Preprocessing

FORMAT_VERSION = 1
MANIFEST, WEIGHTS, VOCABULARY = "manifest.json", "weights.safetensors", "vocabulary.json"

Score = Annotated[float, Field(gt=0, le=1)]
Weights = Mapping[str, NDArray[np.float32]]

_PACKAGE = Path(__file__).parents[1]
# The wheel carries models/ inside the package; a checkout has it at the top.
SHIPPED = (
    _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent
) / "models"


class DataSource(BaseModel):
    """A file that the model was trained on."""

    name: str
    rows: int
    sha256: str


class FirstStage(BaseModel):
    """The model that a cascade asks first. It is referred to, not copied."""

    model_config = ConfigDict(extra="forbid")

    model: str = Field(description="A shipped model's name, or a bundle's folder.")
    sha256: str | None = Field(None, description="Of its manifest, which has its files'.")
    unsure: tuple[Score, Score] = Field(description="Posts with a score between these go on.")
    share: float = Field(0, ge=0, lt=1, description="Of the final logit, besides as a feature.")

    def blend(self, first: NDArray[np.float32], second: NDArray[np.float32]) -> NDArray[np.float32]:
        return np.asarray(self.share * first + (1 - self.share) * second, np.float32)


class Manifest(BaseModel):
    """What a bundle is, how to read its output, and where it came from."""

    model_config = ConfigDict(allow_inf_nan=False)

    format_version: Literal[1] = 1
    name: str
    kind: Literal["cbigru", "linear", "boosted", "transformer"]
    preprocessing: Preprocessing
    window: int = Field(
        ge=1, description="How much is scored at a time: tokens; with encoders, characters."
    )
    encoders: list[EncoderSpec] = Field([], description="Pretrained models that it builds on.")
    first_stage: FirstStage | None = None
    hof_labels: list[str] = Field([], description="Which of a hub classifier's labels mean HOF.")
    heads: list[Head] = Field(description="The sub-tasks that the model answers.")
    languages: list[str] = Field(description="The languages that its training data declared.")
    calibration: Calibration
    threshold: Score
    language_thresholds: dict[str, Score] = Field(
        {}, description="By language tag; other languages get `threshold`."
    )
    validation_f1: float | None = Field(description="Macro-F1 on held-out rows, at `threshold`.")
    sources: list[DataSource]
    recipe: dict[str, Any] = Field(description="The recipe as it was run; for the record only.")
    checksums: dict[str, str] = Field(default_factory=dict, description="SHA-256, by file name.")

    @property
    def cleaning(self) -> Cleaning:
        """`preprocessing`, for the kinds that read running text."""
        if self.preprocessing == "undisguised":
            raise ModelError(f"a {self.kind} model cannot be 'undisguised': train it again")
        return self.preprocessing


@dataclass(frozen=True)
class Bundle:
    """An opened bundle. `id` changes whenever anything in it does."""

    folder: Path
    manifest: Manifest
    sha256: str

    @cached_property
    def id(self) -> str:
        return f"{self.manifest.name}@{self.sha256[:6]}"

    @classmethod
    def open(cls, model: str | Path) -> Self:
        """Open a shipped bundle by name, or any other by its folder."""
        shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))
        folder = SHIPPED / model if model in shipped else Path(model).expanduser()
        try:
            fields = json.loads((folder / MANIFEST).read_bytes())
            version = fields["format_version"]
            if version != FORMAT_VERSION:
                raise ModelError(
                    f"{folder} has bundle format {version!r} and this postsieve reads "
                    f"{FORMAT_VERSION}: upgrade postsieve"
                )
            manifest = Manifest.model_validate(fields)
        except OSError as error:
            raise ModelError(
                f"no model bundle at '{model}' ({MANIFEST}: {error.strerror}): set POSTSIEVE_MODEL "
                f"or --model to a folder written by postsieve train, or to {' or '.join(shipped)}"
            ) from None
        except ValidationError as invalid:
            first = invalid.errors()[0]
            where = ".".join(map(str, first["loc"]))
            raise _damaged(folder / MANIFEST, f"{where}: {first['msg']}") from None
        except (ValueError, KeyError, TypeError):
            raise _damaged(folder / MANIFEST, "it is not a bundle's manifest") from None
        return cls(folder, manifest, _sha256(json.dumps(fields, sort_keys=True).encode()))

    def read(self, name: str) -> bytes:
        """A file's bytes, once they have matched the manifest's checksum."""
        path = self.folder / name
        try:
            content = path.read_bytes()
        except OSError as error:
            raise _damaged(path, str(error.strerror)) from None
        if _sha256(content) != self.manifest.checksums.get(name):
            raise _damaged(path, "its checksum is not the manifest's")
        return content

    def weights(self) -> Weights:
        stored = safetensors.numpy.load(self.read(WEIGHTS))
        return {name: tensor.astype(np.float32) for name, tensor in stored.items()}


def weights_file(weights: Weights) -> dict[str, bytes]:
    """Weights are stored in half precision, and always computed with in single."""
    halves = {name: tensor.astype(np.float16, order="C") for name, tensor in weights.items()}
    return {WEIGHTS: safetensors.numpy.save(halves)}


def check_writable(folder: Path) -> None:
    """Refuse a folder that holds anything but a bundle, before any time is spent on training."""
    place = folder.resolve()
    if place.is_mount() or place == Path.cwd():
        raise ModelError(f"{folder} cannot be replaced whole: give a folder inside it as --out")
    try:
        place.parent.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=place.parent).close()
        names = {path.name for path in folder.iterdir()} if folder.exists() else set()
    except OSError as error:
        raise ModelError(f"cannot write {folder} ({error.strerror}): give another --out") from None
    with suppress(ModelError):
        names -= {MANIFEST, *Bundle.open(place).manifest.checksums}
    if names:
        raise ModelError(f"{folder} holds {min(names)}, which would be lost: give another --out")


def write_bundle(folder: Path, manifest: Manifest, files: Mapping[str, bytes]) -> None:
    """Write a bundle beside `folder` and move it into place, so none is ever half written."""
    check_writable(folder)
    folder = folder.resolve()
    checksums = {name: _sha256(content) for name, content in files.items()}
    listing = manifest.model_copy(update={"checksums": checksums}).model_dump_json(indent=2)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}-") as scratch:
        staged, replaced = Path(scratch, "new"), Path(scratch, "old")
        staged.mkdir()
        for name, content in {**files, MANIFEST: f"{listing}\n".encode()}.items():
            (staged / name).write_bytes(content)
        try:
            if folder.exists():
                folder.rename(replaced)
            staged.rename(folder)
        finally:
            # Interrupted between the two moves, the old bundle would go with the scratch folder.
            if replaced.exists() and not folder.exists():
                replaced.rename(folder)


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _damaged(path: Path, cause: str) -> ModelError:
    return ModelError(f"{path} is damaged ({cause}): copy the bundle again, or train it again")
