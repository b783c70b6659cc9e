"""`postsieve classify` and `train` as processes, beside the paper's network and Detoxify's."""

import os
import subprocess
import sys
import tempfile
import time
from itertools import cycle, islice
from pathlib import Path

from pydantic_core import to_json

from benchmarks.peers.networks import Detoxify
from benchmarks.peers.padded import Padded
from benchmarks.rig import data_folder, mixed_posts
from benchmarks.speed.sheet import Cost, Sheet, timed

# A child's own peak would count the memory of this process, from which it is forked.
_MEASURED = (
    "import atexit, runpy, sys;"
    "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr));"
    "runpy.run_module('worker', run_name='__main__')"
)


def postsieve(*arguments: str | Path, posts: int, threads: int = 1) -> Cost:
    before, started = sum(os.times()[2:4]), time.perf_counter()
    ran = subprocess.run(
        [sys.executable, "-c", _MEASURED, *arguments],
        env=os.environ | {"POSTSIEVE_THREADS": str(threads)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
        check=True,
    )
    peak = int(ran.stderr.partition("VmHWM:")[2].split()[0]) / 1000
    return Cost(posts, sum(os.times()[2:4]) - before, time.perf_counter() - started, (), peak)


def run(sheet: Sheet) -> None:
    posts = [{"id": post["id"], "text": post["text"]} for post in mixed_posts()]
    sheet.heading("`postsieve classify FILE`, start-up aside")
    with tempfile.TemporaryDirectory() as scratch:

        def classify(model: str, count: int, start: Cost | None = None, threads: int = 1) -> Cost:
            file = Path(scratch, "posts.jsonl")
            file.write_bytes(b"\n".join(map(to_json, islice(cycle(posts), count))))
            cost = postsieve("classify", file, "--model", model, posts=count, threads=threads)
            if start:
                cost.cpu, cost.wall = cost.cpu - start.cpu, cost.wall - start.wall
            return cost

        costs, starts = {}, {}
        for model in "default", "fast":
            starts[model] = min((classify(model, 1) for _ in range(3)), key=lambda cost: cost.wall)
            for count in len(posts), 500_000:
                name = f"`{model}`, {count:,} posts" + (", distinct" if count == len(posts) else "")
                costs[model, count] = sheet.row(name, classify(model, count, starts[model]))
        two = sheet.row(
            "`default`, 500,000, 2 threads", classify("default", 500_000, starts["default"], 2)
        )
        ours, texts = costs["default", len(posts)], [post["text"] for post in posts]
        padded = Padded()
        paper = sheet.row(
            "the paper's network, padded", timed(padded.score, padded.ids(texts[:3200]), 32)
        )
        detoxify = sheet.row("Detoxify's model, sorted", timed(Detoxify().score, texts[:320], 320))
        sheet.target("`classify` with `default`, × the padded network", paper.each / ours.each, 25)
        sheet.target(
            "`classify` with `default`, × Detoxify's model", detoxify.each / ours.each, 500
        )
        sheet.target("two threads, × one", two.rate / costs["default", 500_000].rate, 1.7)

        sheet.heading("whole commands, start-up included")
        for model, start in starts.items():
            sheet.row(f"`classify`, `{model}`, 1 post", start)
            sheet.row(f"`classify`, `{model}`, 1,000 posts", classify(model, 1000))
        sheet.row("`classify`, `accurate`, 1 post", classify("accurate", 1))
        labelled = data_folder() / "research/olid/en-train.jsonl"
        for how in ("--recipe", "linear"), ("--init", "default"):
            cost = postsieve("train", labelled, *how, "--out", Path(scratch, how[1]), posts=13_240)
            sheet.row(f"`train {' '.join(how)}`, 13,240 posts", cost)
    start = postsieve("classify", "--text", "Good morning", posts=1)
    sheet.target("`classify --text`, seconds", start.wall, 3, at_most=True)
