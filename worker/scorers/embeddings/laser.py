"""LASER sentence vectors, through laserembeddings."""

from collections.abc import Sequence
from pathlib import Path
from pickle import UnpicklingError

import numpy as np
from numpy.typing import NDArray

from worker.errors import ModelError
from worker.scorers.embeddings.revisions import revision_of
from worker.scorers.embeddings.specs import LaserSpec

FILES = ("93langs.fcodes", "93langs.fvocab", "bilstm.93langs.2018-12-26.pt")
# The downloader does not make its folder.
_HOW_TO_GET = (
    "run 'mkdir -p FOLDER && python -m laserembeddings download-models FOLDER', "
    "and set POSTSIEVE_LASER_DIR=FOLDER"
)


class LaserEncoder:
    def __init__(self, spec: LaserSpec, folder: Path | None, *, device: str) -> None:
        if folder is None or not all((folder / name).is_file() for name in FILES):
            where = folder or "POSTSIEVE_LASER_DIR, which is not set"
            raise ModelError(f"LASER's weights are not in {where}: {_HOW_TO_GET}")
        try:
            from laserembeddings import Laser
        except ModuleNotFoundError:
            raise ModelError(
                "LASER needs laserembeddings: in the postsieve checkout, run "
                "pip install '.[laser]' && pip install --no-deps laserembeddings"
            ) from None
        paths = [folder / name for name in FILES]
        self.spec = spec.model_copy(update={"revision": revision_of(paths, spec.revision)})
        # One sentence at a time on a CPU: a vector must not depend on its batch.
        options = {"cpu": True, "max_sentences": 1} if device == "cpu" else {}
        try:
            self._laser = Laser(*map(str, paths), embedding_options=options)
        except (OSError, EOFError, RuntimeError, UnpicklingError, ValueError) as error:
            cause = type(error).__name__
            raise ModelError(f"cannot load LASER from {folder} ({cause}): {_HOW_TO_GET}") from None

    def encode(self, texts: Sequence[str]) -> NDArray[np.float32]:
        return np.asarray(self._laser.embed_sentences(list(texts), self.spec.lang), np.float32)
