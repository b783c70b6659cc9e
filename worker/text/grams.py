"""Hashes of words and of their character n-grams. Bundles depend on them, so they never change."""

import numpy as np
from numpy.typing import NDArray

from worker.text.compiled import compiled, inlined
from worker.text.kinds import Codes, Integers
from worker.text.slices import Slices

SEED = np.uint64(0xCBF29CE484222325)
_PRIME = np.uint64(0x9E3779B97F4A7C15)
_HALF = np.uint64(32)
_EDGE = np.uint32(ord(" "))
_LONGEST = 5


def grams_of(spellings: Slices, *, shortest: int, buckets: int) -> Slices:
    """For each word, the buckets of itself and of its n-grams, with a space to mark each end."""
    return Slices.ending(
        *_hash_grams(spellings.values, spellings.starts, spellings.ends, shortest, buckets)
    )


@inlined
def extend(digest: np.uint64, letter: np.uint32) -> np.uint64:
    """The hash of a word, from that of the word without its last letter. It starts at `SEED`."""
    mixed = (digest ^ np.uint64(letter)) * _PRIME
    return np.uint64(mixed ^ (mixed >> _HALF))


@inlined
def bucket(digest: np.uint64, buckets: int) -> int:
    return int(np.int64(((digest >> _HALF) * np.uint64(buckets)) >> _HALF))


@compiled
def _hash_grams(
    letters: Codes, starts: Integers, ends: Integers, shortest: int, buckets: int
) -> tuple[NDArray[np.int32], Integers]:
    sizes = _LONGEST - shortest + 1
    found = np.empty(((ends - starts).sum() + 2 * len(starts)) * sizes, np.int32)
    found_ends = np.empty(len(starts), np.int64)
    count = 0
    for word in range(len(starts)):
        start, end = starts[word], ends[word]
        for first in range(start - 1, end + 2 - shortest):
            digest = SEED
            # From the opening space the hash runs on to the closing one: that is the whole word.
            for last in range(first, end + 1 if first < start else min(first + _LONGEST, end + 1)):
                digest = extend(digest, letters[last] if start <= last < end else _EDGE)
                if shortest <= last - first + 1 <= _LONGEST or (first < start and last == end):
                    found[count] = bucket(digest, buckets)
                    count += 1
        found_ends[word] = count
    return found[:count], found_ends
