"""Read one JSON value of a file, as a record of the input format or as a row of named columns."""

from typing import Any

from worker.errors import BadPostError, FileError, Reason
from worker.inputs.files.columns import PostColumns
from worker.inputs.files.rows import Content, ReadOptions
from worker.inputs.files.vocabulary import TEXT_NAMES, find_column, named_column
from worker.inputs.records.decoding import parse_json
from worker.inputs.records.fields import Fields
from worker.inputs.records.formats import POSTS, TEXT


def json_content(source: str, options: ReadOptions) -> Content:
    """Return the value as a record, unless its text has to be found by name, as in a table.

    A value with no text is returned as a record too, so that `send` makes it a dead letter.
    """
    preset, text_column = options.input_format.preset, options.text_column
    if text_column is None and preset not in (POSTS, TEXT):
        return source.encode()
    may_be_record = text_column is None and preset == POSTS
    try:
        value = parse_json(source)
        if may_be_record and isinstance(value, dict) and "text" in value:
            return source.encode()
        return _fields(value, text_column)
    except FileError as error:
        return BadPostError(Reason.NO_TEXT, str(error))
    except BadPostError as error:
        return source.encode() if may_be_record else error


def _fields(value: Any, text_column: str | int | None) -> Fields:
    if isinstance(value, str):
        return {"text": value}
    if not isinstance(value, dict):
        raise BadPostError(Reason.NO_TEXT, "the row is not a JSON object")
    match value:
        case {"data": dict(data), "annotations": list(annotations)}:  # a task of Label Studio
            value = {"id": value.get("id"), **data, "annotations": annotations}
    names = list(value)
    if text_column is None:
        text = find_column(names, TEXT_NAMES)
    else:
        text = named_column(names, text_column)
    if text is not None and not isinstance(value[text], list):
        return PostColumns(names, text).fields(value)
    for name, inner in value.items():
        match inner:
            case [{"text": _}, *_]:
                raise FileError(f"the posts are in a list under {name!r}; give that list alone")
    raise BadPostError(Reason.NO_TEXT, f"the row has no text under {text_column or 'text'!r}")
