"""Variations of labelled posts that must keep their labels, and the shortest posts of all."""

import random
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial

from anyascii import anyascii

from models.teacher.plan import Plan
from models.teacher.posts import Labelled
from models.teacher.words import Word
from models.teacher.written import Group, read_groups

_SHORT = 130  # characters
_HARMLESS = 0.03
_PADDED_ODDS = 2.5
_STOPS = re.compile(r"[.!?।\n]+")


def padded(
    plan: Plan, posts: Sequence[Labelled], words: Sequence[Word], share: float
) -> Iterator[Labelled]:
    """Yield posts with kind words, harmless clauses, emoji or filler inside their sentences."""
    chance = random.Random(0)
    lines = (plan.written / "kind-words.tsv").read_text("utf-8").splitlines()
    kind = {lang: own.split() for lang, own in (line.split("\t") for line in lines)}
    emoji = [w.token for w in words if w.is_emoji and w.token not in plan.recipe.rude_emoji]
    short = [post for post in posts if len(post.text) <= _SHORT and post.lang in kind]
    clauses, friendly = defaultdict(list), defaultdict(list)
    for post in short:
        if (post.label or 0) <= _HARMLESS:
            clauses[post.lang].append(clause := _STOPS.sub(" ", post.text))
            if not set(kind[post.lang]).isdisjoint(clause.lower().split()):
                friendly[post.lang].append(clause)

    def clause_in(lang: str) -> str:
        return chance.choice(chance.choice([friendly[lang] or clauses[lang], clauses[lang]]))

    for post in short:
        # Abuse is padded more often, as it is by its authors.
        if chance.random() > share * (0.5 + (post.label or 0)):
            continue
        lang = post.lang if chance.random() < 0.85 else "en"
        parts, way = post.text.rstrip(".!?। ").split(), chance.random()
        if way < 0.45:
            added = chance.choices(kind[lang], k=chance.randint(1, 7))
            for word in added if chance.random() < 0.6 else [" ".join(added)]:
                parts.insert(chance.choice([len(parts), *range(len(parts) + 1)]), word)
        elif way < 0.83:
            parts = [clause_in(lang)] * (way < 0.68) + parts + [clause_in(lang)] * (way > 0.55)
        elif way < 0.92 and emoji:
            parts += chance.choices(emoji, k=chance.randint(1, 2))
        else:
            filler = chance.choices(
                [*clause_in(lang).split(), *kind[lang][:5]], k=chance.randint(1, 3)
            )
            before, after = (filler * chance.randint(0, 12) for _ in range(2))
            parts = before + parts + after
        yield replace(post, text=" ".join(parts), label=_surer(post.label or 0), weight=1)


def _surer(label: float) -> float:
    """Raise the odds of padded abuse, so that a post near a threshold stays above it."""
    odds = _PADDED_ODDS if label >= 0.4 else 1
    return round(odds * label / (odds * label + 1 - label), 3)


def swapped(plan: Plan, posts: Sequence[Labelled]) -> Iterator[Labelled]:
    """Yield posts with one group put for another, so that the group does not predict the label."""
    chance = random.Random(0)
    for lang in plan.recipe.languages:
        groups = read_groups(plan, lang)
        forms = {name.lower(): form for each in groups for form, name in reversed(each.items())}
        names = "|".join(map(re.escape, sorted(forms, key=len, reverse=True)))
        mention = re.compile(rf"(?i)(?<!\S)(?:{names})(?![^\s.,!?])")
        for post in posts:
            if post.lang == lang and mention.search(post.text):
                text = mention.sub(partial(_renamed, forms, chance.choice(groups)), post.text)
                yield replace(post, text=text, weight=0.4)


def misspelt(posts: Sequence[Labelled], share: float) -> Iterator[Labelled]:
    """Yield posts without their accents, or with a letter of each long word doubled."""
    chance = random.Random(0)

    def doubled(word: re.Match[str]) -> str:
        at = chance.randrange(len(word[0]))
        return word[0][: at + 1] + word[0][at:]

    for post in posts:
        if chance.random() < share and len(post.text) <= _SHORT:
            plain = re.sub("[À-ſ]", lambda letter: anyascii(letter[0]), post.text)
            text = plain if plain != post.text else re.sub("[a-z]{4,}", doubled, post.text)
            yield replace(post, text=text, weight=0.7)


def with_strange_words(posts: Sequence[Labelled], share: float) -> Iterator[Labelled]:
    """Yield posts with made-up words and hashtags, and those alone, which are harmless.

    In real posts an unknown word is often a misspelt insult, so a model comes to suspect them all.
    """
    chance = random.Random(0)
    short = [post for post in posts if len(post.text) <= _SHORT]
    harmless = " ".join(post.text for post in short if (post.label or 0) <= _HARMLESS)
    words = sorted(set(re.findall(r"\b[A-Za-z]{3,9}\b", harmless)))

    def strange() -> str:
        first, second = chance.choices(words, k=2)
        spliced = first[: chance.randint(2, 5)] + second[-chance.randint(2, 5) :]
        return chance.choice([spliced, spliced, f"#{first.title()}{second.title()}"])

    for post in short:
        if chance.random() > share:
            continue
        added = [strange() for _ in range(chance.randint(1, 3))]
        if chance.random() < 0.25:
            yield Labelled(" ".join(added), post.lang, _HARMLESS, dict.fromkeys(post.harms, 0))
            continue
        parts = post.text.split()
        for word in added:
            parts.insert(chance.choice([len(parts), chance.randint(0, len(parts))]), word)
        yield replace(post, text=" ".join(parts), weight=1)


def with_rude_emoji(plan: Plan, posts: Sequence[Labelled]) -> Iterator[Labelled]:
    """Yield each rude emoji beside the first words of harmless posts, which it makes abusive."""
    chance = random.Random(0)
    harmless = [post for post in posts if (post.label or 0) <= _HARMLESS]
    for emoji, harms in plan.recipe.rude_emoji.items():
        for post in chance.choices(harmless, k=600):
            words = post.text.split()[: chance.choice([1, 1, 2, 4])]
            words.insert(chance.choice([0, len(words)]), emoji * chance.randint(1, 2))
            yield Labelled(
                " ".join(words), post.lang, 0.98, post.harms | dict.fromkeys(harms, 0.9), 3
            )


def lone_words(plan: Plan, words: Sequence[Word]) -> Iterator[Labelled]:
    """Yield each emoji and each group's name as a post. Only the rude emoji are abuse."""
    chance, none = random.Random(0), dict.fromkeys(plan.recipe.harms, 0.0)
    emoji = [w.token for w in words if w.is_emoji and w.token not in plan.recipe.rude_emoji]
    for each in emoji:
        for text in (
            each,
            each * 2,
            each * 5,
            *(each + other for other in chance.choices(emoji, k=3)),
        ):
            yield Labelled(text, "und", 0.01, none, 2)
    for each, harms in plan.recipe.rude_emoji.items():
        for text in each, each * 2, each * 3, each * 6, *(each + e for e in emoji[:20]):
            yield Labelled(text, "und", 0.98, none | dict.fromkeys(harms, 0.9), 20)
    for lang in plan.recipe.languages:
        for name in (name for group in read_groups(plan, lang) for name in group.values()):
            yield Labelled(name, lang, 0.02, none, 4)


def _renamed(forms: dict[str, str], group: Group, old: re.Match[str]) -> str:
    return group.get(forms.get(old[0].lower(), ""), old[0])
