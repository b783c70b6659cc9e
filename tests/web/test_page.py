import copy
import re
import signal
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import requests
from playwright.sync_api import expect

from tests.support import eventually, scrape
from tests.web.browser import flag, score, watched_demo
from worker import Classifier
from worker.local.processes import LOOPBACK, is_listening

HOSTILE = '🙂<img src=x onerror="document.title=1"><script>alert(1)</script> &amp; turnip!'


def test_a_post_stays_text_and_nothing_is_loaded_from_outside(serve, strict, page):
    url, fetched, complaints = serve(strict), [], []
    page.on("request", lambda request: fetched.append(request.url))
    page.on("console", lambda message: complaints.append(message.text))
    page.goto(url)
    score(page, HOSTILE)
    flag(url, HOSTILE)
    for where in "#result", "#flags":
        expect(page.locator(f"{where} .post")).to_have_text(HOSTILE)
        expect(page.locator(f"{where} .post :not(mark)")).to_have_count(0)
        expect(page.locator(f"{where} mark", has_text=re.compile("^turnip$"))).to_have_count(1)
    flag(url, {"id": "<b>7</b>", "text": "turnip"})
    expect(page.locator("#flags li").first).to_contain_text("id <b>7</b>")
    score(page, "x" * 100_001)
    expect(page.locator("#result")).to_contain_text("the limit is 100,000")
    assert all(each.startswith(url + "/") for each in fetched)
    assert [each for each in complaints if "status of 400" not in each] == []


def test_a_long_post_is_cut_around_its_evidence_and_overlaps_repeat_nothing(serve, strict, page):
    spans = [(0, 3, 0.1), (3004, 3010, 0.3), (3000, 3006, 0.6), (3001, 3002, 0.1)]
    evidence = [dict(zip(("start", "end", "weight"), span, strict=True)) for span in spans]
    marking = copy.copy(strict)
    marking.classify_each = lambda posts: [
        verdict.model_copy(update={"evidence": evidence}) for verdict in strict.classify(posts)
    ]
    url, text = serve(marking), "🙂a " * 1000 + "turnip top" + " b" * 1000
    flag(url, text)
    page.goto(url)
    expect(page.locator("#flags .post")).to_have_text(f"…{text[2900:3300]}…")
    assert page.locator("#flags mark").all_text_contents() == ["turnip", " top"]


def test_harms_are_shown_and_counted(serve, harms_model, page):
    url = serve(Classifier.load(harms_model))
    before = scrape(url)
    page.goto(url)
    score(page, "you darn old vermin")
    flag(url, "you darn old vermin")
    expect(page.locator("#result dt")).to_have_text(["Score", "Gush", "Profanity", "Threat"])
    shown = page.locator("#flags .harm")
    expect(shown).to_have_count(2)
    assert {each.split()[0] for each in shown.all_text_contents()} == {"Profanity", "Threat"}
    after, harms = scrape(url), {"gush": 0, "profanity": 1, "threat": 1}
    for harm, count in harms.items():
        series = "postsieve_harms_total", harm, "http"
        assert after[series] - before[series] == count


def test_withheld_text_is_neither_shown_nor_sent(serve, page, tmp_path):
    (tmp_path / "quiet.toml").write_text('terms.deny = ["turnip"]\nverdicts.text = false')
    url = serve(Classifier.load(policy=tmp_path / "quiet.toml"))
    page.goto(url)
    score(page, "you turnip")
    flag(url, "you turnip")
    expect(page.get_by_text("The policy withholds the text.")).to_have_count(2)
    assert "turnip" not in requests.get(f"{url}/live").text


def test_the_page_asks_for_the_token(serve, strict, page):
    page.goto(serve(strict, token="my-key"))
    expect(page.get_by_role("status")).to_have_text("Locked")
    expect(page.get_by_role("alert")).to_have_count(0)
    for token, status, alerts in ("wrong", "Wrong token", 1), ("my-key", "Live", 0):
        page.get_by_label("POSTSIEVE_TOKEN").fill(token)
        page.get_by_role("button", name="Open").click()
        expect(page.get_by_role("status")).to_have_text(status)
        expect(page.locator("#login").get_by_role("alert")).to_have_count(alerts)
    score(page, "turnip")
    expect(page.locator("#result .tag")).to_have_text("Flagged")
    assert "my-key" not in page.url


def test_another_sites_page_can_neither_read_nor_score(serve, strict, page, tmp_path):
    url = serve(strict)
    with ThreadingHTTPServer(
        (LOOPBACK, 0), partial(SimpleHTTPRequestHandler, directory=tmp_path)
    ) as site:
        threading.Thread(target=site.serve_forever, daemon=True).start()
        page.goto(f"http://{LOOPBACK}:{site.server_port}/")
        site.shutdown()
    attempt = "([url, options]) => fetch(url, options).then(r => r.text(), () => 'blocked')"
    blind = {"method": "POST", "mode": "no-cors", "body": '{"posts": ["turnip"]}'}
    refused = "postsieve_http_requests_total", "/v1/classify", "403"
    before = scrape(url).get(refused, 0)
    assert page.evaluate(attempt, [f"{url}/live", {}]) == "blocked"
    page.evaluate(attempt, [f"{url}/v1/classify", blind])
    assert scrape(url)[refused] == before + 1
    assert requests.get(f"{url}/live").json()["flags"] == []


def test_a_trial_is_private_and_is_not_counted(serve, strict, page):
    url = serve(strict)
    before = scrape(url)
    page.goto(url)
    score(page, "my own turnip")
    expect(page.locator("#result .tag")).to_have_text("Flagged")
    assert "turnip" not in requests.get(f"{url}/live").text
    after = scrape(url)
    counts = [each for each in after if re.match("postsieve_(posts|harms|score)", each[0])]
    assert counts
    assert [after[each] for each in counts] == [before[each] for each in counts]


def test_a_trial_that_waits_shows_no_old_verdict_and_ends_in_plain_words(serve, gated, page):
    # The page's limit on a request passes when the test says so.
    page.add_init_script("""
        const limits = [];
        AbortSignal.timeout = () => limits[limits.push(new AbortController()) - 1].signal;
        window.expire = () => limits.map((it) => it.abort(new DOMException("", "TimeoutError")));
    """)
    gated.gate.set()
    page.goto(serve(gated))
    score(page, "Good morning.")
    expect(page.locator("#result .tag")).to_have_text("Not flagged")
    gated.gate.clear()
    unanswered = []
    page.route("**/live", lambda route: unanswered.append(route))
    score(page, "Good night.")
    expect(page.locator("#result")).to_have_text("Scoring…")
    eventually(lambda: page.title() and unanswered)  # A call to the page runs its handlers.
    page.evaluate("expire()")
    expect(page.locator("#result")).to_have_text("The server did not answer in 20 s.")
    expect(page.get_by_role("status")).to_have_text("No answer")
    page.route("**/try", lambda route: route.fulfill(status=502, body="<h1>Bad Gateway</h1>"))
    score(page, "Good night.")
    expect(page.locator("#result")).to_have_text("The server's answer cannot be read (HTTP 502).")


def test_a_long_post_keeps_its_lines_and_shows_its_mark(serve, strict, page):
    url, text = serve(strict), "The bus leaves.\n" * 300 + "\n" * 40 + "turnip\nand so on"
    flag(url, text)
    page.goto(url)
    score(page, text)
    for where in "#result", "#flags":
        expect(page.locator(f"{where} mark", has_text="turnip")).to_be_in_viewport(ratio=1)
        assert page.locator(f"{where} .post").inner_text().endswith("\nturnip\nand so on")


def test_the_watched_demo_keeps_the_page_moving_until_ctrl_c(page, tmp_path):
    with watched_demo(tmp_path) as (demo, url):
        page.goto(url)
        expect(page.get_by_role("status")).to_have_text("Live")
        expect(page.locator("#totals dd").first).to_have_text(re.compile(r"[3-9]\d|\d{3}"))
        expect(page.locator("#throughput b")).to_have_text(re.compile("^[1-9]"))
        expect(page.locator("#flags li").first).to_be_visible()
        expect(page.locator(".chart:has(.curve)")).to_have_count(3)
        light = page.screenshot(clip={"x": 0, "y": 0, "width": 4, "height": 4})
        page.emulate_media(color_scheme="dark")
        assert page.screenshot(clip={"x": 0, "y": 0, "width": 4, "height": 4}) != light
        demo.process.send_signal(signal.SIGINT)
        assert demo.process.wait(60) == 0
        eventually(lambda: not is_listening(int(url.rpartition(":")[2])))
        expect(page.get_by_role("status")).to_have_text("No answer")
