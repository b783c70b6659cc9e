import numpy as np
import pytest

from benchmarks.pages import read_rows, write_table
from benchmarks.perspective import equivalent
from benchmarks.speed.cost import Cost
from benchmarks.speed.sheet import Sheet
from benchmarks.speed.stream import sizing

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


def test_a_speed_section_replaces_its_own_ratios_and_keeps_the_others(page):
    page.write_text("<!-- ratios -->\n")
    for section, ours in ("stream", "stale"), ("command", "kept"), ("stream", "fresh"):
        sheet = Sheet(section)
        sheet.ratio(ours, "a peer", "mixed", 2)
        sheet.write(page)
    assert [row[0] for row in read_rows(page, "ratios")] == ["fresh", "kept"]


def test_a_perspective_threshold_becomes_one_that_flags_as_many():
    theirs = np.arange(100) / 100
    assert equivalent(0.7, theirs, theirs / 2) == "0.350 (100%)"
    assert equivalent(0.7, theirs, np.roll(theirs, -15)) == "0.700 (50%)"
    assert equivalent(0.9, theirs, theirs) == "too few"


def test_sizing_gives_each_worker_half_of_one_core():
    sheet = Sheet("stream")
    waiting, on_two_cores = Cost(8000, cpu=0.5, wall=1), Cost(8000, cpu=2, wall=1)
    sizing(sheet, {"model": {"waiting": waiting, "on two cores": on_two_cores}})
    assert [row[2:] for row in sheet.tables["sizing"][1:]] == [
        ["1 / 2", "3 / 6", "25 / 50"],
        ["1 / 2", "5 / 10", "50 / 100"],
    ]
