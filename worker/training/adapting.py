"""What fine-tuning takes over from the model of `--init`."""

import logging
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from worker.errors import SettingsError
from worker.scorers import load_scorer
from worker.scorers.bundle import Bundle
from worker.scorers.outputs import Calibration, Output, columns
from worker.settings import Settings
from worker.training.dataset import Dataset
from worker.training.recipe import ModelRecipe

log = logging.getLogger(__name__)


def network_of(init: Bundle) -> Bundle:
    """Return the model to fine-tune: `init`, without a correction or a second stage."""
    if init.manifest.correction:
        log.warning("fine-tuning starts from the model under the correction of %s", init.id)
    if not init.manifest.first_stage:
        return init.uncorrected
    log.warning("%s is a cascade, so its first stage is fine-tuned, and stands alone", init.id)
    return network_of(init.first_stage())


def inherit_recipe(recipe: ModelRecipe, init: Bundle) -> ModelRecipe:
    """Return the recipe, with what the starting weights depend on taken from their bundle."""
    start = init.manifest
    if start.kind != recipe.kind or start.kind not in ("cbigru", "transformer") or start.hof_labels:
        raise SettingsError(
            "a recipe fine-tunes a cbigru or a transformer of its own kind, and "
            f"not a {start.kind} model with a {recipe.kind} recipe: leave out --recipe, or --init"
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
