"""Fit one term of a correction, by penalised logistic regression on top of frozen logits."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import Bounds, minimize
from scipy.sparse import csr_array
from scipy.special import log_softmax

from worker.scorers.correction.terms import BUCKETS, Table, strongest, word_grams
from worker.scorers.parts import Rows
from worker.text import Words, spell

Floats = NDArray[np.float64]

# Serving takes a part's strongest word, which would give a gradient to no other. Fitting takes a
# soft maximum instead, which comes nearer to that as this rises.
_SHARPNESS = 3
_ROUNDING = 0.05  # Of the corner where a word changes sides, at which L-BFGS would stall.
_RARE = 10  # An n-gram that is in more parts than this is penalised more.
_STEPS = 40


@dataclass(frozen=True)
class Features:
    """Passages as two sparse matrices: [passage, distinct word] and [distinct word, bucket]."""

    words: csr_array
    grams: csr_array

    @classmethod
    def of(cls, words: Words) -> Self:
        numbers: dict[str, int] = {}
        ids = [numbers.setdefault(word, len(numbers)) for word in words.spellings.strings()]
        shape = len(words.texts), len(numbers)
        present = csr_array((np.ones(len(ids)), ids, np.pad(words.texts.ends, (1, 0))), shape)
        present.sum_duplicates()
        grams, scales = word_grams(spell(list(numbers)))
        cells = np.repeat(scales, grams.lengths), grams.values, np.pad(grams.ends, (1, 0))
        return cls(present, csr_array(cells, (len(numbers), BUCKETS)))

    def __getitem__(self, passages: Rows) -> Self:
        return type(self)(self.words[passages], self.grams)

    @cached_property
    def owners(self) -> Rows:
        """The passage of each entry in `words`."""
        return np.repeat(np.arange(self.words.shape[0]), np.diff(self.words.indptr))

    def shifts(self, table: Table) -> Table:
        """Return what serving adds to each passage's logits."""
        weights, bounds = self.grams @ table[:-1], self.words.indptr.astype(np.int64)
        return np.asarray(
            strongest(weights[self.words.indices], bounds[:-1], bounds[1:]) + table[-1]
        )

    def soft_strongest(self, weights: Floats) -> tuple[Floats, Floats]:
        """Return a smooth `strongest` of one label's weights, and its slope in each of them."""
        sizes = np.hypot(weights, _ROUNDING)
        shifts, slopes = np.zeros(self.words.shape[0]), np.zeros(len(weights))
        for sign in 1, -1:
            on_this_side = (sizes + sign * weights) / 2
            powers = np.exp(np.minimum(_SHARPNESS * on_this_side, 200))
            totals = 1 + np.bincount(self.owners, powers - 1, len(shifts))
            shifts += sign * np.log(totals) / _SHARPNESS
            slopes += powers / totals[self.owners] * on_this_side / sizes
        return shifts, slopes


class Freedom(NamedTuple):
    """Which way a term may move."""

    may_raise: bool = True
    may_lower: bool = True


@dataclass(frozen=True)
class Problem:
    """Posts to fit. Each is judged by its part whose first logit is highest."""

    features: Features
    owners: Rows  # The post that each part is from.
    offsets: Floats  # [part, label]: the logits without this term.
    applies: NDArray[np.bool_]  # Whether the term applies to each part.
    targets: Floats  # [post, class]: weighted shares. A binary output's classes are no, yes.

    def without(self, posts: NDArray[np.bool_]) -> Self:
        kept = np.flatnonzero(~posts[self.owners])
        parts = self.features[kept], self.owners[kept], self.offsets[kept], self.applies[kept]
        return type(self)(*parts, self.targets)


def fit_term(
    problem: Problem, start: Table, freedom: Freedom, penalty: float, bias_scale: float
) -> Table:
    """Return the change to `start` that fits best, under an L2 penalty on that change.

    The bias's penalty is divided by the square of `bias_scale`.
    """
    features, labels = problem.features, start.shape[1]
    distinct, entries = np.unique(features.words.indices, return_inverse=True)
    buckets = np.unique(features.grams[distinct].indices)
    grams = features.grams[distinct][:, buckets]
    # Common n-grams stand for the stream's topics, and would act as a second bias.
    parts, seen_in = len(problem.owners), grams.sign().T @ np.bincount(entries)
    rarity = np.log1p(parts / seen_in) / np.log1p(max(parts, 1) / _RARE)
    scales = np.append(np.sqrt(rarity.clip(max=1)), bias_scale)[:, None]
    moved = np.append(buckets, BUCKETS)
    before = start[moved]

    def loss_and_gradient(flat: Floats) -> tuple[float, Floats]:
        table = before + flat.reshape(-1, labels) * scales
        pooled = [features.soft_strongest(each[entries]) for each in (grams @ table[:-1]).T]
        shifts = np.column_stack([shift for shift, _ in pooled]) + table[-1]
        loss, by_part = _cross_entropy(problem, problem.offsets + shifts * problem.applies[:, None])
        by_part *= problem.applies[:, None]
        by_word = [
            np.bincount(entries, by_part[features.owners, label] * slopes, len(distinct))
            for label, (_, slopes) in enumerate(pooled)
        ]
        gradient = np.vstack([grams.T @ np.column_stack(by_word), by_part.sum(axis=0)]) * scales
        return loss + penalty / 2 * float(flat @ flat), gradient.ravel() + penalty * flat

    bounds = Bounds(-np.inf if freedom.may_lower else 0, np.inf if freedom.may_raise else 0)
    found = minimize(
        loss_and_gradient,
        np.zeros(before.size),
        jac=True,
        method="L-BFGS-B",
        bounds=None if all(freedom) else bounds,
        options={"maxiter": _STEPS, "maxfun": 2 * _STEPS, "maxcor": 5},
    )
    change = np.zeros_like(start)
    change[moved] = found.x.reshape(-1, labels) * scales
    return change


def _cross_entropy(problem: Problem, logits: Floats) -> tuple[float, Floats]:
    """Return the loss of each post's worst part, and its gradient in all the parts' logits."""
    highest = np.full(len(problem.targets), -np.inf)
    np.maximum.at(highest, problem.owners, logits[:, 0])
    tied = np.flatnonzero(logits[:, 0] == highest[problem.owners])
    posts, first = np.unique(problem.owners[tied], return_index=True)
    worst, targets, labels = tied[first], problem.targets[posts], logits.shape[1]
    # A binary output is a softmax whose first class has the logit 0.
    logs = log_softmax(np.pad(logits[worst], ((0, 0), (targets.shape[1] - labels, 0))), axis=1)
    gradient = np.zeros_like(logits)
    gradient[worst] = (np.exp(logs) * targets.sum(axis=1, keepdims=True) - targets)[:, -labels:]
    return -float((targets * logs).sum()), gradient
