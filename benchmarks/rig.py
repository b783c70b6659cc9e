"""What the benchmarks share: real posts, and Apache Kafka."""

import json
import random
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import cycle, islice
from pathlib import Path

from worker.local.kafka import LocalKafka
from worker.settings import Settings

Posts = list[dict[str, str]]

_ORDINARY_LANGUAGES = "de", "en", "es", "fr", "hi", "it", "pt"
_MIXED_SETS = "constraint2021", "germeval2021", "hasoc2019", "hasoc2021", "olid", "trac1"


def data_folder() -> Path:
    if not (data := Settings.load().data):
        raise SystemExit("set POSTSIEVE_DATA to the data folder (see docs/data.md)")
    return data


def ordinary_posts() -> Posts:
    """Return everyday tweets in seven languages, of which few are abusive."""
    return _distinct_posts(f"suites/benign/{lang}-test.jsonl" for lang in _ORDINARY_LANGUAGES)


def mixed_posts() -> Posts:
    """Return English, German and Hindi posts from research on abuse, of which many are abusive."""
    return _distinct_posts(f"research/{name}/*.jsonl" for name in _MIXED_SETS)


def repeated(posts: Posts, count: int) -> Posts:
    """Return the first `count` posts, starting over if there are too few. Each has its own id."""
    return [post | {"id": str(n)} for n, post in enumerate(islice(cycle(posts), count))]


def _distinct_posts(patterns: Iterable[str]) -> Posts:
    """Return each text once, in a seeded order, so that the first few are a fair sample."""
    languages = {}
    for pattern in patterns:
        if not (files := sorted(data_folder().glob(pattern))):
            raise SystemExit(f"the data folder has no {pattern}")
        rows = (json.loads(line) for file in files for line in file.read_bytes().splitlines())
        languages |= {row["text"]: row["lang"] for row in rows}
    pairs = list(languages.items())
    random.Random(0).shuffle(pairs)
    return [{"id": str(n), "text": text, "lang": lang} for n, (text, lang) in enumerate(pairs)]


@contextmanager
def apache_kafka() -> Iterator[tuple[LocalKafka, Path]]:
    with tempfile.TemporaryDirectory() as scratch, LocalKafka(Path(scratch)) as kafka:
        yield kafka, Path(scratch)
