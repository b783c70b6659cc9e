"""Write `languages.csv`: the commonest words of each language, and how rare each is in each."""

import csv
import math
import random
from collections import Counter

from corpus import BUILD, rows_of
from romanise import romanise

from worker.scorers.language import RARE
from worker.text import read_words

WORDS_A_LANGUAGE = 6000


def counts_of(texts: list[str]) -> Counter[str]:
    read = read_words(texts, "undisguised").strings()
    return Counter(word for words in read for word in words if len(word) > 1 and word >= "a")


def texts_of(*sets: tuple[str, str]) -> list[str]:
    return [row["text"] for name, lang in sets for row in rows_of(name, lang)]


chance = random.Random(0)
english = ["goemotions", "davidson2017", "toxic-spans", "wiki-context-toxicity", "uli"]
devanagari = [
    text for text in texts_of(("uli", "hi")) if sum(map(str.isascii, text)) < len(text) / 2
]
counts = {
    "en": counts_of(texts_of(*((name, "en") for name in english))),
    "de": counts_of(texts_of(("germeval2018", "de"), ("gahd", "de"))),
    "hi": counts_of(devanagari),
    "hi-Latn": counts_of(
        texts_of(("ruhsold", "ur"), ("hinglish-top", "hi"))
        + [romanise(text, chance) for text in devanagari]
    ),
}
totals = {lang: own.total() for lang, own in counts.items()}
with (BUILD / "languages.csv").open("w", encoding="utf-8", newline="") as file:
    table = csv.writer(file, lineterminator="\n")
    table.writerow(["word", *counts])
    for word in sorted(
        {word for own in counts.values() for word, _ in own.most_common(WORDS_A_LANGUAGE)}
    ):
        costs = (math.log(totals[lang] / max(own[word], 1e-9)) for lang, own in counts.items())
        table.writerow([word, *(min(round(cost), RARE) for cost in costs)])
