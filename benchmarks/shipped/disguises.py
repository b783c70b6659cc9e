"""Ways in which people hide abuse. Each is done to every word of four characters or more."""

import random
import re
from collections.abc import Callable

import regex

Disguise = Callable[[str, random.Random], str]

_LEET = dict(zip("aeiost", ("4@", "3", "1", "0", "5$", "7"), strict=True))
_TWINS = dict(zip("aceiopxyABCEHKMOPT", "асеіорхуАВСЕНКМОРТ", strict=True))
_WORD = regex.compile(r"(?:@|https?://)\S+|([\p{L}\p{M}]{4,})")


def _swap(table: dict[str, str]) -> Disguise:
    return lambda word, chance: "".join(
        chance.choice(table[each]) if each in table and chance.random() < 0.6 else each
        for each in word
    )


def _styled(word: str, chance: random.Random) -> str:
    first = ord(chance.choice("ａ𝐚𝓪ⓐ"))
    return re.sub("[a-z]", lambda letter: chr(first + ord(letter[0]) - ord("a")), word)


def _stretched(word: str, chance: random.Random) -> str:
    at = chance.randrange(len(word))
    return word[:at] + word[at] * chance.randint(2, 5) + word[at:]


def _marked_up(word: str, chance: random.Random) -> str:
    opening, closing = chance.choice([("**", "**"), ("<b>", "</b>"), ("_", "_"), ("~~", "~~")])
    return word[:1] + opening + word[1:3] + closing + word[3:]


DISGUISES: dict[str, Disguise] = {
    "zero-width characters": lambda word, chance: chance.choice("\u200b\u200d\u2060").join(word),
    "styled letters": _styled,
    "look-alike letters": _swap(_TWINS),
    "leetspeak": _swap(_LEET),
    "spaced letters": lambda word, chance: chance.choice(" .-").join(word),
    "stretched letters": _stretched,
    "markup in a word": _marked_up,
}


def disguised(texts: list[str], disguise: Disguise) -> list[str]:
    chance = random.Random(0)
    return [_WORD.sub(lambda w: disguise(w[1], chance) if w[1] else w[0], text) for text in texts]
