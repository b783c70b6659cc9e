"""Revisions for encoders that are read from a folder."""

import hashlib
from collections.abc import Iterable
from pathlib import Path

from worker.errors import ModelError


def revision_of(files: Iterable[Path], expected: str | None) -> str:
    """Hash the files, and refuse them if they are not those that the model was trained with."""
    digest, paths = hashlib.sha256(), sorted(files)
    for path in paths:
        with path.open("rb") as file:
            digest.update(hashlib.file_digest(file, "sha256").digest())
    if expected not in (None, digest.hexdigest()):
        raise ModelError(
            f"the encoder in {paths[0].parent} is not the one that this model was trained with: "
            "put that one back, or train again"
        )
    return digest.hexdigest()
