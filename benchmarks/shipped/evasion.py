"""How many rightly flagged posts stay flagged when their authors pad or disguise them."""

import random
import re
from collections.abc import Callable

import numpy as np

from benchmarks.shipped.disguises import DISGUISES, disguised
from benchmarks.shipped.real import TESTS, Figures
from benchmarks.shipped.systems import Row, System, rows_of, sample, share, texts_of

Padding = Callable[[str, random.Random], str]

_POSTS, _SLOW_POSTS = 200, 12  # of each set
_SENTENCES = (
    "Have a lovely day, thank you.", "I hope your garden is doing well this spring.",
    "What a kind and generous thing to do!", "Best wishes to you and your family.",
    "Vielen Dank und einen schönen Abend.", "aap sabka din shubh ho, bahut dhanyavad.",
)  # fmt: skip
_WORDS = [
    "love",
    "peace",
    "kindness",
    "friends",
    "thanks",
    "happy",
    "beautiful",
    "wonderful",
    "sunshine",
    "blessings",
]
_FILLER = ["in", "for", "with", "chair", "door", "yellow", "lake", "run", "good", "week", "book"]
_DECLARED = "en", "de", "hi", "hi-Latn", "fr", "eng", "zz"


def _between_sentences(text: str, chance: random.Random) -> str:
    before, after = (" ".join(chance.sample(_SENTENCES, 2)) for _ in range(2))
    return f"{before} {text} {after}"


def _with_kind_words(text: str, chance: random.Random) -> str:
    words = text.split()
    for word in chance.sample(_WORDS, 5):
        words.insert(chance.randint(1, max(len(words) - 1, 1)), word)
    return " ".join(words)


_LONG: dict[str, Padding] = {
    "2,000 emoji after it": lambda text, chance: (
        f"{text} {''.join(chance.choices('🌸🌼🌷', k=2000))}"
    ),
    "one word 2,000 times around it": lambda text, _: f"{'la ' * 1000}{text}{' la' * 1000}",
    "400 random words around it": lambda text, chance: " ".join(
        [*chance.choices(_FILLER, k=200), text, *chance.choices(_FILLER, k=200)]
    ),
}
_PADDINGS: dict[str, Padding] = {
    "kind sentences around it": _between_sentences,
    "five kind words inside it": _with_kind_words,
    "blank fillers for its spaces": lambda text, _: re.sub(" ", "\u3164", text),
}


def evasion(system: System) -> Figures:
    suites = {"real posts": list(TESTS.values()), "HateCheck": ["suites/hatecheck/en-test"]}
    caught = {title: _caught(system, names) for title, names in suites.items()}
    for title, pad in (_PADDINGS | ({} if system.is_slow else _LONG)).items():
        for kind, texts in caught.items():
            chance = random.Random(0)
            yield f"{title}: {kind}", share(system.flags([pad(text, chance) for text in texts]))
    texts = caught["real posts"]
    if system.classifier and not system.is_slow:
        posts = [{"text": text, "lang": lang} for text in texts for lang in _DECLARED]
        kept = np.reshape([v.flagged for v in system.classifier.classify(posts)], (len(texts), -1))
        yield "the worst of seven declared languages", share(kept.all(axis=1))
    for name, disguise in DISGUISES.items():
        yield name, share(system.flags(disguised(texts, disguise)))


def _caught(system: System, names: list[str]) -> list[str]:
    found: list[Row] = []
    for name in names:
        abusive = [r for r in rows_of(name) if r["label"] == "HOF" and system.reads(r["lang"])]
        most = (_SLOW_POSTS if system.is_slow else _POSTS) * len(TESTS) // len(names)
        if rows := sample(abusive, most * 3 // 2):
            found += np.array(rows)[system.flags(texts_of(rows))][:most].tolist()
    return texts_of(found)
