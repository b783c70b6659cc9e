"""The worker at its limits: memory under a backlog, time to resume, and the worst texts."""

import json
import random
import string
import sys
import time
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import cycle, islice

import psutil

from benchmarks.pages import write_table
from benchmarks.rig import apache_kafka, data_folder, mixed_posts
from tests.support import Pipeline, eventually
from worker import Classifier
from worker.errors import BadPostError
from worker.records import MAX_TEXT_LENGTH

PAGE = "guarantees.md"


def memory() -> None:
    posts = mixed_posts()
    texts = cycle(post["text"] for post in posts)

    def long_text() -> str:
        return " ".join(islice(texts, 800)).encode()[:100_000].decode(errors="ignore")

    # A number in each post keeps new words coming, as in a real stream.
    backlogs: dict[str, Iterable[dict[str, str]]] = {
        "100,000 posts": ({"text": f"{next(texts)} #{n}"} for n in range(100_000)),
        "1,000 posts of 100 kB": ({"text": long_text()} for _ in range(1000)),
    }
    rows = []
    with apache_kafka() as (kafka, folder):
        for name, backlog in backlogs.items():
            with Pipeline(kafka.address, folder, partitions=6) as p:
                p.make_topics().send(
                    json.dumps(post, ensure_ascii=False).encode() for post in backlog
                )
                total, peaks = p.written(p.settings.raw_topic), [0.0] * 4
                process = psutil.Process(p.start().process.pid)
                while (done := p.committed()) < total:
                    quarter = 4 * done // total
                    peaks[quarter] = max(peaks[quarter], process.memory_info().rss / 1e6)
                    time.sleep(0.1)
                rows.append([name, ", ".join(f"{peak:.0f}" for peak in peaks) + " MB"])
                print(*rows[-1], sep=": ", flush=True)
    header = "backlog", "peak resident memory in each quarter of the run"
    write_table(PAGE, "memory", header, *rows)


def resumption() -> None:
    waits = []
    with apache_kafka() as (kafka, folder):
        for who in ["a surviving worker", "a restarted worker"] * 3:
            with Pipeline(kafka.address, folder, partitions=6) as p:
                p.make_topics()
                workers = [p.start() for _ in range(2 if "surviving" in who else 1)]
                share = f"partitions {'[0, 2, 4]' if len(workers) > 1 else ''}"
                eventually(lambda: any(share in each.output() for each in workers))  # noqa: B023
                workers[0].kill()
                killed = time.monotonic()
                if len(workers) == 1:
                    p.start()
                for partition in range(6):
                    p.send([{"text": "hello"}], partition=partition)
                eventually(lambda p=p: p.written(p.settings.labelled_topic) >= 6)  # type: ignore[misc]
                waits.append(time.monotonic() - killed)
                print(f"{who} resumes {waits[-1]:.1f} s after kill -9", flush=True)
    write_table(
        PAGE,
        "resumption",
        ["after `kill -9`", "time until every partition is read again"],
        [
            "a surviving or a restarted worker, three runs each",
            f"{min(waits):.1f} to {max(waits):.1f} s",
        ],
    )


def texts() -> None:
    Classifier.load().check()
    cases = map(
        json.loads, (data_folder() / "suites/reported-cases.jsonl").read_bytes().splitlines()
    )
    slowest = max(_seconds(case["text"]) for case in cases if case["expect"] == "no-crash")
    print(f"slowest reported no-crash case: {slowest:.3f} s")
    print("seconds at a quarter, a half and all of the length limit:")
    at_limit = []
    for name, text in _hard_texts():
        times = [_seconds(text[: MAX_TEXT_LENGTH // share]) for share in (4, 2, 1)]
        print(f"  {name:24}", *(f"{seconds:.3f}" for seconds in times), flush=True)
        at_limit.append(times[-1])
    write_table(
        PAGE,
        "texts",
        ["texts", "time for the slowest"],
        [f"{len(at_limit)} awkward texts at the length limit", f"{max(at_limit):.2f} s"],
        ["reported cases that crash other classifiers", f"{slowest:.2f} s"],
    )


def _hard_texts() -> Iterator[tuple[str, str]]:
    yield "real posts", " ".join(post["text"] for post in mixed_posts()[:2000])
    for unit in (
        "a",
        "a.",
        "1",
        "1-",
        "&#",
        "<",
        "@a",
        "www",
        "www.a.",
        "[a](",
        "a\u3164",
        "idiot. ",
        "…",
        "⑴",
        "ﷺ",
        "a\u0301\u0323",
        "\u0f73",
        "😀🙂",
    ):
        yield ascii(unit), unit * MAX_TEXT_LENGTH
    alphabets = {
        "random letters": string.ascii_letters + " " * 20,
        "random punctuation": string.punctuation,
        "random short junk": string.punctuation + string.digits + " " * 12,
        "random symbols": "".join(map(chr, range(0x2190, 0x27C0))),
        "random compatibility": "".join(map(chr, range(0x3200, 0x3400))),
    }
    for name, alphabet in alphabets.items():
        yield name, "".join(random.Random(0).choices(alphabet, k=MAX_TEXT_LENGTH))


def _seconds(text: object) -> float:
    """One post, alone, to JSON."""
    classifier = Classifier.load()
    started = time.perf_counter()
    with suppress(BadPostError):
        classifier.classify([{"text": text}])[0].to_json()
    return time.perf_counter() - started


if __name__ == "__main__":
    parts = {part.__name__: part for part in (memory, resumption, texts)}
    for part in sys.argv[1:] or parts:
        parts[part]()
