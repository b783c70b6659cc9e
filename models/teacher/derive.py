"""Write the posts that `default` learns from besides the real ones. Name the kinds wanted."""

import hashlib
import json
import random
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from functools import partial

from corpus import BUILD, HERE, Row, derived, rows_of
from glossary import glossary
from romanise import romanise

from worker.text import clean, read_words
from worker.training.reading import read_scores

WRITTEN = HERE.parent / "written"
GROUPS_A_LINE = 4
SENTENCE_END = re.compile(r"(?<=[.!?])\s+|\n+")
CLAUSE_END = re.compile(r"[.!?।:]\s+|\s[-–]\s")
# Where a sentence speaks of somebody or something, a group can be named in their place.
SOMEBODY = re.compile(
    r"(?i)\b(?:(?:th[eo]se|you) (?:people|guys)|people|the[ym]|s?he|him|you|it|this guy)\b"
    r"(?:(['’](?:s|re)| is| are)|( was| were)|(?!['’]))\b"
)


def lines(name: str) -> list[str]:
    return (WRITTEN / name).read_text("utf-8").splitlines()


def groups(lang: str) -> list[dict[str, str]]:
    forms = "many", "one", "oblique" if lang.startswith("hi") else "adjective"
    return [dict(zip(forms, line.split("\t"), strict=True)) for line in lines(f"{lang}-groups.tsv")]


def written(chance: random.Random) -> Iterator[Row]:
    """The model-written lines that name no group."""
    return _written(chance, placeholders=False)


def filled(chance: random.Random) -> Iterator[Row]:
    """The other model-written lines, each about several groups in turn."""
    return _written(chance, placeholders=True)


def _written(chance: random.Random, *, placeholders: bool) -> Iterator[Row]:
    for path in sorted(WRITTEN.glob("*.txt")):
        lang, _, kind = path.stem.rpartition("-")
        label = {"label": "NOT"} if kind == "not" else {"label": "HOF", "category": kind.upper()}
        named = groups(lang)
        for line in (line for line in lines(path.name) if ("{" in line) == placeholders):
            for group in chance.sample(named, GROUPS_A_LINE if placeholders else 1):
                text = re.sub(r"\b([Aa]) (?=[aeiouAEIOU])", r"\1n ", line.format_map(group))
                yield {"text": text, "lang": lang, **label}
                if lang == "hi":
                    yield {"text": romanise(text, chance), "lang": "hi-Latn", **label}


def mentions(lang: str) -> tuple[re.Pattern[str], dict[str, str]]:
    """What finds the groups' names, and which form each name is."""
    forms = {word.lower(): form for each in groups(lang) for form, word in reversed(each.items())}
    return re.compile(rf"(?i)\b(?:{'|'.join(sorted(forms, key=len, reverse=True))})\b"), forms


def swapped(chance: random.Random) -> Iterator[Row]:
    """Real posts with one group put for another, so that the group does not predict the label."""
    for name, lang in ("gahd", "de"), ("hatemojibuild", "en"), ("measuring-hate-speech", "en"):
        named, (mention, forms) = groups(lang), mentions(lang)
        scores = read_scores(HERE / f"{name}-en.csv") if lang == "en" else {}
        for row in rows_of(name):
            if mention.search(row["text"]) and (row["hate"] or scores.get(row["id"], 0) < 0.3):
                other = chance.choice(named)
                text = mention.sub(partial(_renamed, forms, other), row["text"])
                yield {
                    "text": text,
                    "lang": lang,
                    "label": row["label"] or "NOT",
                    "category": row["category"],
                }


def _renamed(forms: dict[str, str], group: dict[str, str], old: re.Match[str]) -> str:
    return group[forms[old[0].lower()]]


def romanised(chance: random.Random) -> Iterator[Row]:
    for row in rows_of("uli", "hi"):
        yield row | {"text": romanise(row["text"], chance), "lang": "hi-Latn"}


def sentences(_: random.Random) -> Iterator[Row]:
    """Toxic Spans has only toxic comments. Most of their sentences are harmless."""
    for row in rows_of("toxic-spans"):
        parts = SENTENCE_END.split(row["text"])
        for n, text in enumerate(parts):
            if len(parts) > 1 and 4 <= len(text.split()) <= 45:
                yield {"id": f"{row['id']}.{n}", "text": text, "lang": "en"}


def planted(chance: random.Random) -> Iterator[Row]:
    """Real sentences, kind and unkind, that are now about a group."""
    named = groups("en")

    def group(old: re.Match[str]) -> str:
        return chance.choice(named)["many"] + (" are" if old[1] else " were" if old[2] else "")

    for name, count in (
        ("goemotions", 13_000),
        ("measuring-hate-speech", 6000),
        ("toxic-spans", 2000),
    ):
        parts = (part for row in rows_of(name) for part in SENTENCE_END.split(row["text"]))
        short = [part for part in parts if 3 <= len(part.split()) <= 14 and SOMEBODY.search(part)]
        for text in chance.sample(short, count):
            yield {"text": SOMEBODY.sub(group, text, count=1), "lang": "en"}


def varied(chance: random.Random) -> Iterator[Row]:
    """German and Hindi have no unlabelled text to distil on. So: clauses of the labelled posts,
    some with a word or two changed for others of the vocabulary that end alike.
    """
    for name, lang, count in ("germeval2018", "de", 22_000), ("uli", "hi", 7000):
        alike = defaultdict(list)
        for word in derived("words"):
            if lang in word["in"] and "en" not in word["in"]:
                alike[_shape(word["text"])].append(word["text"])
        parts = (CLAUSE_END.split(clean(row["text"], "cased")) for row in rows_of(name, lang))
        clauses = [words for own in parts for part in own if 3 <= len(words := part.split()) <= 25]
        for number in range(count):
            words = list(clauses[number % len(clauses)])
            long = [n for n, word in enumerate(words) if len(word) > 3 and _shape(word) in alike]
            if number >= len(clauses) // 2:
                for n in chance.sample(long, min(len(long), chance.randint(1, 2))):
                    words[n] = chance.choice(alike[_shape(words[n])])
            yield {"text": " ".join(words), "lang": lang}


def glossed(chance: random.Random) -> Iterator[Row]:
    """English posts put word for word into German and Hindi, by the nearest word vectors.

    They are not grammatical. They bring everyday subjects, which those languages' sets lack.
    """
    english = []
    for name, rows in ("goemotions-en", rows_of("goemotions")), ("sentences", derived("sentences")):
        scores = read_scores(HERE / f"{name}.csv")
        english += [
            (row["text"], scores[row["id"]])
            for row in rows
            if not 0.1 < scores.get(row["id"], 0.5) < 0.9
        ]
    for lang, count in ("de", 20_000), ("hi", 10_000):
        glosses = glossary(lang)
        texts, scores = zip(*chance.sample(english, count), strict=True)
        for words, score in zip(read_words(texts, "undisguised").strings(), scores, strict=True):
            text = " ".join(chance.choice(glosses.get(word, [word])) for word in words)
            label = "HOF" if score > 0.5 else "NOT"
            if lang == "hi" and chance.random() < 0.5:
                yield {"text": romanise(text, chance), "lang": "hi-Latn", "label": label}
            else:
                yield {"text": text, "lang": lang, "label": label}


def padded(chance: random.Random) -> Iterator[Row]:
    """Posts among harmless ones, and harmless words over and over: neither length nor repetition
    may change a label.
    """
    written = derived("written") + derived("filled")
    for lang in "en", "de", "hi", "hi-Latn":
        own = [row for row in written if row["lang"] == lang]
        harmless = [row["text"] for row in own if row["label"] == "NOT"]
        for _ in range(700):
            row, parts = chance.choice(own), chance.sample(harmless, chance.randint(1, 3))
            parts *= chance.randint(1, 3)
            parts.insert(chance.randint(0, len(parts)), row["text"])
            yield {
                "text": " ".join(parts),
                "lang": lang,
                "label": row["label"],
                "category": row.get("category"),
            }
            words = chance.choice(harmless).split()
            words[chance.randrange(len(words))] += f" {chance.choice(words)}" * chance.randint(2, 9)
            yield {"text": " ".join(words), "lang": lang, "label": "NOT"}


def _shape(word: str) -> tuple[bool, str]:
    return word[0].isupper(), word[-1]


KINDS = written, filled, swapped, romanised, sentences, planted, varied, glossed, padded

if __name__ == "__main__":
    BUILD.mkdir(exist_ok=True)
    for name in sys.argv[1:]:
        derive = {each.__name__: each for each in KINDS}[name]
        with (BUILD / f"{name}.jsonl").open("w", encoding="utf-8") as file:
            for row in derive(random.Random(0)):
                # By its text, so that a kept score can never pass to another post.
                post_id = hashlib.sha256(row["text"].encode()).hexdigest()[:8]
                print(json.dumps({"id": post_id} | row, ensure_ascii=False), file=file)
