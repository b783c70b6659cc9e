"""Fit LightGBM to sentence vectors. The vectors go through the worker's own Redis cache."""

import lightgbm
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from worker.errors import SettingsError
from worker.scorers import load_scorer
from worker.scorers.boosted import boosted_logits, first_stage_features
from worker.scorers.bundle import Bundle
from worker.scorers.embeddings.embedder import Embedder
from worker.scorers.embeddings.specs import EncoderSpec
from worker.scorers.manifest import WEIGHTS, booster_file, encoder_file
from worker.scorers.outputs import Output, column_numbers, output_width
from worker.text import running_text
from worker.training.dataset import Dataset, Rows
from worker.training.folds import cross_fit
from worker.training.job import Fitted, Job
from worker.training.recipe import BoostedRecipe, FineTunedSpec

_TEXTS_A_STEP = 512
_SURELY_NOT = -20  # For a text in which the first stage finds no word.


def fit(recipe: BoostedRecipe, job: Job) -> Fitted:
    specs, tuned = _encoders(recipe)
    embedder = Embedder.load(specs, recipe.preprocessing, job.settings, tuned)
    texts, threads = job.rows.texts.tolist(), job.settings.threads
    cleaned = running_text(texts, recipe.preprocessing)
    vectors = _embed(embedder, [text[: recipe.parts.window] for text in cleaned])
    listed = job.first_stage.manifest.outputs if job.first_stage else job.outputs
    if job.first_stage:
        first = load_scorer(job.first_stage, job.settings).score(texts).logits.clip(min=_SURELY_NOT)
        vectors = np.hstack([vectors, first_stage_features(first, listed)])

    # Only parentless outputs are calibrated on the folds, so only the last fit needs the others.
    parentless = [output for output in job.outputs if not output.parent]

    def fit_boosters(seen: Rows) -> list[lightgbm.Booster]:
        wanted = job.outputs if len(seen) == len(job.rows) else parentless
        features, rows = vectors[seen], job.rows[seen]
        return [_fit_booster(recipe, output, features, rows, threads) for output in wanted]

    boosters, held_out = cross_fit(
        job.rows,
        fit_boosters,
        lambda boosters, unseen: boosted_logits(boosters, vectors[unseen], threads=threads),
        folds=recipe.folds,
        seed=recipe.seed,
    )
    logits = np.zeros((len(texts), output_width(job.outputs)), np.float32)
    logits[:, column_numbers(parentless, job.outputs)] = held_out
    if recipe.first_stage:
        logits = recipe.first_stage.blend(first[:, column_numbers(job.outputs, listed)], logits)
    names = [output.name for output in listed]
    files = {encoder_file(position): weights for position, weights in tuned.items()}
    for output, booster in zip(job.outputs, boosters, strict=True):
        files[booster_file(names.index(output.name))] = booster.model_to_string().encode()
    return Fitted(files, job.rows, logits, [each.spec for each in embedder.encoders])


def _encoders(recipe: BoostedRecipe) -> tuple[list[EncoderSpec], dict[int, bytes]]:
    """Return the pretrained encoders, and by position the weights of those that were fine-tuned."""
    specs: list[EncoderSpec] = []
    tuned = {}
    for position, spec in enumerate(recipe.encoders):
        if not isinstance(spec, FineTunedSpec):
            specs.append(spec)
            continue
        bundle = Bundle.open(spec.model)
        if bundle.manifest.kind != "transformer" or bundle.manifest.hof_labels:
            raise SettingsError(
                f"the encoder '{spec.model}' is not a fine-tuned model: "
                "give a bundle that was trained with a transformer recipe"
            )
        specs += bundle.manifest.encoders
        tuned[position] = bundle.read(WEIGHTS)
    return specs, tuned


def _embed(embedder: Embedder, texts: list[str]) -> NDArray[np.float32]:
    """Embed in steps, each cached as it ends, and by length, which fills the encoders' batches."""
    order = np.argsort([len(text) for text in texts])
    steps = np.split(order, range(_TEXTS_A_STEP, len(order), _TEXTS_A_STEP))
    progress = tqdm(steps, "embedding", leave=False, disable=None)
    vectors = np.vstack([embedder.embed([texts[n] for n in step]) for step in progress])
    return vectors[order.argsort()]


def _fit_booster(
    recipe: BoostedRecipe, output: Output, vectors: NDArray[np.float32], rows: Dataset, threads: int
) -> lightgbm.Booster:
    which, classes, weights = rows.weighted_classes(output)
    if recipe.balance:
        counts = np.bincount(classes, rows.class_shares(output)[which, classes])
        weights = weights * counts.max() / counts[classes]
    labels: NDArray[np.number] = classes
    objective = "multiclass" if output.classes else "binary"
    if not output.classes and len(np.unique(which)) < len(which):
        # This objective takes shares, so that a row with a soft target need not be given twice.
        totals, true = np.bincount(which, weights), np.bincount(which, weights * classes)
        objective, which = "cross_entropy", np.unique(which)
        labels, weights = true[which] / totals[which], totals[which].astype(np.float32)
    parameters = {
        "objective": objective,
        "num_class": len(output.labels),
        "seed": recipe.seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": threads,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(vectors[which], labels, weight=weights)
    try:
        return lightgbm.train(parameters | recipe.lightgbm, data)
    except lightgbm.basic.LightGBMError as error:
        raise SettingsError(f"the recipe's [lightgbm] is wrong: {str(error).strip()}") from None
