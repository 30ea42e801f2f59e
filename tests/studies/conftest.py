import os
import shutil

import pytest
from PIL import Image

from tests.helpers import photo

MARKUP = "<img src=x onerror=alert(1)> $x^$ &amp;" if os.name == "posix" else "&amp; $x^$"


@pytest.fixture
def cases(tmp_path):
    """A table of six cases, whose pictures are a tenth larger than their examples' frames."""
    lines = ["example,ex0,ey0,ex1,ey1,image,x0,y0,x1,y1,group"]
    for name in ("astronaut", "coffee", "chelsea"):
        Image.fromarray(photo(name, 120)).save(tmp_path / f"{name}.png")
        Image.fromarray(photo(name, 132)).save(tmp_path / f"{name} {MARKUP}.jpg")
        for box in ((40, 20, 70, 50), (60, 40, 90, 70)):
            truth = [1.1 * value for value in box]
            lines.append(
                ",".join(map(str, [f"{name}.png", *box, f"{name} {MARKUP}.jpg", *truth, name]))
            )
    (tmp_path / "cases.csv").write_text("\n".join(lines))
    return tmp_path / "cases.csv"


@pytest.fixture
def rendered():
    """Opens a report in Chromium, checks that it stands alone and is whole, and gives its text."""
    if not (browser := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium")
    from playwright.sync_api import sync_playwright

    def text_of(path):
        with sync_playwright() as playwright:
            page, events = playwright.chromium.launch(executable_path=browser).new_page(), []
            page.on("request", lambda request: events.append(request.url))
            page.on("dialog", lambda dialog: events.append(dialog.message))
            page.goto(path.as_uri())
            widths = page.evaluate("[...document.images].map(image => image.naturalWidth)")
            assert [event for event in events if not event.startswith("data:")] == [path.as_uri()]
            assert min(widths) > 0
            return page.inner_text("body")

    return text_of
