"""Read a file of posts: bytes -> format -> each line's content -> rows."""

import io
from collections.abc import Iterator
from functools import partial
from itertools import chain, tee
from pathlib import Path

from worker.errors import FileError
from worker.inputs.files.delimited import read_delimited
from worker.inputs.files.detection import (
    check_plain,
    declared_format,
    guess_format,
    is_json_document,
)
from worker.inputs.files.json_rows import json_content
from worker.inputs.files.json_stream import PIECE_LENGTH, split_json
from worker.inputs.files.opening import open_bytes
from worker.inputs.files.rows import DEFAULT_OPTIONS, Content, ReadOptions, Row, file_name
from worker.inputs.files.tables import read_table
from worker.inputs.files.workbooks import read_workbook

_ZIP_MAGIC = b"PK\x03\x04"
_NOT_UTF8 = (
    "not UTF-8 text: it is in another encoding, compressed or binary; "
    "save it as UTF-8 (in Excel, 'CSV UTF-8') or as xlsx"
)


def read_rows(path: Path | None, options: ReadOptions = DEFAULT_OPTIONS) -> Iterator[Row]:
    """Each row of a file, or of standard input if `path` is None, as soon as it has been read.

    A bad row is yielded with its error. `FileError` is for what stops the whole file.
    """
    try:
        declared = declared_format(path, options)
        with open_bytes(path, progress=options.progress) as stream:
            for line, content in _contents(stream, declared, options):
                yield Row.of(line, content, options.input_format, path)
    except OSError as error:
        cause = error.strerror or error
        raise FileError(f"{file_name(path)}: {cause}; give the path of a readable file") from None
    except UnicodeDecodeError:
        raise FileError(f"{file_name(path)}: {_NOT_UTF8}") from None
    except FileError as error:
        raise FileError(f"{file_name(path)}: {error}") from None


def _contents(
    stream: io.BufferedReader, declared: str | None, options: ReadOptions
) -> Iterator[tuple[int, Content]]:
    if declared == "xlsx" or stream.peek().startswith(_ZIP_MAGIC):
        return read_workbook(stream.read(), options)
    text = io.TextIOWrapper(stream, encoding="utf-8-sig", newline="")
    # A JSON array may be a single line of any length, so the start is read in pieces.
    pieces = iter(partial(text.readline, PIECE_LENGTH), "")
    start = [next(pieces, "")]
    while start[-1].isspace():
        start.append(next(pieces, ""))
    if "\0" in start[-1][:2]:  # UTF-16 with no byte-order mark can be valid UTF-8
        raise FileError(_NOT_UTF8)
    if is_json_document(start[-1], declared, options):
        values = split_json(chain(start, pieces))
        return ((line, json_content(source, options)) for line, source in values)
    if len(start[-1]) == PIECE_LENGTH and not start[-1].endswith("\n"):
        start[-1] += text.readline()
    return _line_contents(chain(start, text), declared, options)


def _line_contents(
    lines: Iterator[str], file_format: str | None, options: ReadOptions
) -> Iterator[tuple[int, Content]]:
    if file_format is None:
        lines, ahead = tee(lines)
        file_format = guess_format(ahead, options)
    if file_format in ("csv", "tsv"):
        separator = "," if file_format == "csv" else "\t"
        return read_table(read_delimited(lines, separator, options), options)
    if file_format is None:
        lines = check_plain(lines, options)
    filled = ((number, line.rstrip()) for number, line in enumerate(lines, 1) if line.strip())
    if file_format in ("json", "jsonl"):
        return ((number, json_content(line, options)) for number, line in filled)
    return ((number, {"text": line}) for number, line in filled)
