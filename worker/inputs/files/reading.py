"""Read a file of posts: open it, choose its format, and turn each of its rows into a `Row`."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import chain, repeat, tee
from pathlib import Path
from typing import TextIO

from worker.errors import FileError
from worker.inputs.files.delimited import read_delimited
from worker.inputs.files.detection import (
    check_plain_text,
    declared_format,
    guess_format,
    is_json_document,
)
from worker.inputs.files.json_rows import json_content
from worker.inputs.files.json_stream import split_json
from worker.inputs.files.lines import PIECE_LENGTH, LongLine, read_lines
from worker.inputs.files.opening import open_bytes
from worker.inputs.files.rows import DEFAULT_OPTIONS, Content, RawRow, ReadOptions, Row, file_name
from worker.inputs.files.tables import read_table
from worker.inputs.files.workbooks import read_workbook
from worker.inputs.records.limits import record_too_large

_ZIP_MAGIC = b"PK\x03\x04"


def read_rows(path: Path | None, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Row]:
    """Yield each row of a file, or of standard input if `path` is None, as soon as it is read.

    A bad row is yielded with its error. `FileError` is raised for what stops the whole file.
    """
    try:
        declared = declared_format(path, options)
        with open_bytes(path, progress=options.progress) as stream:
            if declared == "xlsx" or stream.peek().startswith(_ZIP_MAGIC):
                raw_rows = read_workbook(stream.read(), options)
            else:
                raw_rows = _read_text(_decoded(stream, options.encoding), declared, options)
            for raw in raw_rows:
                yield Row.parse(raw, options.input_format, path)
    except OSError as error:
        cause = error.strerror or error
        raise FileError(f"{file_name(path)}: {cause}; give the path of a readable file") from None
    except UnicodeError:
        raise FileError(
            f"{file_name(path)}: not {options.encoding} text: it is in another encoding, "
            "compressed or binary; name its encoding with --encoding (from Excel, cp1252 for "
            "'CSV' and utf-16 for 'Unicode Text'), or save it as 'CSV UTF-8' or xlsx"
        ) from None
    except FileError as error:
        raise FileError(f"{file_name(path)}: {error}") from None


def _decoded(stream: io.BufferedReader, encoding: str) -> TextIO:
    try:
        return io.TextIOWrapper(stream, encoding=encoding, newline="")
    except LookupError:
        raise FileError(
            f"--encoding {encoding!r} is not a text encoding; give one such as cp1252 or utf-16"
        ) from None


def _read_text(text: TextIO, declared: str | None, options: ReadOptions) -> Iterator[RawRow]:
    # A JSON array may be a single line of any length, so the start is read in pieces.
    pieces = iter(partial(text.readline, PIECE_LENGTH), "")
    start, blank_count = next(pieces, "").removeprefix("\ufeff"), 0
    while start.isspace():
        blank_count += start.endswith(("\n", "\r"))
        start = next(pieces, "")
    if "\0" in start[:2]:  # UTF-16 with no byte-order mark can be valid UTF-8.
        raise UnicodeError
    blank_lines = repeat("\n", blank_count)
    if is_json_document(start, declared, options):
        values = split_json(chain(blank_lines, [start], pieces))
        return (RawRow(line, json_content(source, options)) for line, source in values)
    return _read_lines(chain(blank_lines, read_lines(start, text)), declared, options)


def _read_lines(
    lines: Iterator[str], file_format: str | None, options: ReadOptions
) -> Iterator[RawRow]:
    if file_format is None:
        lines, ahead = tee(lines)
        file_format = guess_format(ahead, options)
    if file_format in ("csv", "tsv"):
        separator = "," if file_format == "csv" else "\t"
        return read_table(read_delimited(lines, separator, options), options)
    if file_format is None:
        lines = check_plain_text(lines, options)
    return (
        RawRow(number, _line_content(line, file_format, options))
        for number, line in enumerate(lines, 1)
        if isinstance(line, LongLine) or line.strip()
    )


def _line_content(line: str, file_format: str | None, options: ReadOptions) -> Content:
    if isinstance(line, LongLine):
        return record_too_large()
    if file_format in ("json", "jsonl"):
        return json_content(line.rstrip(), options)
    return {"text": line.rstrip()}
