"""The arithmetic of a correction, which training and serving share.

A term is a table of shape [bucket, label], with a bias as its last row. A word's weight is the sum
of its n-grams' rows, divided by the root of their number. The term adds three things to a
passage's logit: the bias, the highest weight above 0, and the lowest weight below 0. So further
words never dilute a learnt insult, and no number of harmless words does more than one of them.
"""

from collections.abc import Mapping

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from worker.scorers.bundle import Bundle
from worker.scorers.manifest import CORRECTION, Term
from worker.text import Slices, grams_of
from worker.text.compiled import compiled

Table = NDArray[np.float32]

BUCKETS = 2**18


def word_grams(spellings: Slices) -> tuple[Slices, NDArray[np.float32]]:
    """Return each word's buckets, and what their sum is multiplied by."""
    grams = grams_of(spellings, shortest=2, buckets=BUCKETS)
    return grams, (grams.lengths**-0.5).astype(np.float32)


def word_weights(spellings: Slices, table: Table) -> Table:
    grams, scales = word_grams(spellings)
    return grams.sums(table) * scales[:, None]


@compiled
def strongest(weights: Table, starts: NDArray[np.int64], ends: NDArray[np.int64]) -> Table:
    """Reduce [word, label] weights to [passage, label], by the extreme word on each side of 0.

    For a passage whose words weigh `[2, 0.5, -0.25, -0.1]`, the result is 1.75.
    """
    found = np.empty((len(starts), weights.shape[1]), np.float32)
    for passage in range(len(starts)):
        for label in range(weights.shape[1]):
            highest = lowest = np.float32(0)
            for word in range(starts[passage], ends[passage]):
                highest = max(highest, weights[word, label])
                lowest = min(lowest, weights[word, label])
            found[passage, label] = highest + lowest
    return found


def read_tables(bundle: Bundle) -> dict[Term, Table]:
    """Return the table of each term in the bundle's correction, if it has one."""
    if not (correction := bundle.manifest.correction):
        return {}
    stored = safetensors.numpy.load(bundle.read(CORRECTION))
    labels = {output.name: len(output.labels) for output in bundle.manifest.outputs}
    shapes = {str(n): (BUCKETS + 1, labels[term.output]) for n, term in enumerate(correction.terms)}
    if {name: table.shape for name, table in stored.items()} != shapes:
        raise bundle.damaged(f"its correction's terms are not those in {CORRECTION}")
    return {term: stored[str(n)].astype(np.float32) for n, term in enumerate(correction.terms)}


def tables_file(tables: Mapping[Term, Table]) -> dict[str, bytes]:
    stored = {str(n): table.astype(np.float16) for n, table in enumerate(tables.values())}
    return {CORRECTION: safetensors.numpy.save(stored)}
