import io
import json
import os
import sys
import tracemalloc

import pytest

from worker.errors import FileError, Reason
from worker.inputs import InputFormat, ReadOptions, Skip, read_rows
from worker.inputs.files import opening

POSTS = [{"id": 2**64 - 1, "text": "cut \ud83d"}, {"text": "a } and a ]"}]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl", "a"])
@pytest.mark.parametrize(
    ("content", "lines"),
    [
        ("\n".join(map(json.dumps, POSTS)), [1, 2]),
        (json.dumps(POSTS), [1, 1]),
        (json.dumps(POSTS, indent=1), [2, 6]),
        ("\n".join(json.dumps(post, indent=1) for post in POSTS), [1, 5]),
    ],
    ids=["lines", "array", "indented array", "indented objects"],
)
def test_json_layout_and_extension_do_not_change_the_posts(read, name, content, lines):
    rows = read(name, content)
    assert [row.line for row in rows] == lines
    assert [(row.outcome.id, row.outcome.text) for row in rows] == [
        ("18446744073709551615", "cut \ufffd"),
        (None, "a } and a ]"),
    ]


@pytest.mark.parametrize("name", ["a.json", "a.jsonl"])
def test_a_value_longer_than_one_read_is_not_cut(texts, name):
    post = json.dumps({"text": "ü" * 90_000})
    content = f"[{post},{post}]" if name == "a.json" else f"{post}\n{post}"
    assert texts(name, content) == ["ü" * 90_000] * 2


def test_a_bad_line_does_not_stop_the_rest_and_can_be_sent(read):
    rows = read("a.jsonl", '{"text": \n\n{"id": 1}\n{"text": "fine"}\n')
    assert [row.outcome.reason for row in rows[:2]] == [Reason.INVALID_JSON, Reason.NO_TEXT]
    assert (rows[1].record, rows[2].line, rows[2].outcome.text) == (b'{"id": 1}', 4, "fine")


def test_json_rows_are_not_refused_for_naming_their_text_otherwise(texts):
    assert texts("a.json", '["one", {"Tweet": "two"}]') == ["one", "two"]
    assert texts("a.jsonl", '{"text": "a", "words": "b"}', text_column="words") == ["b"]


def test_posts_inside_a_wrapper_are_pointed_out(read):
    [row] = read("a.json", '{"posts": [{"text": "one"}]}')
    assert "list under 'posts'" in str(row.outcome)


def test_the_input_format_is_not_ignored_in_files(read):
    content = '{"body": "[deleted]"}\n{"title": "Soup"}\n'
    rows = read("a", content, input_format=InputFormat.parse("reddit"))
    assert (rows[0].outcome, rows[1].outcome.text) == (Skip.DELETION, "Soup")
    assert rows[1].record == b'{"title": "Soup"}'


@pytest.mark.parametrize(
    "lines",
    [
        ["Thanks, message, received", "Well, well, well"],
        ["one\tno", "no tab here", "two\tthree"],
        ["[deleted]", '"quoted', "text"],
        ["{sighs} fine", "line\u2028separator"],
    ],
)
def test_plain_text_is_not_taken_for_a_table_or_json(texts, lines):
    assert texts("a.txt", "\n".join(lines)) == lines


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.txt", "Export\nid,text\n1,hello\n", "line 2 looks like a table's header"),
        ("a.txt", 'oops\n{"text": "hello"}\n', "line 2 looks like JSON"),
        ("a.txt", "1\tone\n2\ttwo\n3\tthree\n", "as many tabs"),
        ("a.txt", "one;NOT\ntwo;HOF\nthree;NOT\n", "end with labels"),
        ("a.csv", "text\nGrüße\n".encode("cp1252"), "not UTF-8.*--encoding"),
        ("a.txt", "hello\n".encode("utf-16-le"), "not UTF-8.*--encoding"),
        ("a.json", '[{"text": "one"},\n', "never closed"),
        ("a.json", '[{"text": "one"},\n{"text" "two"}]', "line 2: not valid JSON"),
    ],
)
def test_a_doubtful_file_is_not_misread_in_silence(read, name, content, cause):
    with pytest.raises(FileError, match=f"{name}: .*{cause}"):
        read(name, content)


@pytest.mark.parametrize("encoding", ["cp1252", "utf-16", "utf-16-le", "utf8"])
@pytest.mark.parametrize("content", ["id\ttext\r\n1\tGrüße €\r\n", '[{"text": "Grüße €"}]'])
def test_a_file_is_read_in_the_encoding_that_is_given(texts, encoding, content):
    mark = "\ufeff" if encoding in ("utf-16-le", "utf8") else ""
    assert texts("a.txt", (mark + content).encode(encoding), encoding=encoding) == ["Grüße €"]


@pytest.mark.parametrize(
    ("encoding", "cause"),
    [("utf-16", "not utf-16 text"), ("rot13", "not a text encoding"), ("ansi?", "not a text")],
)
def test_a_wrong_encoding_is_named(read, encoding, cause):
    with pytest.raises(FileError, match=cause):
        read("a.txt", "hello!", encoding=encoding)


def test_an_explicit_format_is_not_second_guessed(texts):
    assert texts("a.csv", "id,text\n1,a\n", file_format="text") == ["id,text", "1,a"]


def test_a_missing_file_gives_no_traceback(tmp_path):
    with pytest.raises(FileError, match=r"gone\.csv: No such file"):
        list(read_rows(tmp_path / "gone.csv"))


@pytest.mark.parametrize(
    ("spec", "name", "content"),
    [
        ("posts", "a.csv", "tweet_id,tweet,lang,meta\n1,Grüße,German,x\n"),
        ("posts", "a.jsonl", '{"body": "cut \\ud83d"}'),
        ("text", "a.txt", "Grüße\n"),
        ("text", "a.jsonl", '{"text": "Grüße"}'),
    ],
)
def test_a_worker_does_not_read_another_post_from_the_record(read, spec, name, content):
    input_format = InputFormat.parse(spec)
    [row] = read(name, content, input_format=input_format)
    assert input_format.read(row.record) == row.outcome


@pytest.mark.parametrize("spec", ["jetstream", "text"])
def test_a_row_that_the_format_cannot_carry_is_not_sent(read, spec):
    [row] = read("a.csv", "id,text\n1,hello\n", input_format=InputFormat.parse(spec))
    assert row.outcome.text == "hello"
    with pytest.raises(FileError, match=r"a\.csv: line 2: .*POSTSIEVE_INPUT"):
        _ = row.record


@pytest.mark.parametrize(
    "sent", ["hello\n", '{"text": "hello"}\n', "id,text\n1,hello\n", '[\n{"text": "hello"},\n']
)
def test_a_pipe_is_not_read_past_the_row_that_is_ready(monkeypatch, sent):
    reading, writing = os.pipe()
    os.set_blocking(reading, False)
    with os.fdopen(reading) as pipe, os.fdopen(writing, "wb", buffering=0) as feed:
        monkeypatch.setattr(sys, "stdin", pipe)
        feed.write(sent.encode())
        rows = read_rows(None)
        assert next(rows).outcome.text == "hello"
        # Had the reader asked for more, it would have found nothing and seen the end of the file.
        feed.write(sent.splitlines(keepends=True)[-1].encode())
        assert next(rows).outcome.text == "hello"


@pytest.mark.parametrize(
    ("name", "start", "row", "end"),
    [
        ("a.csv", "id,text\n", "1,{}\n", ""),
        ("a.txt", "", "{}\n", ""),
        ("a.jsonl", "", '{{"text": "{}"}}\n', ""),
        ("a.json", "[", '{{"text": "{}"}},', "]"),
    ],
)
def test_memory_does_not_grow_with_the_file(write, name, start, row, end):
    path = write(name, start + row.format("word " * 1000) * 1000 + end)
    tracemalloc.start()
    count = sum(1 for _ in read_rows(path))
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert count == 1000
    assert peak < path.stat().st_size / 4


@pytest.mark.parametrize("is_terminal", [True, False])
def test_progress_is_shown_on_a_terminal_and_nowhere_else(monkeypatch, write, is_terminal):
    stderr = io.StringIO()
    stderr.isatty = lambda: is_terminal
    monkeypatch.setattr(sys, "stderr", stderr)
    monkeypatch.setattr(opening, "_PROGRESS_DELAY_SECONDS", 0)
    list(read_rows(write("a.txt", "hello\n"), ReadOptions(progress=True)))
    assert ("a.txt" in stderr.getvalue()) is is_terminal
