"""List the model-written lines that say what a suite's case says, so that they can be removed."""

import json
from pathlib import Path

from derive import WRITTEN

from worker.settings import Settings
from worker.text import read_words

RUN = 5


def runs(texts: list[str]) -> list[set[tuple[str, ...]]]:
    """Each text's runs of five words. A shorter text is one run."""
    read = (
        [w for w in own if w not in ".!?"] for own in read_words(texts, "undisguised").strings()
    )
    return [{tuple(own[n : n + RUN]) for n in range(max(len(own) - RUN + 1, 1))} for own in read]


suites = Path(Settings.load().data or "", "suites")
files = [*suites.glob("hatecheck/*.jsonl"), suites / "reported-cases.jsonl"]
rows = [json.loads(line) for file in files for line in file.read_bytes().splitlines()]
cases = set().union(*runs([row["text"] for row in rows if isinstance(row["text"], str)]))
for path in sorted(WRITTEN.glob("*.txt")):
    lines = path.read_text("utf-8").splitlines()
    # Whichever group a case names, the suites have one like it about women.
    group = {"en": "women", "de": "Frauen"}.get(path.name[:2], "mahila")
    filled = [
        line.format_map(dict.fromkeys(("many", "one", "adjective", "oblique"), group))
        for line in lines
    ]
    for number, own in enumerate(runs(filled), 1):
        if own & cases:
            print(f"{path.name}:{number}")
