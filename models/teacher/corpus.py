"""What the scripts here share: the open training sets, and where things are kept."""

import json
import re
from pathlib import Path
from typing import Any

from worker.settings import Settings
from worker.training.recipe import read_recipe

HERE = Path(__file__).parent
BUILD = HERE.parents[1] / "build"
Row = dict[str, Any]

_STRIP = read_recipe("default").strip or re.compile("$^")
_OPEN = Path(Settings.load().data or "", "open")


def rows_of(name: str, lang: str = "*") -> list[Row]:
    """A set's training rows, without the set's own markup."""
    files = sorted(_OPEN.glob(f"{name}/{lang}-train.jsonl"))
    if not files:
        raise SystemExit(f"there is no {_OPEN / name}: set POSTSIEVE_DATA (see docs/training.md)")
    rows = (json.loads(line) for file in files for line in file.read_bytes().splitlines())
    return [row | {"text": _STRIP.sub(" ", row["text"])} for row in rows]


def derived(name: str) -> list[Row]:
    return [json.loads(line) for line in (BUILD / f"{name}.jsonl").read_bytes().splitlines()]
