"""Choose the real and written text that the students learn from, and have the teacher label it."""

import random
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from models.teacher.open_sets import LONGEST, read_set
from models.teacher.plan import Plan
from models.teacher.posts import Labelled
from models.teacher.teacher import Teacher
from models.teacher.written import read_written, without_suite_cases
from worker.scorers.scored import Scorer
from worker.text import split_sentences

_VARIANTS = 5  # of each written line
_DOUBT = 0.02  # A written label is not quite certain.
_WRITTEN_WEIGHT = 2.5
_MISTAKEN = -0.8  # A logit: a score of about 0.3.
_MISTAKES_A_POST = 2
_HARMLESS_TRUST = 0.75


def real_passages(plan: Plan, name: str) -> list[Labelled]:
    """Return a set's short posts, and sentences of its posts, since those are scored alone too.

    A sentence keeps its post's label only if that is NOT.
    """
    own, chance = plan.recipe.sets[name], random.Random(name)
    posts = read_set(plan, name)
    chance.shuffle(posts)
    found: dict[str, Labelled] = {}
    for post, sentences in zip(posts, split_sentences([p.text for p in posts]), strict=True):
        if whole := len(post.text) <= LONGEST:
            found[post.text] = post
        count = int(len(sentences) > 1 and chance.random() < 0.6) if whole else 4
        for sentence in chance.sample(sentences, min(count, len(sentences))):
            text = sentence.strip()[:LONGEST]
            found.setdefault(text, Labelled(text, post.lang, 0 if post.label == 0 else None))
    return [replace(post, weight=own.student_weight) for post in found.values()][: own.students]


def taught_real(plan: Plan, teacher: Teacher, names: Sequence[str]) -> Iterator[Labelled]:
    """Yield the passages of these sets, with their own labels blended into the teacher's."""
    posts = [(post, plan.recipe.sets[name]) for name in names for post in real_passages(plan, name)]
    answers = teacher.label([post for post, _ in posts], plan.recipe.harm_offsets)
    for (post, own), taught in zip(posts, answers, strict=True):
        weight = post.weight * (own.hof_weight if post.label == 1 else 1)
        yield _blended(replace(post, weight=weight), taught, own.trust)


def taught_mistakes(plan: Plan, teacher: Teacher, student: Scorer) -> Iterator[Labelled]:
    """Yield the parts of long, harmless posts that a student takes for abuse: hard negatives.

    A post is as bad as its worst part, so a long one has many chances of a false alarm.
    """
    found: dict[str, Labelled] = {}
    for name, own in plan.recipe.sets.items():
        harmless = (post for post in read_set(plan, name) if post.label == 0)
        long = [post for post in harmless if len(post.text) > LONGEST][: own.searched]
        if not long:
            continue
        scored = student.score([post.text for post in long])
        owners, logits = scored.parts.owners, scored.parts.logits[:, 0]
        order = np.argsort(-logits)[: np.count_nonzero(logits > _MISTAKEN)]
        taken: Counter[int] = Counter()
        for owner, text in zip(owners[order].tolist(), scored.passages(order), strict=True):
            if len(text) <= LONGEST and taken[owner] < _MISTAKES_A_POST:
                taken[owner] += 1
                found[text] = Labelled(text, long[owner].lang, 0)
    posts = list(found.values())
    for post, taught in zip(posts, teacher.label(posts, plan.recipe.harm_offsets), strict=True):
        yield _blended(post, taught, _HARMLESS_TRUST)


def taught_written(plan: Plan, teacher: Teacher) -> Iterator[Labelled]:
    """Yield the written posts and their sentences. The teacher supplies only what is unknown."""
    posts = [p for lang in plan.recipe.languages for p in read_written(plan, lang, _VARIANTS)]
    sentences = [
        Labelled(text.strip(), post.lang, 0 if post.label == 0 else None, weight=post.weight / 2)
        for post, own in zip(posts, split_sentences([post.text for post in posts]), strict=True)
        for text in own[: 3 * (len(own) > 1)]
    ]
    partial = []
    for post in posts + without_suite_cases(plan, sentences):
        post = replace(post, weight=round(post.weight * _WRITTEN_WEIGHT, 2))
        if post.label == 0:
            yield replace(post, label=_DOUBT, harms=dict.fromkeys(plan.recipe.harms, 0))
        elif len(post.harms) == len(plan.recipe.harms):
            yield replace(post, label=1 - _DOUBT)
        else:
            partial.append(post)
    answers = teacher.label(partial, plan.recipe.harm_offsets)
    for post, taught in zip(partial, answers, strict=True):
        yield _blended(post, taught, 1 - _DOUBT)


def _blended(post: Labelled, taught: Labelled, trust: float) -> Labelled:
    """Give a post's own labels the share `trust`. Its unknown harms follow its label."""
    assert taught.label is not None
    label = taught.label if post.label is None else trust * post.label + (1 - trust) * taught.label
    harms = {}
    for name, share in taught.harms.items():
        share *= label / max(taught.label, 1e-3)
        if name in post.harms:
            share = trust * post.harms[name] + (1 - trust) * share
        harms[name] = round(min(share, label), 3)
    return replace(post, label=round(label, 3), harms=harms)
