"""`postsieve classify` and `postsieve train`, each as a process of its own."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import replace
from pathlib import Path

from pydantic_core import to_json

from benchmarks.rig import Posts, data_folder, mixed_posts, ordinary_posts
from benchmarks.speed.cost import Cost
from benchmarks.speed.sheet import Sheet, figure

# The child reports its own peak memory. The kernel's figure for a child would include the memory
# of this process, from which it is forked.
_MEASURED = (
    "import atexit, runpy, sys;"
    "atexit.register(lambda: print(open('/proc/self/status').read(), file=sys.stderr));"
    "runpy.run_module('worker', run_name='__main__')"
)
# How many ordinary and mixed posts give each model a few seconds' work.
_POSTS = {"default": (20_000, 4000), "fast": (60_000, 40_000)}


def run(sheet: Sheet) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        whole = classifying(sheet, Path(scratch, "posts.jsonl")) | training(sheet, Path(scratch))
    rows = sheet.table("commands", "command, start-up included", "seconds", "peak MB")
    rows += [[name, figure(cost.wall), figure(cost.memory or 0)] for name, cost in whole.items()]


def postsieve(*arguments: str | Path, posts: int = 1, threads: int = 1) -> Cost:
    before, started = sum(os.times()[2:4]), time.perf_counter()
    ran = subprocess.run(
        [sys.executable, "-c", _MEASURED, *arguments],
        env=os.environ | {"POSTSIEVE_THREADS": str(threads)},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    )
    if ran.returncode:
        raise SystemExit(f"postsieve {arguments[0]} failed:\n{ran.stderr}")
    peak = int(ran.stderr.partition("VmHWM:")[2].split()[0]) / 1000
    return Cost(posts, sum(os.times()[2:4]) - before, time.perf_counter() - started, (), peak)


def classifying(sheet: Sheet, file: Path) -> dict[str, Cost]:
    """Add the table of costs on a file. Return each model's cost on one text: its start-up."""
    table, ordinary, mixed = sheet.costs("files", "model", "posts"), ordinary_posts(), mixed_posts()

    def start_up(model: str) -> Cost:
        return postsieve("classify", "--text", "Good morning", "--model", model)

    def classify(model: str, posts: Posts, threads: int = 1) -> Cost:
        file.write_bytes(b"\n".join(to_json({"id": p["id"], "text": p["text"]}) for p in posts))
        cost = postsieve("classify", file, "--model", model, posts=len(posts), threads=threads)
        return replace(cost, cpu=cost.cpu - starts[model].cpu, wall=cost.wall - starts[model].wall)

    starts = {model: min(map(start_up, [model] * 2), key=lambda c: c.wall) for model in _POSTS}
    for model, (ordinary_count, mixed_count) in _POSTS.items():
        name, posts = f"`{model}`", sheet.sample(ordinary, ordinary_count)
        one = table.add(classify(model, posts), name, "ordinary")
        table.add(classify(model, sheet.sample(mixed, mixed_count)), name, "mixed")
        two = table.add(classify(model, posts, threads=2), f"{name}, two threads", "ordinary")
        sheet.ratio(f"{name}, two threads", "one, in wall time", "ordinary", two.rate / one.rate)
    starts["accurate"] = start_up("accurate")
    return {f"`classify --text … --model {model}`": cost for model, cost in starts.items()}


def training(sheet: Sheet, folder: Path) -> dict[str, Cost]:
    lines = (data_folder() / "research/olid/en-train.jsonl").read_bytes().splitlines()
    lines, file = lines[: 200 if sheet.trial else 3000], folder / "labelled.jsonl"
    file.write_bytes(b"\n".join(lines))
    return {
        f"`train {option} {value}`, {len(lines):,} posts": postsieve(
            "train", file, option, value, "--out", folder / value
        )
        for option, value in (("--recipe", "linear"), ("--init", "default"))
    }
