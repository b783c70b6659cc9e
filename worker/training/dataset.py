"""The table of labelled posts that a model is trained on."""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from worker.records import UNKNOWN_LANGUAGE
from worker.scorers.outputs import Output
from worker.text import Preprocessing, read_words

Rows = NDArray[np.intp]
Shares = NDArray[np.float32]


class WeightedClasses(NamedTuple):
    """Soft targets as hard ones: a row appears once for each class that has a share in it."""

    rows: Rows
    classes: NDArray[np.intp]
    weights: NDArray[np.float32]


@dataclass(frozen=True)
class Dataset:
    """One array for each column, with one row for each post.

    `targets` has a [row, label] array for each output, by name. A target is a share from 0 to 1,
    and NaN is unknown. For three exclusive classes, `[0, 1, 0]` is the second class, and
    `[0, NaN, NaN]` is either the second or the third.

    `stands_for` is how many posts of the stream each row stands for, and `at_random` whether it was
    picked whatever its score: an audited post or an ordinary row, but not a flag or a report.
    """

    texts: NDArray[np.object_]
    langs: NDArray[np.object_]
    weights: NDArray[np.float32]
    validates: NDArray[np.bool_]
    stands_for: NDArray[np.float32]
    at_random: NDArray[np.bool_]
    targets: Mapping[str, Shares]

    def __len__(self) -> int:
        return len(self.texts)

    def __getitem__(self, rows: Rows | NDArray[np.bool_]) -> Self:
        targets = {name: shares[rows] for name, shares in self.targets.items()}
        columns = self.texts[rows], self.langs[rows], self.weights[rows], self.validates[rows]
        return type(self)(*columns, self.stands_for[rows], self.at_random[rows], targets)

    @property
    def languages(self) -> list[str]:
        return sorted(set(self.langs) - {UNKNOWN_LANGUAGE})

    def weights_for(self, output: Output) -> NDArray[np.float32]:
        """Return each row's weight. For a child, a row counts only as far as the parent is true."""
        if not output.parent:
            return self.weights
        return self.weights * np.nan_to_num(self.targets[output.parent][:, 0])

    def class_shares(self, output: Output) -> Shares:
        """Return [row, class] shares, with 0 for unknown. A binary output's classes are no, yes."""
        shares = self.targets[output.name]
        return np.nan_to_num(shares if output.classes else np.hstack([1 - shares, shares]))

    def weighted_classes(self, output: Output) -> WeightedClasses:
        weights = self.class_shares(output) * self.weights_for(output)[:, None]
        rows, classes = np.nonzero(weights)
        return WeightedClasses(rows, classes, weights[rows, classes])

    def merge_duplicates(self, preprocessing: Preprocessing) -> tuple[Self, int]:
        """Merge the rows that differ only in case, links and the like, and drop the empty ones.

        A merged row has its copies' mean targets and mean weight, and stands for all their posts.
        Neither it nor the order of the result depends on the order of the input. Also returns how
        many had conflicting labels.
        """
        texts = self.texts.tolist()
        plain = read_words(texts, "undisguised")
        own = plain if preprocessing == "undisguised" else read_words(texts, preprocessing)
        copies: dict[bytes, list[int]] = {}
        for row in np.flatnonzero(own.texts.lengths).tolist():
            copies.setdefault(plain.letters_of(row), []).append(row)
        if not copies:
            return self[np.zeros(0, np.intp)], 0

        def plainest(row: int) -> tuple[bool, int, str, str]:
            return self.langs[row] == UNKNOWN_LANGUAGE, len(texts[row]), texts[row], self.langs[row]

        # The checksum shuffles the groups, the same way each time.
        groups = [copies[key] for key in sorted(copies, key=lambda key: (zlib.crc32(key), key))]
        sizes = np.array([len(group) for group in groups])
        starts = sizes.cumsum() - sizes
        grouped = self[np.array([row for group in groups for row in group])]
        weights = grouped.weights.astype(np.float64)
        merged = replace(
            self[np.array([min(group, key=plainest) for group in groups])],
            weights=(np.add.reduceat(weights, starts) / sizes).astype(np.float32),
            validates=np.logical_or.reduceat(grouped.validates, starts),
            stands_for=np.add.reduceat(grouped.stands_for, starts, dtype=float).astype(np.float32),
            at_random=np.logical_or.reduceat(grouped.at_random, starts),
            targets={name: _mean(own, weights, starts) for name, own in grouped.targets.items()},
        )
        conflicts = np.zeros(len(groups), bool)
        for shares in grouped.targets.values():
            highest, lowest = np.fmax.reduceat(shares, starts), np.fmin.reduceat(shares, starts)
            conflicts |= ((highest >= 0.5) & (lowest < 0.5)).any(axis=1)
        return merged, int(conflicts.sum())

    def split(self, validation_share: float, seed: int) -> tuple[Self, Self]:
        """Return training and validation rows, with about the same share of each label in both."""
        held_out = np.zeros(len(self), bool)
        for stratum in self._strata(seed):
            rows = stratum[self.validates[stratum]]
            held_out[rows[: min(max(round(len(rows) * validation_share), 1), len(rows) - 1)]] = True
        return self[~held_out], self[held_out]

    def folds(self, count: int, seed: int) -> NDArray[np.intp]:
        """Number each row's fold, with about the same share of each label in every fold."""
        return np.concatenate(self._strata(seed)).argsort() % count

    def _strata(self, seed: int) -> list[Rows]:
        """Group the rows, shuffled, by their first output's label and their rarest true label."""
        binary = [shares[:, 0] for shares in self.targets.values() if shares.shape[1] == 1]
        rarest = np.zeros(len(self), np.intp)
        for rank, true in enumerate(sorted((s >= 0.5 for s in binary), key=np.sum, reverse=True)):
            rarest[true] = rank + 1
        first = np.where(np.isnan(binary[0]), 2, binary[0] >= 0.5)
        strata = first * (len(binary) + 1) + rarest
        order = np.random.default_rng(seed).permutation(len(self))
        return [order[strata[order] == stratum] for stratum in np.unique(strata)]


def _mean(shares: Shares, weights: NDArray[np.float64], starts: Rows) -> Shares:
    """Average one output's targets over each group of rows, leaving out those not fully known."""
    known = (weights * ~np.isnan(shares).any(axis=1))[:, None]
    totals = np.add.reduceat(known, starts)
    # With no row fully known, a class stays ruled out if every row rules it out.
    means = np.maximum.reduceat(shares, starts).astype(np.float64)
    sums = np.add.reduceat(np.nan_to_num(shares) * known, starts)
    return np.divide(sums, totals, out=means, where=totals > 0).astype(np.float32)
