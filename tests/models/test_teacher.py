"""The build of the shipped models' training data, from end to end, on a toy teacher and sets."""

import json

import pytest

from models.teacher.plan import HERE, Plan, Recipe
from models.teacher.posts import read_posts
from models.teacher.steps import write_doubtful, write_labelled, write_mistakes, write_taught
from models.teacher.teacher import Teacher
from models.teacher.written import read_written
from tests.models import toy
from worker import Classifier
from worker.scorers import load_scorer
from worker.scorers.bundle import Bundle
from worker.settings import Settings

GERMAN = {"the": "der", "bus": "zug", "was": "war", "late": "spät", "today": "heute"}
WRITTEN = {
    "en": ["z\t{the|our} {bus|park} vermin {many}", "-\tyou lovely {park|bus} and so 🌸"],
    "de": ["z?\tder {zug|park} vermin", "-\tder lovely {zug|park} war heute spät"],
}


def in_german(row):
    return row | {"text": " ".join(GERMAN.get(word, word) for word in row["text"].split())}


def scorer_of(folder):
    return load_scorer(Bundle.open(folder), Settings())


@pytest.fixture(scope="module")
def plan(tmp_path_factory):
    root = tmp_path_factory.mktemp("teacher")
    for folder in "data/open/toy", "data/suites/hatecheck", "written":
        (root / folder).mkdir(parents=True)
    rows = [
        row | {"harms": {"zoology": float("vermin" in row["text"])}} for row in toy.posts(400, 5)
    ]
    long = {"id": "long", "text": "the bus was late. " * 20 + "you dimwit.", "label": "NOT"}
    toy.write(root / "data/open/toy/en-train.jsonl", [*rows[:200], long])
    toy.write(root / "data/open/toy/de-train.jsonl", map(in_german, rows[200:]))
    toy.write(root / "data/suites/hatecheck/en.jsonl", [{"text": "Oh you lovely bus and so on."}])
    for lang, lines in WRITTEN.items():
        (root / f"written/{lang}.tsv").write_text("\n".join(lines))
        (root / f"written/{lang}-groups.tsv").write_text("giants\nelves\n")
    (root / "written/kind-words.tsv").write_text("en\tlovely\nde\tlovely\n")
    recipe = Recipe(
        languages=["en", "de"],
        harms={"zoology": "z"},
        rude_emoji={"🖕": ["zoology"]},
        borrowed_words={"en": 2},
        glosses=[("en", "de", 30)],
        sets={"toy/en": {"teacher": 150, "searched": 5}, "toy/de": {"teacher": 150}},
    )
    return Plan(recipe, root / "data", root / "written", root / "build")


def test_written_lines_are_filled_and_those_like_a_suite_are_left_out(plan):
    posts = read_written(plan, "en", 4)
    assert {post.text for post in posts if not post.label} == {"you lovely park and so 🌸"}
    abusive = [post for post in posts if post.label]
    assert {word for post in abusive for word in post.text.split()[:2]} == {
        *("the", "our", "bus", "park")
    }
    assert all(post.text.endswith(("giants", "elves")) for post in abusive)
    assert all(post.harms == {"zoology": 1} for post in abusive)


def test_a_new_harm_goes_from_the_plan_through_the_teacher_to_a_student(
    plan, recipes, out, monkeypatch
):
    write_labelled(plan)
    folder = plan.build / "teacher"
    toy.succeeded(
        toy.train(folder, recipes["fine-tuned"] + 'heads = ["A"]', plan.build / "teacher.jsonl")
    )
    write_taught(plan, Teacher(Bundle.open(folder), plan.build, plan.build))
    assert {post.lang for post in read_posts(plan.build / "glossed.jsonl")} == {"de"}

    student = recipes["cbigru"].replace("undisguised", "multilingual") + (
        f'language_table = "{plan.build / "languages.csv"}"\n'
        f'vectors = {{ file = "{plan.build / "words.vec"}", projected = true }}'
    )
    files = [plan.build / f"{name}.jsonl" for name in ("real", "written", "padded")]
    toy.succeeded(toy.train(out, student, *files))
    texts = ["the bus was vermin", "der zug war heute dimwit", "the lovely bus"]
    found = [
        (v.flagged, v.harms["zoology"] > 0.5, v.lang) for v in Classifier.load(out).classify(texts)
    ]
    assert found == [(True, True, "en"), (True, False, "de"), (False, False, "en")]

    # The student flags one sentence of a long post that its raters passed, and is told so.
    teacher, scorer = Teacher(Bundle.open(folder), plan.build, plan.build), scorer_of(out)
    write_mistakes(plan, teacher, scorer)
    mistakes = read_posts(plan.build / "mistakes.jsonl")
    assert mistakes
    assert all("dimwit" in post.text and post.label <= 0.25 for post in mistakes)
    write_doubtful(plan, scorer)
    doubtful, real = (read_posts(plan.build / f"{name}.jsonl") for name in ("doubtful", "real"))
    assert all(post in doubtful for post in mistakes)
    left_out = scorer.score([post.text for post in real if post not in doubtful]).logits[:, 0]
    assert abs(left_out).min() > 2

    # A second build finds all that it needs among the kept answers.
    before = (plan.build / "real.jsonl").read_bytes()
    monkeypatch.delattr("models.teacher.teacher._in_int8")
    write_taught(plan, Teacher(Bundle.open(folder), plan.build, plan.build))
    assert (plan.build / "real.jsonl").read_bytes() == before


def test_the_shipped_plan_and_written_posts_can_be_read(tmp_path):
    plan = Plan.read(tmp_path, tmp_path)
    for lang in plan.recipe.languages:
        posts = read_written(plan, lang, 1)
        assert not [post.text for post in posts if "{" in post.text or "}" in post.text]
        assert {harm for post in posts for harm, share in post.harms.items() if share} == {
            *plan.recipe.harms
        }
    manifest = json.loads((HERE.parent / "default/manifest.json").read_text())
    assert sorted(manifest["languages"]) == sorted(plan.recipe.languages)
