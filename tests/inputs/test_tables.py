import datetime

import pytest

from tests.inputs.workbooks import workbook
from worker.errors import FileError, Reason

CLEAN = 'id,text,lang,topic\n1234567890123456789,"Hello, you",en,a\n2,Schöne Grüße,de,b\n'
BAD = Reason.MALFORMED_ROW


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace("; ", ", "),
        CLEAN.replace(",", "\t").replace("\t ", ", ").replace('"', ""),
        CLEAN.replace(",", "\t").replace("\t ", ", "),
        CLEAN.replace("id,text,lang,topic", "Tweet ID,TEXT ,Language,Topic"),
        CLEAN.replace("\n", "\n\n,,,\n"),
        CLEAN.replace("\n", ",\n"),
        "Comments\n\n" + CLEAN,
        "sep=,\nDate,2024-05-01\n" + CLEAN,
    ],
)
def test_how_a_table_was_saved_does_not_change_its_posts(read, content):
    posts = [row.outcome for row in read("posts.csv", content)]
    assert [(post.id, post.text, post.lang, post.meta) for post in posts] == [
        ("1234567890123456789", "Hello, you", "en", {"topic": "a"}),
        ("2", "Schöne Grüße", "de", {"topic": "b"}),
    ]


def test_a_line_break_in_a_cell_does_not_shift_later_line_numbers(read):
    rows = read("a.csv", 'id,text\n1,"one,\ntwo, three"\n\n2,four\n')
    assert [(row.line, row.outcome.text) for row in rows] == [(2, "one,\ntwo, three"), (5, "four")]
    assert rows[0].outcome.id == "1"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('id,text\n1,"open\n2,two\n3,three\n', [BAD, "two", "three"]),
        ('id,text\n1,"open\n2,two\n3,"three, too"\n', [BAD, "two", "three, too"]),
        ("id,text\n1,one, two\n2\n3,three\n", [BAD, BAD, "three"]),
        ('id\ttext\n1\ta "b"\n2\t"open\n3\tshut"\n', ['a "b"', '"open', 'shut"']),
        ('id\ttext\n1\t"a ""b"""\n2\t"open\n3\t"c\nd"\n', ['a "b"', '"open', "c\nd"]),
        ('id\ttext\n1\t"Hi" she said\n2\t"all of it"\n', ['"Hi" she said', '"all of it"']),
        ('id\ttext\n1\t"a ""b"""\n2\t"c\nd"\n', ['a "b"', "c\nd"]),
        ('"id"\t"text"\n"1"\t"one"\n', ["one"]),
        ('id\ttext\n1\t"all of it"\n2\t"open\n3\tshut"\n', ['"all of it"', '"open', 'shut"']),
        ('id,text\n1,"' + "a\n3,b" * 40_000 + '"\n2,two\n', [Reason.TOO_LONG, "two"]),
        ("id,text\n" + "a," * 20_000 + "\n2,two\n", [Reason.TOO_LONG, "two"]),
        (f"id,text\n1,{'a' * 200_000}\n2,two\n", [Reason.TOO_LONG, "two"]),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_a_broken_row_does_not_swallow_the_next(texts, content, expected):
    assert texts("a.csv", content) == expected


def test_quotes_that_never_close_are_not_read_over_and_over(read):
    with pytest.raises(FileError, match="line 3: a double quote"):
        read("a.csv", "id,text\n" + 'a","b\n' * 50_000)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        ("id,words\n1,hello there\n", "no text column: the columns are 'id', 'words'"),
        ("tweet,comment\nhello,there\n", "could be in 'tweet' or 'comment'"),
        ("text,Text\nhello,there\n", "could be in"),
        ("good morning,ada\ngood night,bob\n", "no header was recognised"),
        ("1,comment,good morning\n2,post,good night\n", "no header was recognised"),
    ],
)
def test_the_text_column_is_not_guessed(read, content, cause):
    with pytest.raises(FileError, match=rf"a\.csv: .*{cause}.*--text-column"):
        read("a.csv", content)


def test_a_chosen_column_wins_and_a_numbered_one_loses_no_first_row(texts):
    assert texts("a.csv", "text,My Words\na,b\n", text_column="my words") == ["b"]
    assert texts("a.csv", "7,post\n8,two\n", text_column="2") == ["post", "two"]
    with pytest.raises(FileError, match="--text-column 3 matches no column"):
        texts("a.csv", "7,one\n", text_column=3)


def test_a_post_that_equals_a_column_name_is_not_dropped(texts):
    assert texts("a.csv", "text\nhello\ntext\ncomment\n") == ["hello", "text", "comment"]


def test_a_lone_column_is_not_split_at_commas(texts):
    assert texts("a.csv", 'text\nyes, please\n"no, thanks"\n') == ["yes, please", "no, thanks"]


def test_a_post_is_not_taken_for_the_header_above_it(texts):
    content = "text;mood\n@USER, comment, please;good\ntwo;bad\nwell, message, me;good\n"
    assert texts("a.csv", content) == ["@USER, comment, please", "two", "well, message, me"]


def test_a_row_of_column_names_does_not_displace_a_header_as_wide(texts):
    assert texts("a.csv", "body,kind,role\nhello,comment,user\nbye,post,mod\n") == ["hello", "bye"]


def test_an_id_is_kept_as_it_is_written(read):
    ids = ["2.0", "2.00", "2", "007", " 7", "5e+1"]
    rows = read("a.csv", "id,text\n" + "".join(f"{each},hello\n" for each in ids))
    assert [row.outcome.id for row in rows] == ids


def test_a_workbook_keeps_its_numbers_dates_and_row_numbers(read):
    posts = [["Export"], [], ["ID", "Text", "Date"], [7, 42, datetime.date(2024, 5, 1)]]
    [row] = read("a.xlsx", workbook(notes=[["Made in May"]], posts=posts))
    post = row.outcome
    assert (row.line, post.id, post.text, post.created_at) == (4, "7", "42", "2024-05-01")


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.csv", "id,text\n1.23457E+18,hello\n"),
        ("a.xlsx", workbook(posts=[["id", "text"], [1234567890123456789, "hello"]])),
    ],
    ids=["csv", "xlsx"],
)
def test_an_id_that_a_spreadsheet_rounded_is_not_passed_off_as_exact(read, name, content):
    [row] = read(name, content)
    assert row.outcome.id is None
    assert row.outcome.meta["original_id"].endswith("E+18")


def test_a_second_sheet_of_posts_is_not_ignored(read):
    with pytest.raises(FileError, match="'may' and 'june' each hold posts"):
        read("a.xlsx", workbook(may=[["text"], ["one"]], june=[["text"], ["two"]]))


def test_a_damaged_workbook_gives_no_traceback(read):
    with pytest.raises(FileError, match="not a readable workbook"):
        read("a.xlsx", workbook(posts=[["text"]])[:200])


def test_a_worksheets_rows_need_not_be_as_wide_as_its_header(read):
    rows = read("a.xlsx", workbook(posts=[["text", "topic"], ["a_x000D_\nb"], ["c", "d", "note"]]))
    assert [(row.outcome.text, row.outcome.meta) for row in rows] == [
        ("a\r\nb", {"topic": ""}),
        ("c", {"topic": "d", "column_3": "note"}),
    ]
