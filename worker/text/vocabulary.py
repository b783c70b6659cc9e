"""Words to a model's ids. A word that it lacks may be a misspelling, or several that it has."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from worker.text.characters import DISTINCT, IS_EMOJI, TRAITS
from worker.text.compiled import compiled, inlined
from worker.text.disguises import LONGEST_WORD
from worker.text.grams import SEED, bucket, extend
from worker.text.kinds import Codes, Integers
from worker.text.slices import Slices
from worker.text.words import Words, spell

PADDING, UNKNOWN = 0, 1
Ids = NDArray[np.int32]
Table = NDArray[np.uint64]  # [slot, (hash, id)], with open addressing

_SHORTEST_COMPOUND, _SHORTEST_PART, _LONGEST_PART = 5, 4, 20
_COMMON = 150  # Words this frequent may be parts however short they are.
_I, _L = np.uint32(ord("i")), np.uint32(ord("l"))
_STAR, _A = np.uint32(ord("*")), ord("a")
_LONE_LETTERS = tuple(b"aius")  # The s is German's, between the parts of a compound.
_SKELETON_SEED = ~SEED
_MARKED, _UNMARKED = tuple(map(ord, DISTINCT)), tuple(map(ord, DISTINCT.values()))


@dataclass(frozen=True)
class Encoded:
    ids: Slices  # For each text. The nth unseen word has the id `len(vocabulary) + n`.
    origins: Ids  # [token, (start, end)], beside `ids.values`
    unseen: Slices  # For each unseen word, its code points.


class Vocabulary:
    """A model's tokens, most frequent first. Their ids follow `PADDING` and `UNKNOWN`."""

    def __init__(self, tokens: Sequence[str], *, guessing: bool) -> None:
        self.tokens = tokens
        self._guessing = guessing
        spelt = spell(tokens)
        self._table = _tabulate(spelt.values, spelt.starts, spelt.ends, guessing)

    def __len__(self) -> int:
        return UNKNOWN + 1 + len(self.tokens)

    def exact_ids(self, spellings: Slices) -> Ids:
        """Return the id of each word that is spelt exactly as a token is, and 0 for the others."""
        return _exact_ids(self._table, spellings.values, spellings.starts, spellings.ends)

    def encode(self, words: Words) -> Encoded:
        spelt, texts = words.spellings, words.texts
        ids, sources, firsts = _look_up(
            self._table, spelt.values, spelt.starts, spelt.ends, self._guessing, TRAITS
        )
        unseen = np.flatnonzero(ids == UNKNOWN)
        ids[unseen] = len(self) + np.arange(len(unseen))
        return Encoded(
            Slices(ids, firsts[texts.starts], firsts[texts.ends]),
            texts.values.take(sources, axis=0),
            spelt.take(sources[unseen]),
        )


@compiled
def _tabulate(letters: Codes, starts: Integers, ends: Integers, guessing: bool) -> Table:
    table = np.zeros((4 * len(starts) + 1, 2), np.uint64)
    for token in range(len(starts)):
        for loosely in range(1 + guessing):
            digest = _digest(letters, starts[token], ends[token], bool(loosely))
            slot = _slot(table, digest)
            if not table[slot, 1]:
                table[slot, 0], table[slot, 1] = digest, UNKNOWN + 1 + token
    return table


@compiled
def _exact_ids(table: Table, letters: Codes, starts: Integers, ends: Integers) -> Ids:
    ids = np.empty(len(starts), np.int32)
    for word in range(len(starts)):
        ids[word] = _find(table, _digest(letters, starts[word], ends[word], False))
    return ids


@compiled
def _look_up(
    table: Table,
    letters: Codes,
    starts: Integers,
    ends: Integers,
    guessing: bool,
    traits: NDArray[np.uint8],
) -> tuple[Ids, Integers, Integers]:
    """The tokens' ids, the word that each comes from, and each word's first token."""
    ids = np.empty(len(letters), np.int32)
    sources = np.empty(len(letters), np.int64)
    firsts = np.zeros(len(starts) + 1, np.int64)
    count = 0
    for word in range(len(starts)):
        start, end, parts = starts[word], ends[word], 0
        found = _find(table, _digest(letters, start, end, False))
        if guessing and not found and end - start >= _SHORTEST_PART:
            found = _find(table, _digest(letters, start, end, True))
            found = found or _unmask(table, letters[start:end])
            if not found and _SHORTEST_COMPOUND <= end - start <= LONGEST_WORD:
                parts = _split(table, letters[start:end], ids[count:])
        # An unknown emoji has no spelling to guess a meaning from, so it is left out.
        if not parts and (found or not guessing or traits[letters[start]] != IS_EMOJI):
            ids[count], parts = found or UNKNOWN, 1
        for _ in range(parts):
            sources[count] = word
            count += 1
        firsts[word + 1] = count
    return ids[:count], sources[:count], firsts


@inlined
def _unmask(table: Table, word: Codes) -> int:
    """The commonest word with letters for one or two stars; failing that, the word without them."""
    stars = 0
    for letter in word:
        stars += letter == _STAR
    best = 0
    for guess in range(26**stars if 0 < stars <= 2 else 0):
        digest, rest = SEED, guess
        for letter in word:
            digest = extend(digest, np.uint32(_A + rest % 26) if letter == _STAR else letter)
            rest //= 26 if letter == _STAR else 1
        found = _find(table, digest)
        best = found if found and (not best or found < best) else best
    if best or not stars:
        return best
    digest = SEED
    for letter in word:
        digest = digest if letter == _STAR else extend(digest, letter)
    return _find(table, digest)


@compiled
def _split(table: Table, word: Codes, ids: Ids) -> int:
    """Write the likeliest known words that make up `word`, and say how many: 0 if none do."""
    costs = np.full(len(word) + 1, np.inf)
    choices = np.empty((len(word), 2), np.int64)
    costs[-1] = 0
    for start in range(len(word) - 1, -1, -1):
        digest = SEED
        for end in range(start + 1, min(start + _LONGEST_PART, len(word)) + 1):
            digest = extend(digest, word[end - 1])
            found = _find(table, digest) if costs[end] < np.inf else 0
            common = found < _COMMON and (end - start > 1 or word[start] in _LONE_LETTERS)
            if found and (end - start >= _SHORTEST_PART or common):
                cost = costs[end] + np.log(found + _COMMON)  # By Zipf's law.
                if cost < costs[start]:
                    costs[start], choices[start, 0], choices[start, 1] = cost, found, end
    parts = start = 0
    while costs[0] < np.inf and start < len(word):
        ids[parts], start = choices[start, 0], choices[start, 1]
        parts += 1
    return parts if 5 * parts <= 2 * len(word) else 0


@inlined
def _digest(letters: Codes, start: int, end: int, loosely: bool) -> np.uint64:
    """Loosely, a doubled letter is one, ç is c, and l is i: the digit 1 stands for either."""
    digest, before = _SKELETON_SEED if loosely else SEED, np.uint32(0)
    for at in range(start, end):
        letter = _I if loosely and letters[at] == _L else letters[at]
        for n in range(len(_MARKED) if loosely else 0):
            letter = np.uint32(_UNMARKED[n]) if letter == _MARKED[n] else letter
        if not (loosely and letter == before):
            digest = extend(digest, letter)
        before = letter
    return digest


@inlined
def _find(table: Table, digest: np.uint64) -> int:
    return int(np.int64(table[_slot(table, digest), 1]))


@inlined
def _slot(table: Table, digest: np.uint64) -> int:
    slot = bucket(digest, len(table))
    while table[slot, 1] and table[slot, 0] != digest:
        slot = slot + 1 if slot + 1 < len(table) else 0
    return slot
