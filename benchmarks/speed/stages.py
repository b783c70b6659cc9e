"""Where a post's time goes, with `default`."""

from pydantic_core import to_json

from benchmarks.rig import mixed_posts
from benchmarks.speed.sheet import Sheet, timed
from worker import Classifier, Verdict
from worker.inputs import InputFormat
from worker.scorers import load_scorer
from worker.settings import Settings
from worker.text import read_words


def run(sheet: Sheet) -> None:
    sheet.heading("stage")
    classifier, read = Classifier.load("default"), InputFormat.parse().read
    records = list(map(to_json, mixed_posts()[:30_000]))
    posts = list(map(read, records))
    texts = [post.text for post in posts]
    score = load_scorer(classifier.bundle, Settings.load()).score
    sheet.row("text to words", timed(lambda some: read_words(some, "undisguised"), texts, 1000))
    sheet.row("text to score", timed(score, texts, 1000))
    sheet.row("post to verdict, with evidence", timed(classifier.classify, posts, 1000))
    sheet.row("JSON to post", timed(lambda some: list(map(read, some)), records, 1000))
    verdicts = classifier.classify(posts)
    sheet.row(
        "verdict to JSON", timed(lambda some: list(map(Verdict.to_json, some)), verdicts, 1000)
    )
