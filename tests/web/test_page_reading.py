"""Reading the live page while it changes: copying a flag, and finding a chart's earlier value."""

import re

import pytest
import requests
from playwright.sync_api import expect

from tests.web.browser import flag

QUICK_REFRESH = "const later = setTimeout; setTimeout = (work, ms) => later(work, ms / 20);"


@pytest.fixture
def url(serve, strict, page):
    page.add_init_script(QUICK_REFRESH)
    return serve(strict)


def with_live(page, url, **changes):
    """Open the page on the server's real answer to /live, with some fields changed."""
    live = requests.get(f"{url}/live").json() | changes
    page.route("**/live", lambda route: route.fulfill(json=live))
    page.goto(url)


def history(flagged):
    return [{"time": n, "flagged": flagged, "passed": n * n, "lag": 100 + n} for n in range(61)]


def test_the_flags_hold_still_while_they_are_read(page, url):
    flag(url, *(f"turnip {n}" for n in range(25)))
    page.goto(url)
    flags, newest = page.locator("#flags"), page.locator("#flags .post").first
    newer = page.get_by_role("button", name="Show newer")
    expect(newest).to_have_text("turnip 24")
    ways = {
        "hover": (newest.hover, lambda: page.mouse.move(0, 0)),
        "focus": (flags.focus, flags.blur),
        "selection": (
            lambda: newest.evaluate("post => getSelection().selectAllChildren(post)"),
            lambda: page.evaluate("getSelection().empty()"),
        ),
        "scroll": (lambda: flags.evaluate("list => list.scrollTo(0, 90)"), newer.click),
        "pause": (page.locator("#pause").click, page.locator("#pause").click),
    }
    for name, (begin, end) in ways.items():
        before = newest.text_content()
        begin()
        flag(url, f"turnip during a {name}")
        expect(newer).to_be_visible()
        assert newest.text_content() == before
        end()
        expect(newest).to_have_text(f"turnip during a {name}")
        expect(newer).to_be_hidden()


def test_ctrl_c_copies_the_flag_that_was_selected(page, url):
    flag(url, "the turnip to copy")
    page.goto(url)
    page.locator("#flags .post").click(click_count=3)
    page.mouse.move(0, 0)
    flag(url, *["another turnip"] * 30)
    expect(page.locator("#newer")).to_be_visible()
    page.keyboard.press("Control+C")
    page.get_by_label("Try a post").press("Control+V")
    assert page.get_by_label("Try a post").input_value().strip() == "the turnip to copy"


def test_nothing_flagged_is_said_only_when_it_is_so(page, url):
    page.route("**/live", lambda route: route.abort())
    page.goto(url)
    expect(page.get_by_role("status")).to_have_text("No answer")
    expect(page.locator("#no-flags")).to_be_hidden()
    for flagged, said in (0, "Nothing has been flagged"), (3, "counted, but not kept"):
        with_live(page, url, history=history(flagged))
        expect(page.get_by_text(said)).to_be_visible()
    expect(page.get_by_text("Nothing has been flagged")).to_have_count(0)


def test_a_refused_change_is_shown(page, url):
    with_live(page, url, reload_problem="policy.toml: <b> is not a key")
    expect(page.get_by_text("not applied: policy.toml: <b> is not a key")).to_be_visible()


def test_a_chart_is_read_by_keyboard_finger_and_mouse(page, url):
    with_live(page, url, topic="posts.raw", history=history(0))
    chart = page.get_by_role("slider", name="Lag", exact=True)
    reading = page.locator("#lag .reading")
    expect(reading).to_have_text("160records behind")
    for key, age in ("ArrowLeft", 1), ("PageDown", 11), ("ArrowRight", 10), ("Home", 59):
        chart.press(key)
        expect(reading).to_have_text(f"{160 - age}records behind, {age} s ago")
    expect(chart).to_have_attribute("aria-valuetext", "101 records behind, 59 s ago")
    chart.blur()
    expect(reading).to_have_text("160records behind")
    for point in chart.tap, chart.hover:
        point()
        expect(reading).to_have_text(re.compile(r"^13\drecords behind, 2\d s ago"))
        page.get_by_label("Try a post").click()
        expect(reading).to_have_text("160records behind")
