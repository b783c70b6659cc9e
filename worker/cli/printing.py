"""Print verdicts for a terminal, a pipe or a spreadsheet. A post's text stays text in each."""

import csv
import io
import re
import sys
from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

import click
from pydantic_core import to_json

from worker.errors import FileError, printable
from worker.records import Verdict

# A verdict, or what stands in its place: {"line": N, "error": …} or {"line": N, "skipped": …}.
Line = Verdict | dict[str, Any]

OUTPUT_FORMATS = "table", "jsonl", "csv"
_SHOWN_CHARACTERS = 200
_COLUMNS = (
    *("id", "label", "score", "category", "target", "lang", "text"),
    *("file", "line", "error", "skipped"),  # Only a row that has no verdict fills these.
    *("reason", "sample_rate"),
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
            facts = f"{line.score:.2f}  {line.category or '':4}  {line.lang:7}  {line.id}"
            cells = [label, printable(facts), printable(excerpt(line.text))]
            if harms := ", ".join(line.likely_harms()):
                cells.insert(2, click.style(printable(f"[{harms}]"), fg="yellow"))
            click.echo("  ".join(cells))
        else:
            click.secho(printable("  ".join(f"{k}: {v}" for k, v in line.items())), fg="yellow")


def writer(
    output: str | None, harms: Sequence[str] | None = None
) -> Callable[[Sequence[Line]], None]:
    """Return the function that prints `output`: by default a table on a terminal, else JSON Lines.

    CSV has a column for each of `harms`. If they are not known yet, one column holds them as JSON.
    """
    if output == "csv":
        columns = [*_COLUMNS, *(["harms"] if harms is None else map("harms.{}".format, harms))]
        _write_cells([list(map(_cell, columns))])
        return partial(_write_csv, columns)
    return write_table if output == "table" or (not output and sys.stdout.isatty()) else write_json


def _write_csv(columns: Sequence[str], lines: Sequence[Line]) -> None:
    _write_cells([[_cell(_value(line, column)) for column in columns] for line in lines])


def _value(line: Line, column: str) -> object:
    if not isinstance(line, Verdict):
        return line.get(column)
    if column == "harms":
        return to_json(line.harms).decode()
    if column.startswith("harms."):
        return line.harms[column.removeprefix("harms.")]
    return getattr(line, column, None)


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
