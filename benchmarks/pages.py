"""Tables in the manual that a benchmark writes. Each follows a line `<!-- name -->` in its page."""

import re
from collections.abc import Sequence
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def markdown(header: Sequence[str], *rows: Sequence[str]) -> str:
    return "".join(f"| {' | '.join(row)} |\n" for row in [header, ["---"] * len(header), *rows])


def write_table(page: str | Path, name: str, header: Sequence[str], *rows: Sequence[str]) -> None:
    """Print a table, and put it under its marker in `page`, a path that starts from docs/."""
    table, file = markdown(header, *rows), DOCS / page
    print(f"\n{table}", flush=True)
    old = _find(file, name)
    file.write_text(old.string[: old.start()] + table + old.string[old.end() :], "utf-8")


def read_rows(page: str | Path, name: str) -> list[list[str]]:
    """Return the rows of the table that is under a marker now, without its header."""
    return [line[2:-2].split(" | ") for line in _find(DOCS / page, name)[0].splitlines()[2:]]


def _find(file: Path, name: str) -> re.Match[str]:
    found = re.search(rf"(?<=<!-- {re.escape(name)} -->\n)(\|.*\n)*", file.read_text("utf-8"))
    if not found:
        raise SystemExit(f"{file} has no line <!-- {name} --> to put this table under")
    return found
