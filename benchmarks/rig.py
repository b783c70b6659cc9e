"""What the benchmarks share: real posts, Apache Kafka, and writing a table into the manual."""

import json
import random
import re
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from worker.local.kafka import LocalKafka
from worker.settings import Settings


def data_folder() -> Path:
    if not (data := Settings.load().data):
        raise SystemExit("set POSTSIEVE_DATA to the data folder (see docs/data.md)")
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


def write_table(page: str, name: str, header: Sequence[str], *rows: Sequence[str]) -> None:
    """Replace the table that follows the comment `<!-- name -->` in a page of docs/."""
    file = Path(__file__).parents[1] / "docs" / page
    lines = "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])
    old = rf"(?<=<!-- {name} -->\n)(\|.*\n)*"
    text, found = re.subn(old, lambda _: lines, file.read_text("utf-8"))
    if not found:
        raise SystemExit(f"{file} has no <!-- {name} --> for this table:\n{lines}")
    file.write_text(text, "utf-8")
