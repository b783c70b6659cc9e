"""What `--init` takes over from the model that training starts from."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from worker.errors import SettingsError
from worker.scorers import load_scorer
from worker.scorers.bundle import Bundle
from worker.scorers.outputs import Calibration, Output, columns
from worker.settings import Settings
from worker.training.dataset import Dataset
from worker.training.recipe import Recipe


def inherit_recipe(recipe: Recipe, init: Bundle) -> Recipe:
    """Return the recipe, with what the starting weights depend on taken from their bundle."""
    start = init.manifest
    if start.kind != recipe.kind or start.kind not in ("cbigru", "transformer") or start.hof_labels:
        raise SettingsError(
            "--init adapts a cbigru or a fine-tuned model with a recipe of the same kind, not a "
            f"{start.kind} model with a {recipe.kind} recipe: leave out --init, or --recipe"
        )
    return recipe.model_copy(update={"preprocessing": start.preprocessing, "parts": start.parts})


def rehearse(init: Bundle, rows: Dataset, taught: Sequence[Output], settings: Settings) -> Dataset:
    """Give the rows the starting model's own answers, for its outputs that they do not teach.

    Those outputs share the layers that training changes, and would drift without targets. The
    answers are uncalibrated, so that each output's calibration and thresholds still hold.
    """
    outputs, names = init.manifest.outputs, {output.name for output in taught}
    if not (untaught := [output for output in outputs if output.name not in names]):
        return rows
    logits = load_scorer(init, settings).score(rows.texts.tolist()).logits
    answers = {
        output.name: output.model_copy(update={"calibration": Calibration()})
        .probabilities(logits[:, columns(outputs)[output.name]])
        .astype(np.float32)
        for output in untaught
    }
    return replace(rows, targets={**rows.targets, **answers})
