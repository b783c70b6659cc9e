"""`Classifier.classify` for each bundle and kind of input, and `fast` beside its peer."""

from benchmarks.peers import alt_profanity_check
from benchmarks.rig import mixed_posts
from benchmarks.speed.sheet import Cost, Sheet, timed
from worker import Classifier
from worker.scorers import load_scorer
from worker.settings import Settings


def run(sheet: Sheet) -> None:
    posts = mixed_posts()
    texts = [post["text"] for post in posts]
    inputs = {
        "batches of 1,000": (posts, 1000),
        "one post a call": (posts[:2000], 1),
        "no language declared": (texts, 1000),
        "under 60 characters": ([post for post in posts if len(post["text"]) < 60], 1000),
        "50 posts in one": ([" ".join(texts[n : n + 50]) for n in range(0, 20_000, 50)], 100),
        **{
            f"{lang} only": ([post for post in posts if post["lang"] == lang], 1000)
            for lang in ("en", "de", "hi")
        },
    }
    sheet.heading("`Classifier.classify`")
    for model in "default", "fast":
        classify = Classifier.load(model).classify
        for name, (given, size) in inputs.items():
            sheet.row(f"`{model}`, {name}", timed(classify, given, size))
    sheet.row(
        "`accurate`, batches of 200", timed(Classifier.load("accurate").classify, posts[:400], 200)
    )

    sheet.heading("text to score")
    score = load_scorer(Classifier.load("fast").bundle, Settings.load()).score
    best = min((timed(score, texts, 1000) for _ in range(3)), key=lambda cost: cost.cpu)
    _, seconds = alt_profanity_check(texts)
    peer = sheet.row("alt-profanity-check", Cost(len(texts), seconds, seconds))
    sheet.target("`fast`, × alt-profanity-check", peer.each / sheet.row("`fast`", best).each, 2)
