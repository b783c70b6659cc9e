"""Read the model-written posts in `models/written`, whose README gives the format."""

import random
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from models.teacher.plan import Plan
from models.teacher.posts import Labelled, read_rows
from worker.text import read_words

_CHOICE = re.compile(r"\{([^{}]*)\}")
_ARTICLE = re.compile(r"\b([Aa]) (?=[aeiouAEIOU])")
_RUN = 5  # words. A post that shares so many in a row with a test suite is left out.
_HARMLESS, _PARTLY_KNOWN = "-", "?"

Group = dict[str, str]


def read_groups(plan: Plan, lang: str) -> list[Group]:
    """Return the names of the groups that hate is aimed at, each by its grammatical form."""
    forms = "many", "one", "oblique" if lang.startswith("hi") else "adjective"
    lines = (plan.written / f"{lang}-groups.tsv").read_text("utf-8").splitlines()
    return [dict(zip(forms, line.split("\t"), strict=False)) for line in lines]


def read_written(plan: Plan, lang: str, variants: int) -> list[Labelled]:
    """Return up to so many fillings of each line. A line with more of them weighs more."""
    groups, chance = read_groups(plan, lang), random.Random(lang)
    posts = []
    for line in (plan.written / f"{lang}.tsv").read_text("utf-8").splitlines():
        codes, template = line.split("\t")
        known = {
            harm: float(letter in codes)
            for harm, letter in plan.recipe.harms.items()
            if letter in codes or _PARTLY_KNOWN not in codes
        }
        texts = list(dict.fromkeys(_fillings(template, groups, variants, chance)))
        post = Labelled("", lang, float(codes != _HARMLESS), known, len(texts) ** -0.5)
        posts += [
            replace(post, text=_ARTICLE.sub(r"\1n ", t) if lang == "en" else t) for t in texts
        ]
    return without_suite_cases(plan, posts)


def _fillings(
    template: str, groups: list[Group], count: int, chance: random.Random
) -> Iterator[str]:
    """Fill the braces `count` times, so that each alternative is used before any is repeated."""
    pieces = _CHOICE.split(template)
    options = [chance.sample(own := piece.split("|"), len(own)) for piece in pieces]
    for turn in range(count):
        group = chance.choice(groups)
        chosen = (own[turn % len(own)] for own in options)
        yield "".join(
            group.get(choice, choice) if n % 2 else pieces[n] for n, choice in enumerate(chosen)
        )


def without_suite_cases(plan: Plan, posts: list[Labelled]) -> list[Labelled]:
    """Drop the posts that happen to say what a case of HateCheck says."""
    files = sorted(plan.data.glob("suites/hatecheck/*.jsonl"))
    cases = set().union(*_runs([row["text"] for file in files for row in read_rows(file)]))
    runs = _runs([post.text for post in posts])
    return [post for post, own in zip(posts, runs, strict=True) if cases.isdisjoint(own)]


def _runs(texts: Sequence[str]) -> list[set[tuple[str, ...]]]:
    """Return each text's runs of `_RUN` words. A shorter text is one run."""
    read = read_words(texts, "undisguised").strings()
    plain = ([word for word in words if word not in ".!?"] for words in read)
    return [{tuple(own[n : n + _RUN]) for n in range(max(len(own) - _RUN + 1, 1))} for own in plain]
