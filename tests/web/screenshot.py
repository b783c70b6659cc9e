"""Take docs/live-page.png, of the demo's own posts: `make screenshot`."""

import io
import tempfile
from pathlib import Path

from PIL import Image

from tests.support import ROOT
from tests.web.browser import chromium, watched_demo

if __name__ == "__main__":
    with (
        tempfile.TemporaryDirectory() as scratch,
        watched_demo(Path(scratch)) as (_, url),
        chromium() as browser,
    ):
        page = browser.new_page(viewport={"width": 1200, "height": 800}, color_scheme="dark")
        page.goto(url)
        page.wait_for_timeout(52_000)  # The charts fill.
        page.get_by_label("Try a post").fill("Thanks for nothing, you stupid idiot.")
        page.get_by_role("button", name="Score").click()
        page.locator("#result .tag").wait_for()
        picture = Image.open(io.BytesIO(page.screenshot())).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(
        ROOT / "docs/live-page.png", optimize=True
    )
