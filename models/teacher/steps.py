"""The steps of a build. Each writes files to the build folder, for a recipe to train on."""

from dataclasses import replace

from transformers import AutoTokenizer

from models.teacher.derived import lone_words, misspelt, padded, swapped, with_rude_emoji
from models.teacher.distil import taught_real, taught_written
from models.teacher.glosses import glossed
from models.teacher.languages import language_table
from models.teacher.open_sets import teacher_sample
from models.teacher.plan import Plan
from models.teacher.posts import Labelled, write_posts
from models.teacher.romanise import romanised
from models.teacher.teacher import Teacher
from models.teacher.vectors import word_vectors, write_vectors
from models.teacher.words import WordCounts, choose_words
from models.teacher.written import read_written
from worker.records import UNKNOWN_LANGUAGE
from worker.scorers.transformer import encoder_of

_PADDED_SHARE, _MISSPELT_SHARE = 0.4, 0.06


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
        "padded": list(padded(plan, both, words, _PADDED_SHARE)),
    }
    for name, posts in files.items():
        write_posts(plan.build / f"{name}.jsonl", (_supported(plan, post) for post in posts))


def _supported(plan: Plan, post: Labelled) -> Labelled:
    """A model lists the languages of its rows as supported, so the others must have none."""
    return post if post.lang in plan.recipe.languages else replace(post, lang=UNKNOWN_LANGUAGE)
