"""Where a post's CPU time goes, between its JSON and its verdict's."""

import time
from collections.abc import Sequence
from dataclasses import dataclass

from pydantic_core import to_json

from benchmarks.rig import Posts, mixed_posts, ordinary_posts
from benchmarks.speed.cost import timed
from benchmarks.speed.sheet import Sheet, figure
from worker import Classifier, Verdict
from worker.inputs import InputFormat
from worker.scorers import load_scorer
from worker.scorers.scored import Scored, Scorer
from worker.settings import Settings
from worker.text import read_words


@dataclass
class TimedScorer:
    """A scorer that adds up its own CPU seconds, so that one pass gives both part and whole."""

    scorer: Scorer
    cpu: float = 0

    def score(self, texts: Sequence[str]) -> Scored:
        started = time.process_time()
        scored = self.scorer.score(texts)
        self.cpu += time.process_time() - started
        return scored


def run(sheet: Sheet) -> None:
    streams = {
        "ordinary": sheet.sample(ordinary_posts(), 6000),
        "mixed": sheet.sample(mixed_posts(), 3000),
    }
    columns = {
        f"`{model}`, {name}": stages(Classifier.load(model), posts)
        for model in ("default", "fast")
        for name, posts in streams.items()
    }
    rows = sheet.table("stages", "CPU µs a post", *columns)
    for stage in next(iter(columns.values())):
        rows.append([stage, *(figure(column[stage]) for column in columns.values())])


def stages(loaded: Classifier, given: Posts) -> dict[str, float]:
    """Return each stage's microseconds a post."""
    scorer = TimedScorer(load_scorer(loaded.bundle, Settings.load()))
    classifier, read = Classifier(loaded.bundle, scorer, loaded.policy), InputFormat.parse().read
    records = list(map(to_json, given))
    posts, texts = list(map(read, records)), [post["text"] for post in given]
    verdicts = classifier.classify(posts[:200])
    scorer.cpu = 0
    whole = timed(classifier.classify, posts, warm_up=False).each
    scoring = scorer.cpu / len(posts) * 1e6
    words = timed(lambda some: read_words(some, loaded.bundle.manifest.preprocessing), texts).each
    return {
        "JSON to post": timed(lambda some: list(map(read, some)), records).each,
        "text to words": words,
        "words to score": scoring - words,
        "language, policy, evidence and verdict": whole - scoring,
        "verdict to JSON": timed(lambda some: list(map(Verdict.to_json, some)), verdicts * 20).each,
    }
