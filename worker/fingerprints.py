"""Fingerprints, which the copies of one message share, so that a raid can be one ticket."""

import re
from collections.abc import Sequence
from hashlib import sha256

import regex

from worker.text import Revealer, read_words

_REVEAL = Revealer()
_NOT_A_LETTER = regex.compile(r"[^\p{L}\p{M}\p{N}]+")
_NOT_AN_EMOJI = regex.compile(r"\P{So}+")
# Leetspeak that a model's reading leaves, as it could be a number. A 1 may stand for i or l.
_LEET = str.maketrans("0134578l", "oieastbi")
_UMLAUT_E = re.compile("(?<=[aou])e+")  # The reading spells ü as ue.
_REPEATED = re.compile(r"(.)\1+")


def fingerprints(texts: Sequence[str]) -> list[str]:
    """Hash each text's letters, without mentions, links, case, emoji, punctuation or disguises."""
    words = read_words(_REVEAL(texts), "undisguised")
    letters = (words.letters_of(n).decode("utf-32-le", "replace") for n in range(len(texts)))
    return [sha256(each.encode()).hexdigest()[:16] for each in map(_essence, texts, letters)]


def _essence(text: str, reading: str) -> str:
    """Return a text's letters. Failing those, return its emoji, and failing those, all of it."""
    letters = _UMLAUT_E.sub("", _NOT_A_LETTER.sub("", reading).translate(_LEET))
    return _REPEATED.sub(r"\1", letters or _NOT_AN_EMOJI.sub("", text)) or text
