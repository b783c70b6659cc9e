"""What the benchmarks share: real posts, and Apache Kafka."""

import json
import random
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from worker.local.kafka import LocalKafka
from worker.settings import Settings


def data_folder() -> Path:
    if not (data := Settings.load().data):
        raise SystemExit("set POSTSIEVE_DATA to the data folder (see docs/training.md)")
    return data


def real_posts() -> list[dict[str, str]]:
    """Distinct English, German and Hindi posts that no shipped model has seen, shuffled."""
    files = sorted(data_folder().glob("research/*/*.jsonl"))
    rows = (json.loads(line) for file in files for line in file.read_bytes().splitlines())
    languages = list({row["text"]: row["lang"] for row in rows}.items())
    random.Random(0).shuffle(languages)
    return [{"id": str(n), "text": text, "lang": lang} for n, (text, lang) in enumerate(languages)]


@contextmanager
def apache_kafka() -> Iterator[tuple[LocalKafka, Path]]:
    with tempfile.TemporaryDirectory() as scratch, LocalKafka(Path(scratch)) as kafka:
        yield kafka, Path(scratch)
