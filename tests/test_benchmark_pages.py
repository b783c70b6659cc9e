import pytest

from benchmarks.pages import read_rows, write_table

PAGE = "Before.\n\n<!-- one -->\n| old |\n| --- |\n| 1 |\n\nBetween.\n\n<!-- two -->\n\nAfter.\n"


@pytest.fixture
def page(tmp_path):
    (tmp_path / "page.md").write_text(PAGE)
    return tmp_path / "page.md"


def test_a_table_replaces_only_the_one_under_its_marker(page):
    write_table(page, "one", ["new"], [r"\1"])
    assert page.read_text() == PAGE.replace("old", "new").replace("| 1 |", r"| \1 |")


def test_a_first_table_is_read_back_with_its_empty_cells(page):
    assert read_rows(page, "two") == []
    write_table(page, "two", ["a", "b"], ["", "2 µs"], ["3", ""])
    assert read_rows(page, "two") == [["", "2 µs"], ["3", ""]]


def test_a_table_with_no_marker_is_printed_and_changes_nothing(page, capsys):
    with pytest.raises(SystemExit, match="<!-- three -->"):
        write_table(page, "three", ["a"], ["measured"])
    assert "| measured |" in capsys.readouterr().out
    assert page.read_text() == PAGE
