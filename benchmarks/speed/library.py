"""`Classifier.classify` for each shipped model and kind of input, and beside other classifiers."""

from functools import cache
from statistics import mean

import torch

from benchmarks.peers import alt_profanity_check
from benchmarks.peers.networks import Detoxify
from benchmarks.peers.padded import Padded
from benchmarks.rig import Posts, mixed_posts, ordinary_posts
from benchmarks.speed.cost import Cost, timed
from benchmarks.speed.sheet import Sheet, figure, latency
from worker import Classifier
from worker.memory import freeze_gc
from worker.scorers import load_scorer
from worker.settings import Settings

MODELS = "default", "fast"


def run(sheet: Sheet) -> None:
    ordinary, mixed = ordinary_posts(), mixed_posts()
    describe_posts(sheet, ordinary, mixed)
    kinds_of_input(sheet, ordinary, mixed)
    single_posts(sheet, ordinary)
    beside_peers(sheet, ordinary)
    loaded.cache_clear()


@cache
def loaded(model: str) -> Classifier:
    """Load a model, and warm up the code that only a doubtful or a flagged post reaches."""
    classifier = Classifier.load(model)
    classifier.classify(["You are a stupid idiot.", "That was a dumb thing to say.", "Hello."])
    freeze_gc()
    return classifier


def texts_of(posts: Posts) -> list[str]:
    return [post["text"] for post in posts]


def in_language(lang: str, posts: Posts) -> Posts:
    return [post for post in posts if post["lang"] == lang]


def describe_posts(sheet: Sheet, ordinary: Posts, mixed: Posts) -> None:
    flags = (f"flagged by `{model}`, of the first 2,000" for model in MODELS)
    rows = sheet.table("posts", "posts", "distinct texts", "mean words", *flags)
    for name, posts in ("ordinary", ordinary), ("mixed", mixed):
        words = mean(len(post["text"].split()) for post in posts)
        verdicts = (loaded(model).classify(sheet.sample(posts, 2000)) for model in MODELS)
        shares = [f"{mean(verdict.flagged for verdict in own):.1%}" for own in verdicts]
        rows.append([name, f"{len(posts):,}", figure(words), *shares])


def kinds_of_input(sheet: Sheet, ordinary: Posts, mixed: Posts) -> None:
    texts, short = texts_of(ordinary), [post for post in ordinary if len(post["text"]) < 60]
    joined = [{"text": " ".join(texts[n : n + 50])} for n in range(0, len(texts) - 50, 50)]
    inputs = {
        "ordinary": (ordinary, 6000),
        "ordinary, no language declared": ([{"text": text} for text in texts], 6000),
        "ordinary, under 60 characters": (short, 2000),
        "ordinary, 50 joined in one": (joined, 60),
        "mixed": (mixed, 4000),
        "mixed, English": (in_language("en", mixed), 1000),
        "mixed, German": (in_language("de", mixed), 1000),
        "mixed, Hindi": (in_language("hi", mixed), 1000),
    }
    table = sheet.costs("library", "model", "posts")
    for model in MODELS:
        for name, (posts, count) in inputs.items():
            table.add(timed(loaded(model).classify, sheet.sample(posts, count)), f"`{model}`", name)
    cost = timed(loaded("accurate").classify, sheet.sample(mixed, 100))
    table.add(cost, "`accurate`", "mixed")


def single_posts(sheet: Sheet, ordinary: Posts) -> None:
    rows = sheet.table("single", "one ordinary post a call", "CPU µs a post", "p50 / p99, ms")
    for model in MODELS:
        cost = timed(loaded(model).classify, sheet.sample(ordinary, 1500), 1)
        rows.append([f"`{model}`", figure(cost.each), latency(cost.waits)])


def beside_peers(sheet: Sheet, ordinary: Posts) -> None:
    table, english = sheet.costs("peers", "classifier", "posts"), in_language("en", ordinary)

    def compare(peer: str, cost: Cost, kind: str, **given: Posts) -> None:
        table.add(cost, peer, kind)
        for model, posts in given.items():
            ours = table.add(timed(loaded(model).classify, posts), f"`{model}`", kind)
            sheet.ratio(f"`{model}`", peer, kind, cost.each / ours.each)

    padded, posts = Padded(), sheet.sample(ordinary, 6000)
    cost = timed(padded.score, padded.ids(texts_of(sheet.sample(ordinary, 960))), 32)
    compare("the paper's network, padded", cost, "ordinary", default=posts, fast=posts)

    kind, few, posts = "ordinary English", sheet.sample(english, 320), sheet.sample(english, 3000)
    cost = timed(Detoxify(torch.bfloat16).score, texts_of(few))
    compare("Detoxify", cost, kind, default=posts, fast=posts, accurate=few)

    # alt-profanity-check gives a score and no verdict, so `fast` stops at its score too.
    texts, score = texts_of(posts), load_scorer(loaded("fast").bundle, Settings.load()).score
    _, seconds = alt_profanity_check(texts)
    peer = table.add(Cost(len(texts), seconds, seconds), "alt-profanity-check", kind)
    runs = (timed(lambda some: score(some).logits, texts) for _ in range(3))
    ours = table.add(min(runs, key=lambda each: each.cpu), "`fast`, score only", kind)
    sheet.ratio("`fast`, score only", "alt-profanity-check", kind, peer.each / ours.each)
