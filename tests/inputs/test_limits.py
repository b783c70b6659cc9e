import io
import json
import tracemalloc
import zipfile
from contextlib import contextmanager, suppress

import pytest

from tests.inputs.workbooks import workbook
from worker.errors import BadPostError, FileError, Reason
from worker.inputs import InputFormat, read_rows
from worker.inputs.records.limits import MAX_JSON_VALUES, MAX_RECORD_BYTES
from worker.records import MAX_TEXT_LENGTH

MB = 2**20


@contextmanager
def memory_under(limit):
    tracemalloc.start()
    try:
        yield
        assert tracemalloc.get_traced_memory()[1] < limit
    finally:
        tracemalloc.stop()


def with_list(item, count):
    return b'{"text": "hello", "list": [' + b",".join([item] * count) + b"]}"


@pytest.mark.parametrize(
    ("spec", "record"),
    [
        ("posts", lambda: with_list(b"{}", 2 * MB)),
        ("posts", lambda: with_list(b"{}", MB)),
        ("posts", lambda: b"\0\0\0\0\1" + with_list(b'"\\\\"', MAX_JSON_VALUES + 1)),
        ("text", lambda: b"a" * (MAX_RECORD_BYTES + 1)),
        ("debezium", lambda: json.dumps({"op": "c", "after": "[" + "{}," * MB + "1]"}).encode()),
    ],
)
def test_a_record_past_a_limit_is_refused_before_it_is_parsed(spec, record):
    record = record()
    with memory_under(10 * MB), pytest.raises(BadPostError, match="limit of") as caught:
        InputFormat.parse(spec).read(record)
    assert caught.value.reason is Reason.TOO_LONG


@pytest.mark.parametrize(
    "record",
    [
        lambda: with_list(b"{}", MAX_JSON_VALUES // 2 - 10),
        lambda: with_list('{"a":"%s😀"}'.encode() % (b"a" * 66), MAX_JSON_VALUES // 2 - 10),
        lambda: b'{"text": "' + b',\\"' * MB,
    ],
)
def test_the_worst_record_within_the_limits_takes_little_memory(record):
    record = record()
    assert len(record) <= MAX_RECORD_BYTES
    with memory_under(64 * MB), suppress(BadPostError):
        InputFormat.parse().read(record)


@pytest.mark.parametrize("character", '😀न,{"')
@pytest.mark.parametrize(
    ("spec", "envelope"),
    [
        ("posts", lambda text: {"text": text}),
        ("reddit", lambda text: {"body": text, "body_html": f"<p>{text}</p>"}),
        ("mastodon", lambda text: {"event": "update", "payload": json.dumps({"content": text})}),
        (
            "debezium",
            lambda text: (
                {"op": "u"} | dict.fromkeys(("before", "after"), json.dumps({"text": text}))
            ),
        ),
    ],
)
def test_the_longest_text_passes_in_any_script_and_envelope(spec, envelope, character):
    text = character * MAX_TEXT_LENGTH
    assert InputFormat.parse(spec).read(json.dumps(envelope(text)).encode()).text == text


@pytest.mark.parametrize(
    ("name", "start", "end"),
    [
        ("a.txt", "", "\nnext\n"),
        ("a.jsonl", '{"text": "', '"}\n{"text": "next"}\n'),
        ("a.csv", 'id,text\n1,"', '"\n2,next\n'),
    ],
)
def test_a_huge_line_is_one_bad_row_and_is_never_held(write, name, start, end):
    path = write(name, start + "a," * (25 * MB) + end)
    with memory_under(25 * MB):
        first, second = (row.outcome for row in read_rows(path))
    assert (first.reason, second.text) == (Reason.TOO_LONG, "next")


@pytest.mark.parametrize(
    ("name", "start", "repeated"),
    [
        ("a.json", '[{"list": [', "{},"),
        ("a.json", '["', "abc"),
        ("a.csv", 'text\n"', "a" * 999 + "\n"),
    ],
    ids=["json values", "json string", "csv"],
)
def test_a_huge_row_whose_end_is_unknown_stops_the_file(write, name, start, repeated):
    path = write(name, start + repeated * (50 * MB // len(repeated)))
    with memory_under(40 * MB), pytest.raises(FileError, match=r"line \d: .*limit of"):
        list(read_rows(path))


def test_a_stray_cell_at_the_end_of_a_worksheet_takes_no_memory(write):
    path = write("a.xlsx", workbook(stray="Z1048576", posts=[["text"], ["hello"]]))
    with memory_under(5 * MB):
        first, last = read_rows(path)
    assert (first.outcome.text, last.line) == ("hello", 1_048_576)


def test_a_workbook_that_unpacks_to_far_more_than_its_size_is_refused(read):
    file = io.BytesIO(workbook(posts=[["text"], ["hello"]]))
    with zipfile.ZipFile(file, "a", zipfile.ZIP_DEFLATED) as book:
        book.writestr("xl/more.xml", b" " * 20 * MB)
    with pytest.raises(FileError, match="100 times its size"):
        read("a.xlsx", file.getvalue())
