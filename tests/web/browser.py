"""The system's Chromium, headless, what a user does on the page, and a demo to look at."""

import shutil
import sys
from contextlib import contextmanager

import requests
from playwright.sync_api import expect, sync_playwright

from tests.support import eventually, unavailable
from worker.local.processes import Child

expect.set_options(timeout=60_000)


@contextmanager
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


def score(page, text):
    page.get_by_label("Try a post").fill(text)
    page.get_by_role("button", name="Score").click()


def flag(url, *posts):
    """Put posts among the latest flags, as a client of /v1/classify does."""
    answer = requests.post(f"{url}/v1/classify", json={"posts": posts}).json()
    assert all(verdict["flagged"] for verdict in answer["verdicts"])


@contextmanager
def watched_demo(folder):
    """`postsieve demo --watch` on a free port: its process and its page's URL."""
    command = ["env", "POSTSIEVE_WEB_PORT=0", sys.executable, "-m", "worker", "demo", "--watch"]
    with Child(command, folder / "demo.log") as demo:
        eventually(lambda: "until Ctrl-C" in demo.output() or not demo.running)
        assert demo.running, demo.output()
        yield demo, demo.output().partition("The live page is at ")[2].split()[0]
