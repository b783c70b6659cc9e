"""Choose `default`'s vocabulary: the open sets' words, and the commonest that they lack."""

import json
import math
from collections import Counter, defaultdict

from corpus import BUILD, derived, rows_of
from transformers import BertTokenizer

from worker.text import read_words

SETS = {
    "en": "davidson2017 hatexplain measuring-hate-speech edos toxic-spans surge-toxicity convabuse "
    "uli hatemojibuild wiki-context-toxicity goemotions",
    "de": "germeval2018 gahd",
    "hi": "uli hinglish-top",
    "ur": "ruhsold",
}
FEWEST = {"en": 3, "de": 1, "hi": 2, "ur": 2, "written": 1, "romanised": 3}
# LaBSE's vocabulary is of 109 languages. So many of its words are taken, by how they are spelt.
BORROWED = {"de": 5000, "en": 2000, "hi": 3500}


def whole_words(model: str) -> dict[str, str]:
    """A model's word pieces that start a word: each as it is read here, and as it is written."""
    ids = BertTokenizer.from_pretrained(model).get_vocab()
    pieces = [p for p in sorted(ids, key=ids.__getitem__) if len(p) > 2 and p[0].isalpha()]
    read = zip(read_words(pieces, "undisguised").strings(), pieces, strict=True)
    return {words[0]: piece for words, piece in reversed(list(read)) if len(words) == 1}


def grams(word: str) -> list[str]:
    return [f" {word} "[n : n + 4] for n in range(len(word) - 1)]


def most_like(own: set[str], candidates: list[str], count: int) -> list[str]:
    here, anywhere = (Counter(g for w in words for g in grams(w)) for words in (own, candidates))

    def likeness(word: str) -> float:
        odds = [math.log((here[gram] + 0.05) / (anywhere[gram] + 1)) for gram in grams(word)]
        return sum(odds) / (len(odds) + 3)

    return sorted((w for w in candidates if w not in own), key=likeness, reverse=True)[:count]


texts = {
    lang: [row["text"] for name in names.split() for row in rows_of(name, lang)]
    for lang, names in SETS.items()
}
texts["written"] = [row["text"] for row in derived("written") + derived("filled")]
texts["romanised"] = [row["text"] for row in derived("romanised")]
spellings: defaultdict[str, Counter[str]] = defaultdict(Counter)
chosen: dict[str, set[str]] = {}
for lang, own in texts.items():
    words = read_words(own, "undisguised")
    read, origins = words.spellings.strings(), words.texts.values.tolist()
    for text, (first, end) in zip(own, words.texts.bounds(), strict=True):
        for n in range(first, end):
            spellings[read[n]][text[slice(*origins[n])]] += 1
    chosen[lang] = {word for word, count in Counter(read).items() if count >= FEWEST[lang]}

known = {"en": whole_words("unitary/toxic-bert"), "de": whole_words("deepset/gbert-base")}
labse = whole_words("sentence-transformers/LaBSE")
for lang, count in BORROWED.items():
    chosen[lang] |= set(known.get(lang, ()))
    if lang == "hi":
        candidates = [word for word in labse if "\u0900" <= word < "\u0980"]
    else:
        candidates = [word for word in labse if word.isascii() and len(word) > 4]
    chosen[f"like {lang}"] = set(most_like(chosen[lang], candidates, count))

written = labse | known["en"] | known["de"]
written |= {word: counts.most_common(1)[0][0] for word, counts in spellings.items()}
order = sorted(set().union(*chosen.values()), key=lambda word: (-spellings[word].total(), word))
rows = ({"word": w, "text": written[w], "in": [k for k in chosen if w in chosen[k]]} for w in order)
(BUILD / "words.jsonl").write_text("".join(f"{json.dumps(row)}\n" for row in rows))
