"""The system's Chromium, headless, and a demo for it to look at."""

import shutil
import sys
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

from tests.support import eventually, unavailable
from worker.local.processes import Child


@contextmanager
def chromium():
    if not (path := shutil.which("chromium") or shutil.which("chromium-browser")):
        unavailable("chromium is not on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])


@contextmanager
def watched_demo(folder):
    """`postsieve demo --watch` on a free port: its process and its page's URL."""
    command = ["env", "POSTSIEVE_WEB_PORT=0", sys.executable, "-m", "worker", "demo", "--watch"]
    with Child(command, folder / "demo.log") as demo:
        eventually(lambda: "until Ctrl-C" in demo.output() or not demo.running)
        assert demo.running, demo.output()
        yield demo, demo.output().partition("The live page is at ")[2].split()[0]
