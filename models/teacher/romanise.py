"""Devanagari as people type it in Latin letters, with their variety of spellings."""

import random
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace

from indic_transliteration import sanscript

from models.teacher.posts import Labelled

_DEVANAGARI = re.compile("[\u0900-\u0963\u0970-\u097f]+")
_VOWEL, _CONSONANT = "[aAiIuUfeEoO]M?", "[^aAiIuUfeEoOM]"
# Hindi drops the inherent a at a word's end, and between two sounded syllables. The rule runs from
# the right, so these patterns are for the word reversed.
_SILENT = re.compile(
    f"^a(?=.+[aAiIuUfeEoO])|(?<=[aAiIuUfeEoO]{_CONSONANT})a(?={_CONSONANT}M?{_VOWEL})"
)
# From SLP1, which has one letter a sound. The commoner spelling comes first.
_SPELLINGS = {
    "A": "a a aa", "I": "i i ee", "U": "u oo", "f": "ri", "E": "ai ai e", "O": "au o", "M": "n",
    "~": "n", "H": "h", "K": "kh", "G": "gh", "N": "n", "c": "ch", "C": "ch chh", "J": "jh",
    "Y": "n", "w": "t", "W": "th", "q": "d", "Q": "dh", "R": "n", "T": "th", "D": "dh",
    "P": "f ph", "B": "bh", "v": "w v", "S": "sh", "z": "sh", "j": "j j j z",
}  # fmt: skip
_PLAINER = str.maketrans({"़": "", "ॉ": "ो", "ऑ": "ओ", "ँ": "ं", "ॅ": "े"})


def romanised(posts: Iterable[Labelled]) -> Iterator[Labelled]:
    """Yield the posts that are in Devanagari Hindi again, in Latin letters."""
    chance = random.Random(0)
    for post in posts:
        if post.lang == "hi" and _DEVANAGARI.search(post.text):
            yield replace(post, text=_romanise(post.text, chance), lang="hi-Latn")


def _romanise(text: str, chance: random.Random) -> str:
    def word(found: re.Match[str]) -> str:
        plain = found[0].translate(_PLAINER)
        sounds = sanscript.transliterate(plain, sanscript.DEVANAGARI, sanscript.SLP1)[::-1]
        while silent := _SILENT.search(sounds):
            sounds = sounds[: silent.start()] + sounds[silent.end() :]
        *first, last = list(sounds[::-1].removesuffix("M" if chance.random() < 0.6 else "") or "n")
        spelt = [chance.choice(_SPELLINGS.get(sound, sound).split()) for sound in first]
        return "".join([*spelt, _SPELLINGS.get(last, last).split()[0]])

    return _DEVANAGARI.sub(word, text.replace("।", "."))
