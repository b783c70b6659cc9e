"""Verdicts for a terminal, a pipe or a spreadsheet. A post's text stays text in each."""

import csv
import io
import re
import sys
from collections.abc import Callable, Sequence
from typing import Any

import click
from pydantic_core import to_json

from worker.errors import FileError, printable
from worker.records import Verdict

# A verdict, or what stands in its place: {"line": N, "error": …} or {"line": N, "skipped": …}.
Line = Verdict | dict[str, Any]

_SHOWN_CHARACTERS = 200
_COLUMNS = (
    "id",
    "label",
    "score",
    "category",
    "target",
    "lang",
    "text",
    "file",
    "line",
    "error",
    "skipped",
)
# JSON escapes the C0 controls itself; terminals obey these as well.
_OTHER_CONTROLS = re.compile(rb"\xc2[\x80-\x9f]")
_FORMULA = re.compile(r"^(?=\s*[=+\-@＝＋－＠])")


def write_json(lines: Sequence[Line]) -> None:
    encoded = b"".join(
        (line.to_json() if isinstance(line, Verdict) else to_json(line)) + b"\n" for line in lines
    )
    _write(_OTHER_CONTROLS.sub(lambda match: b"\\u%04x" % match[0][1], encoded))


def excerpt(text: str | None) -> str:
    return text[:_SHOWN_CHARACTERS] + "…" * (len(text) > _SHOWN_CHARACTERS) if text else ""


def write_table(lines: Sequence[Line]) -> None:
    for line in lines:
        if isinstance(line, Verdict):
            label = click.style(line.label, fg="red" if line.flagged else "green")
            shown = excerpt(line.text)
            rest = f"{line.score:.2f}  {line.category or '':4}  {line.lang:7}  {line.id}  {shown}"
            click.echo(f"{label}  {printable(rest)}")
        else:
            click.secho(printable("  ".join(f"{k}: {v}" for k, v in line.items())), fg="yellow")


def write_csv(lines: Sequence[Line]) -> None:
    rows = (vars(line) if isinstance(line, Verdict) else line for line in lines)
    _write_cells([[_cell(row.get(column)) for column in _COLUMNS] for row in rows])


def writer(output: str | None) -> Callable[[Sequence[Line]], None]:
    """By default, a table on a terminal and JSON Lines elsewhere."""
    if output == "csv":
        _write_cells([_COLUMNS])
    return WRITERS[output or ("table" if sys.stdout.isatty() else "jsonl")]


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    return _FORMULA.sub("'", "\n".join(map(printable, value.splitlines())))


def _write_cells(rows: Sequence[Sequence[object]]) -> None:
    text = io.StringIO()
    # Quoting every text keeps it in one cell where a spreadsheet splits at semicolons too.
    csv.writer(text, quoting=csv.QUOTE_NONNUMERIC).writerows(rows)
    _write(text.getvalue().encode())


def _write(encoded: bytes) -> None:
    try:
        sys.stdout.buffer.write(encoded)
        sys.stdout.buffer.flush()
    except BrokenPipeError:
        raise  # As with `| head`: click ends quietly.
    except OSError as error:
        raise FileError(f"cannot write the output: {error.strerror}") from None


WRITERS = {"table": write_table, "jsonl": write_json, "csv": write_csv}
