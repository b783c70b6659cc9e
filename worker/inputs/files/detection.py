"""Choose a file's format from its extension or its first line, so that a pipe need not wait."""

import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path

from worker.errors import FileError
from worker.inputs.files.delimited import SEPARATORS, split
from worker.inputs.files.headers import HEAD_LENGTH, count_names, guess_names
from worker.inputs.files.rows import FILE_FORMATS, ReadOptions
from worker.inputs.files.vocabulary import LABELS, key
from worker.inputs.records.formats import POSTS, TEXT

_EXTENSIONS = {
    ".csv": "csv",
    ".tsv": "tsv",
    ".jsonl": "jsonl",
    ".ndjson": "jsonl",
    ".json": "json",
    ".xlsx": "xlsx",
}
_JSON_OBJECT = re.compile(r'\s*\{\s*"[^"]*"\s*:')
_JSON_DOCUMENT = re.compile(r'\s*(?:[\[{]\s*$|\[\s*(?:\{|\]\s*$|".*"\s*[,\]]))')


def declared_format(path: Path | None, options: ReadOptions) -> str | None:
    """Return the format that the options or the extension give, if they give one."""
    if options.file_format is None:
        return _EXTENSIONS.get(path.suffix.lower()) if path else None
    if options.file_format not in FILE_FORMATS:
        raise FileError(
            f"{options.file_format!r} is not a file format; use one of {', '.join(FILE_FORMATS)}"
        )
    return options.file_format


def is_json_document(first: str, declared: str | None, options: ReadOptions) -> bool:
    """Whether the file is JSON that cannot be read line by line.

    The first line decides, since people save both kinds of JSON as `.json` and as `.jsonl`.
    """
    if declared == "json":
        return not (_JSON_OBJECT.match(first) and first.rstrip().endswith("}"))
    may_be_json = declared == "jsonl" or (declared is None and options.input_format.preset != TEXT)
    return may_be_json and bool(_JSON_DOCUMENT.match(first))


def guess_format(lines: Iterator[str], options: ReadOptions) -> str | None:
    """Return the format that the first lines show, or None if they seem to be plain text."""
    filled = (line for line in lines if line.strip())
    first = next(filled, "")
    preset = options.input_format.preset
    if preset != TEXT and _JSON_OBJECT.match(first):
        return "jsonl"
    if options.text_column or options.label_column or _is_header(first, options):
        return "tsv" if "\t" in first else "csv"
    if preset not in (POSTS, TEXT):
        return "jsonl"
    return "tsv" if _is_headerless_table(first, filled) else None


def check_plain_text(lines: Iterable[str], options: ReadOptions) -> Iterator[str]:
    """Yield lines that seemed to be plain text. Raises `FileError` if the first few are not."""
    labelled = 0
    for number, line in enumerate(lines, 1):
        if number <= HEAD_LENGTH and options.input_format.preset != TEXT:
            if _JSON_OBJECT.match(line) and '"text"' in line:
                raise _ambiguous(f"line {number} looks like JSON, unlike the first", "jsonl")
            if _is_header(line, options):
                raise _ambiguous(f"line {number} looks like a table's header", "csv")
            labelled += any(_ends_with_label(line, separator) for separator in SEPARATORS)
            if labelled > 2:
                raise _ambiguous("several lines end with labels, as a table's rows do", "csv")
        yield line


def _is_header(line: str, options: ReadOptions) -> bool:
    for separator in SEPARATORS:
        cells = split(line, separator)
        names = count_names(cells, options)
        phrases = sum(" " in cell.strip() for cell in cells)
        terse = len(cells) > 1 and " " not in line
        if (names > 1 and names >= phrases) or (names and terse):
            return True
    return False


def _ends_with_label(line: str, separator: str) -> bool:
    *others, last = split(line, separator)
    return bool(others) and " " not in last and key(last) in LABELS


def _is_headerless_table(first: str, rest: Iterator[str]) -> bool:
    """Whether the first lines all have as many tabs, and a column of labels."""
    rows = [split(first, "\t")]
    if len(rows[0]) == 1:
        return False
    for line in islice(rest, HEAD_LENGTH):
        rows.append(split(line, "\t"))
        if len(rows[-1]) == 1:
            return False
    if "label" in guess_names(rows):
        return True
    if len(rows) > 2 and len(set(map(len, rows))) == 1:
        raise _ambiguous("every line has as many tabs, but there is no header", "tsv")
    return False


def _ambiguous(cause: str, other: str) -> FileError:
    return FileError(f"{cause}; give --format text if each line is a post, or --format {other}")
