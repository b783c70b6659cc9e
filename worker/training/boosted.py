"""Fit LightGBM to sentence vectors. The vectors go through the worker's own Redis cache."""

import lightgbm
import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from worker.errors import SettingsError
from worker.scorers import load_scorer
from worker.scorers.boosted import boosted_logits
from worker.scorers.bundle import Bundle
from worker.scorers.embeddings.embedder import Embedder
from worker.scorers.manifest import booster_file
from worker.scorers.outputs import Output
from worker.text import running_text
from worker.training.dataset import Dataset
from worker.training.folds import Rows, cross_fit
from worker.training.job import Fitted, Job
from worker.training.recipe import BoostedRecipe

_TEXTS_A_STEP = 512
_SURELY_NOT = -20  # For a text in which the first stage finds no word.


def fit(recipe: BoostedRecipe, job: Job) -> Fitted:
    embedder = Embedder.load(recipe.encoders, recipe.preprocessing, job.settings)
    texts = running_text(job.rows.texts.tolist(), recipe.preprocessing)
    vectors = _embed(embedder, [text[: recipe.parts.window] for text in texts])
    threads, heads = job.settings.threads, job.outputs
    if stage := recipe.first_stage:
        first = Bundle.open(stage.model)
        stage = stage.model_copy(update={"model": first.manifest.name, "sha256": first.sha256})
        scored = load_scorer(first, job.settings).score(job.rows.texts.tolist())
        vectors = np.column_stack([vectors, scored.logits[:, 0].clip(min=_SURELY_NOT)])
        heads = heads[:1]

    def fit_heads(seen: Rows) -> list[lightgbm.Booster]:
        # Only head A is calibrated on the folds, so only the last fit needs the others.
        wanted = heads if len(seen) == len(job.rows) else heads[:1]
        return [_fit_head(recipe, head, vectors[seen], job.rows[seen], threads) for head in wanted]

    boosters, logits = cross_fit(
        job.rows,
        fit_heads,
        lambda boosters, unseen: boosted_logits(boosters, vectors[unseen], threads=threads),
        folds=recipe.folds,
        seed=recipe.seed,
    )
    files = {
        booster_file(position): booster.model_to_string().encode()
        for position, booster in enumerate(boosters)
    }
    if stage:
        files |= first.as_first_stage()
        logits = stage.blend(vectors[:, -1:], logits)
    return Fitted(files, job.rows, logits, [each.spec for each in embedder.encoders], stage)


def _embed(embedder: Embedder, texts: list[str]) -> NDArray[np.float32]:
    """In steps, each cached as it ends, and by length, which fills the encoders' batches."""
    order = np.argsort([len(text) for text in texts])
    steps = np.split(order, range(_TEXTS_A_STEP, len(order), _TEXTS_A_STEP))
    progress = tqdm(steps, "embedding", leave=False, disable=None)
    return np.vstack([embedder.embed([texts[n] for n in step]) for step in progress])[
        order.argsort()
    ]


def _fit_head(
    recipe: BoostedRecipe, head: Output, vectors: NDArray[np.float32], rows: Dataset, threads: int
) -> lightgbm.Booster:
    known, classes = rows.classes(head)
    weights = rows.weights[known]
    if recipe.balance:
        counts = np.bincount(classes)
        weights = weights * counts.max() / counts[classes]
    many = len(head.labels) > 1
    parameters = {
        "objective": "multiclass" if many else "binary",
        "num_class": len(head.labels),
        "seed": recipe.seed,
        "deterministic": True,
        "force_col_wise": True,
        "num_threads": threads,
        "verbosity": -1,
    }
    data = lightgbm.Dataset(vectors[known], classes, weight=weights)
    try:
        return lightgbm.train(parameters | recipe.lightgbm, data)
    except lightgbm.basic.LightGBMError as error:
        raise SettingsError(f"the recipe's [lightgbm] is wrong: {str(error).strip()}") from None
