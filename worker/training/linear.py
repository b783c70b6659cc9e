"""Fit the logistic regression."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, diags_array
from sklearn.linear_model import LogisticRegression

from worker.scorers.bundle import Weights, weights_file
from worker.scorers.linear import PRIOR, LinearScorer, features_of
from worker.scorers.outputs import Output
from worker.text import read_words
from worker.training.dataset import Dataset, Rows
from worker.training.folds import cross_fit
from worker.training.job import Fitted, Job
from worker.training.recipe import LinearRecipe

_NEVER = -15.0  # The logit of a class that has no example.


def fit(recipe: LinearRecipe, job: Job) -> Fitted:
    words = read_words(job.rows.texts.tolist(), recipe.preprocessing)
    grams, texts = features_of(words, recipe.buckets), words.texts
    bounds = np.pad(grams.ends, (1, 0))[np.pad(texts.ends, (1, 0))]
    ones = np.ones(len(grams.values), np.float32)
    counts = csr_array((ones, grams.values, bounds), (len(texts), recipe.buckets))
    counts.sum_duplicates()
    seen_in = np.bincount(counts.indices, minlength=recipe.buckets)
    idf = (1 + np.log(len(texts) / np.maximum(seen_in, 1))) * (seen_in > 1)
    matrix = csr_array(diags_array(1 / np.sqrt(counts @ idf**2 + PRIOR)) @ (counts * idf))

    def fit_outputs(seen: Rows) -> Weights:
        features, rows = matrix[seen], job.rows[seen]
        model = np.hstack([_fit_output(recipe, output, features, rows) for output in job.outputs])
        return {"idf": idf.astype(np.float32), "coefficients": model[:-1], "bias": model[-1]}

    def predict(weights: Weights, unseen: Rows) -> NDArray[np.float32]:
        """Score as serving does, by each post's worst part, so that the calibration holds there."""
        scorer = LinearScorer(weights, recipe.preprocessing, recipe.parts, job.outputs)
        return scorer.score(job.rows.texts[unseen].tolist()).logits

    weights, logits = cross_fit(
        job.rows, fit_outputs, predict, folds=recipe.folds, seed=recipe.seed
    )
    return Fitted(weights_file(weights), job.rows, logits)


def _fit_output(
    recipe: LinearRecipe, output: Output, matrix: csr_array, rows: Dataset
) -> NDArray[np.float32]:
    """Return [feature, label] coefficients, with the bias as a last row."""
    known, classes, weights = rows.weighted_classes(output)
    by_class = np.zeros((matrix.shape[1] + 1, max(len(output.labels), 2)), np.float32)
    by_class[-1] = _NEVER
    present = np.unique(classes)
    by_class[-1, present] = 0
    if len(present) > 1:
        model = LogisticRegression(C=recipe.inverse_penalty, max_iter=1000)
        model.fit(matrix[known], classes, sample_weight=weights)
        # With two classes, scikit-learn gives one row: the second's odds against the first.
        fitted = np.vstack([model.coef_.T, model.intercept_])
        by_class[:, present[-fitted.shape[1] :]] = fitted
    return by_class if output.classes else by_class[:, 1:] - by_class[:, :1]
