"""A bundle is a trained model: a folder with `manifest.json` and the files that it checksums.

Everything that decides a score or a language is in the bundle, and so in its hash. No file in it
is a pickle.
"""

import hashlib
import json
import tempfile
from collections.abc import Collection, Mapping
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray
from pydantic import ValidationError

from worker.errors import ModelError, first_problem
from worker.scorers.manifest import FORMAT_VERSION, MANIFEST, WEIGHTS, Manifest
from worker.scorers.migration import migrate
from worker.scorers.outputs import output_width

Weights = Mapping[str, NDArray[np.float32]]

_PACKAGE = Path(__file__).parents[1]
# The wheel carries models/ inside the package; a checkout has it at the top.
SHIPPED = (
    _PACKAGE / "_shipped" if (_PACKAGE / "_shipped").is_dir() else _PACKAGE.parent
) / "models"
# Models that used to be shipped. Users' cascades that were trained on top of them need them.
RETIRED = SHIPPED / "retired"
FIRST_STAGE = "first-stage"
_SCALES = ".scales"


@dataclass(frozen=True)
class Bundle:
    """An opened bundle.

    `fields` is the manifest as JSON, in the current format. `stored_sha256` is the hash of the
    manifest as it is on disk, which differs from `sha256` only if the bundle was migrated.
    """

    folder: Path
    manifest: Manifest
    fields: dict[str, Any]
    stored_sha256: str
    paths: Mapping[str, Path]

    @classmethod
    def open(cls, model: str | Path) -> Self:
        """Open a shipped bundle by its name, or any other by its folder."""
        shipped = sorted(path.parent.name for path in SHIPPED.glob(f"*/{MANIFEST}"))
        folder = SHIPPED / model if model in shipped else Path(model).expanduser()
        try:
            stored = json.loads((folder / MANIFEST).read_bytes())
            version = stored["format_version"]
            if version not in range(1, FORMAT_VERSION + 1):
                raise ModelError(
                    f"{folder} has bundle format {version!r} and this postsieve reads "
                    f"up to {FORMAT_VERSION}: upgrade postsieve"
                )
            current = version == FORMAT_VERSION
            fields, moved = (stored, {}) if current else migrate(stored, folder, RETIRED)
            manifest = Manifest.model_validate(fields)
        except OSError as error:
            raise ModelError(
                f"no model bundle at '{model}' ({MANIFEST}: {error.strerror}): set POSTSIEVE_MODEL "
                f"or --model to a folder written by postsieve train, or to {' or '.join(shipped)}"
            ) from None
        except ValidationError as invalid:
            raise _damaged(folder / MANIFEST, str(first_problem(invalid, Manifest))) from None
        except (ValueError, KeyError, TypeError):
            raise _damaged(folder / MANIFEST, "it is not a bundle's manifest") from None
        paths = {name: folder / name for name in manifest.checksums} | moved
        return cls(folder, manifest, fields, _hash_of(stored), paths)

    @cached_property
    def sha256(self) -> str:
        """The hash of the manifest, which holds the hashes of all the other files."""
        return _hash_of(self.fields)

    @cached_property
    def id(self) -> str:
        """The `model` of its verdicts. It changes whenever anything in the bundle does."""
        return f"{self.manifest.name}@{self.sha256[:6]}"

    def is_known_as(self, model_id: str) -> bool:
        """Say whether this is the bundle's id, or was before it was migrated."""
        return model_id in (self.id, f"{self.manifest.name}@{self.stored_sha256[:6]}")

    def first_stage(self) -> "Bundle":
        """Open a cascade's first stage: the copy inside it, or else the model that it names."""
        stage = self.manifest.first_stage
        assert stage
        places: list[str | Path] = [self.folder / FIRST_STAGE, stage.model, RETIRED / stage.model]
        for place in places:
            with suppress(ModelError):
                found = Bundle.open(place)
                if stage.sha256 in (found.sha256, found.stored_sha256):
                    return found
        raise ModelError(
            f"{self.folder} was trained on top of another '{stage.model}' than can be found: "
            f"copy that bundle to {self.folder / FIRST_STAGE}, or train this one again"
        )

    @property
    def uncorrected(self) -> Self:
        """The frozen model inside an adapted bundle, to score with. It has the same `id`."""
        frozen = {"correction": None, "outputs": self.manifest.uncorrected_outputs}
        return replace(self, manifest=self.manifest.model_copy(update=frozen))

    def files(self) -> dict[str, bytes]:
        """Return all that a copy of this bundle needs besides its manifest, by file name."""
        files = {name: self.read(name) for name in self.manifest.checksums}
        return files | self.first_stage().as_first_stage() if self.manifest.first_stage else files

    def as_first_stage(self) -> dict[str, bytes]:
        """Return this bundle's files, named as a cascade carries them."""
        files = self.files() | {MANIFEST: json.dumps(self.fields, indent=2).encode()}
        return {f"{FIRST_STAGE}/{name}": content for name, content in files.items()}

    def read(self, name: str) -> bytes:
        """Return a file's bytes, once they have matched the manifest's checksum."""
        if name not in self.paths:
            raise self.damaged(f"it has no checksum for {name}")
        path = self.paths[name]
        try:
            content = path.read_bytes()
        except OSError as error:
            raise _damaged(path, str(error.strerror)) from None
        if _sha256(content) != self.manifest.checksums[name]:
            raise _damaged(path, "its checksum is not the manifest's")
        return content

    def check_width(self, logits: int) -> None:
        """Raise `ModelError` unless the manifest names as many columns as the model has logits."""
        if logits != (named := output_width(self.manifest.outputs)):
            raise self.damaged(f"its outputs need {named} logits, and the model gives {logits}")

    def damaged(self, cause: str) -> ModelError:
        """Return the error for a manifest that does not fit its files."""
        return _damaged(self.folder / MANIFEST, cause)

    def weights(self) -> Weights:
        stored = safetensors.numpy.load(self.read(WEIGHTS))
        weights = {name: tensor.astype(np.float32) for name, tensor in stored.items()}
        for name in [name for name in weights if name + _SCALES in weights]:
            weights[name] *= weights.pop(name + _SCALES)
        return weights


def weights_file(weights: Weights, *, in_bytes: Collection[str] = ()) -> dict[str, bytes]:
    """Store weights in half precision. They are always computed with in single precision.

    The matrices named `in_bytes` are stored as 8-bit integers, with a scale for each row.
    """
    stored: dict[str, NDArray[Any]] = {
        name: tensor.astype(np.float16, order="C") for name, tensor in weights.items()
    }
    for name in in_bytes:
        stored[name], scales = quantise_rows(weights[name], 127)
        stored[name + _SCALES] = scales[:, None].astype(np.float16)
    return {WEIGHTS: safetensors.numpy.save(stored)}


def quantise_rows(
    matrix: NDArray[np.float32], largest: int
) -> tuple[NDArray[np.int8], NDArray[np.float32]]:
    """Return a matrix as integers of at most `largest`, and the scale of each of its rows."""
    scales = np.maximum(np.abs(matrix).max(axis=1), 1e-12) / largest
    return np.round(matrix / scales[:, None]).astype(np.int8, order="C"), scales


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
        old = Bundle.open(place)
        names -= {MANIFEST, *(path.name for path in old.paths.values() if path.parent == place)}
        if old.manifest.first_stage:
            names -= {FIRST_STAGE}
    if names:
        lost = MANIFEST if MANIFEST in names else min(names)
        raise ModelError(f"{folder} holds {lost}, which would be lost: give another --out")


def write_bundle(folder: Path, manifest: Manifest, files: Mapping[str, bytes]) -> None:
    """Write a bundle beside `folder` and move it into place, so none is ever half written."""
    check_writable(folder)
    folder = folder.resolve()
    # A first stage has a manifest of its own, whose hash is in `manifest.first_stage`.
    own = (name for name in files if not name.startswith(f"{FIRST_STAGE}/"))
    checksums = {name: _sha256(files[name]) for name in own}
    listing = manifest.model_copy(update={"checksums": checksums}).model_dump_json(indent=2)
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=f".{folder.name}-") as scratch:
        staged, replaced = Path(scratch, "new"), Path(scratch, "old")
        for name, content in {**files, MANIFEST: f"{listing}\n".encode()}.items():
            (staged / name).parent.mkdir(parents=True, exist_ok=True)
            (staged / name).write_bytes(content)
        try:
            if folder.exists():
                folder.rename(replaced)
            staged.rename(folder)
        finally:
            # Interrupted between the two moves, the old bundle would go with the scratch folder.
            if replaced.exists() and not folder.exists():
                replaced.rename(folder)


def _hash_of(fields: dict[str, Any]) -> str:
    return _sha256(json.dumps(fields, sort_keys=True).encode())


def _sha256(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _damaged(path: Path, cause: str) -> ModelError:
    return ModelError(f"{path} is damaged ({cause}): copy the bundle again, or train it again")
