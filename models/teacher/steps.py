"""The steps of a build. Each writes files to the build folder, for a recipe to train on."""

import random
from dataclasses import replace
from itertools import compress

import numpy as np
from transformers import AutoTokenizer

from models.teacher.derived import (
    lone_words,
    misspelt,
    padded,
    swapped,
    with_rude_emoji,
    with_strange_words,
)
from models.teacher.distil import taught_mistakes, taught_real, taught_written
from models.teacher.glosses import glossed
from models.teacher.languages import language_table
from models.teacher.open_sets import has_rare_harm, teacher_sample
from models.teacher.plan import Plan
from models.teacher.posts import Labelled, read_posts, write_posts
from models.teacher.romanise import romanised
from models.teacher.teacher import Teacher
from models.teacher.vectors import word_vectors, write_vectors
from models.teacher.words import WordCounts, choose_words
from models.teacher.written import read_written
from worker.records import UNKNOWN_LANGUAGE
from worker.scorers.scored import Scorer
from worker.scorers.transformer import encoder_of

_PADDED_SHARE, _MISSPELT_SHARE, _STRANGE_SHARE = 0.4, 0.06, 0.15
_SECOND_STAGE_SHARES = {"real": 1, "mistakes": 1, "written": 0.8, "padded": 0.4, "varied": 0.4}
_PLAINLY_NOT, _PLAINLY_HOF = -2.5, 3.5  # logits
_PLAIN_SHARE, _SURE_SHARE = 0.3, 0.6
_ANSWERS = 14_000


def write_labelled(plan: Plan) -> None:
    """Write `teacher.jsonl`: the posts that the teacher learns from, with their own labels.

    The teacher learns harms from HOF posts only. Most sets say nothing of the harms of their HOF
    posts, so their harmless posts alone would teach that those languages have no harms.
    """
    posts = [post for name in plan.recipe.sets for post in teacher_sample(plan, name)]
    posts += [post for lang in plan.recipe.languages for post in read_written(plan, lang, 2)]
    conditional = (post if (post.label or 0) >= 0.5 else replace(post, harms={}) for post in posts)
    write_posts(plan.build / "teacher.jsonl", conditional)


def write_taught(plan: Plan, teacher: Teacher) -> None:
    """Write the students' posts, their word vectors and their language table."""
    corpus = WordCounts(plan)
    table = language_table(corpus, plan.recipe.languages)
    (plan.build / "languages.csv").write_text(table, "utf-8")
    spec = encoder_of(teacher.bundle)
    pieces = AutoTokenizer.from_pretrained(spec.model, revision=spec.revision).get_vocab()
    words = choose_words(plan, corpus, sorted(pieces, key=pieces.__getitem__))
    vectors = word_vectors(teacher, words)
    write_vectors(plan.build / "words.vec", words, vectors)

    real = list(taught_real(plan, teacher, list(plan.recipe.sets)))
    written = list(taught_written(plan, teacher))
    written += romanised(written)
    glosses = list(glossed(plan, real, words, vectors, corpus))
    both = real + written
    varied = [*swapped(plan, real), *romanised(real), *misspelt(both, _MISSPELT_SHARE)]
    files = {
        "real": real,
        "written": [*written, *lone_words(plan, words)],
        "glossed": [*glosses, *romanised(glosses)],
        "varied": varied,
        "emoji": [*with_rude_emoji(plan, real), *lone_words(plan, words)],
        "rare": [post for post in both if has_rare_harm(post)],
        "strange": list(with_strange_words(real, _STRANGE_SHARE)),
        "padded": list(padded(plan, both, words, _PADDED_SHARE)),
    }
    for name, posts in files.items():
        write_posts(plan.build / f"{name}.jsonl", (_supported(plan, post) for post in posts))


def write_mistakes(plan: Plan, teacher: Teacher, student: Scorer) -> None:
    """Write `mistakes.jsonl`: harmless passages that the student would flag."""
    write_posts(plan.build / "mistakes.jsonl", taught_mistakes(plan, teacher, student))


def write_doubtful(plan: Plan, first_stage: Scorer) -> None:
    """Write `doubtful.jsonl`, for a second stage: mostly posts that the first would pass on."""
    chance = np.random.default_rng(0)
    chosen: list[Labelled] = []
    for name, share in _SECOND_STAGE_SHARES.items():
        posts = read_posts(plan.build / f"{name}.jsonl")
        logits = first_stage.score([post.text for post in posts]).logits[:, 0]
        labels = np.array([post.label for post in posts])
        plain = (logits < _PLAINLY_NOT) & (labels < 0.2)
        sure = (logits > _PLAINLY_HOF) & (labels > 0.9)
        odds = share * np.select([plain, sure], [_PLAIN_SHARE, _SURE_SHARE], 1)
        chosen += compress(posts, chance.random(len(posts)) < odds)
    write_posts(plan.build / "doubtful.jsonl", chosen)


def write_answers(plan: Plan, teacher: Teacher) -> None:
    """Write `answers.jsonl`: some real posts with the teacher's labels alone, for boosted trees.

    The students have seen the sets' own labels, so trees that learnt those would trust a student.
    """
    real = read_posts(plan.build / "real.jsonl")
    some = random.Random(0).sample(real, min(_ANSWERS, len(real)))
    answers = teacher.label(some, plan.recipe.harm_offsets)
    write_posts(plan.build / "answers.jsonl", (replace(post, weight=1) for post in answers))


def _supported(plan: Plan, post: Labelled) -> Labelled:
    """A model lists the languages of its rows as supported, so the others must have none."""
    return post if post.lang in plan.recipe.languages else replace(post, lang=UNKNOWN_LANGUAGE)
