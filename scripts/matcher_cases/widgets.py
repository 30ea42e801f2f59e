"""The things on a made screen, and drawing them with a browser or with Pillow."""

import base64
import functools
import html
import io
import shutil
import subprocess
from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from playwright.sync_api import sync_playwright


@dataclass(frozen=True)
class Widget:
    x: float
    y: float
    width: float
    height: float
    identity: object = None
    """Equal for widgets that a user would call the same thing."""
    text: str = ""
    family: str = "Liberation Sans"
    size: int = 13
    bold: bool = False
    ink: tuple = (0, 0, 0)
    face: tuple | None = None
    border: tuple | None = None
    radius: int = 0
    centered: bool = True
    quarter_turns: int = 0
    opacity: float = 1.0
    art: Image.Image | None = None

    @property
    def box(self):
        return np.array([self.x, self.y, self.x + self.width, self.y + self.height])


@functools.cache
def font_file(family, bold=False):
    command = ["fc-match", "--format=%{family}|%{file}", family + (":bold" if bold else "")]
    found, path = subprocess.run(command, capture_output=True, text=True).stdout.split("|")
    if family not in found:
        raise SystemExit(f"The font {family} is missing. docs/matcher.md lists the packages.")
    return path


@functools.cache
def load_font(family, size, bold=False, layout=ImageFont.Layout.BASIC):
    return ImageFont.truetype(font_file(family, bold), size, layout_engine=layout)


def draw_with_pillow(widgets, room, ground, zoom, oversampling=1, layout=ImageFont.Layout.BASIC):
    """Without oversampling, glyphs are hinted and stand on whole pixels."""
    factor = zoom * oversampling
    size = [round(side * zoom) * oversampling for side in room]
    page = Image.new("RGBA", size, ground)
    for widget in widgets:
        x0, y0, x1, y1 = np.rint(widget.box * factor).astype(int).tolist()
        layer = Image.new("RGBA", (x1 - x0, y1 - y0), (*widget.ink, 0))
        pen = ImageDraw.Draw(layer)
        if widget.face:
            bounds, line = (0, 0, layer.width - 1, layer.height - 1), max(int(factor), 1)
            pen.rounded_rectangle(bounds, widget.radius * factor, widget.face, widget.border, line)
        if widget.art:
            layer = widget.art.resize(layer.size)
        font = load_font(widget.family, widget.size * factor, widget.bold, layout)
        x, anchor = (layer.width / 2, "mm") if widget.centered else (4 * factor, "lm")
        pen.text((x, layer.height / 2), widget.text, widget.ink, font, anchor)
        layer = layer.rotate(90 * widget.quarter_turns)
        layer.putalpha(layer.getchannel("A").point(np.rint(np.arange(256) * widget.opacity)))
        page.alpha_composite(layer, (x0, y0))
    return np.array(page.reduce(oversampling))


@functools.cache
def browser(hinting):
    flags = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]
    flags += [f"--font-render-hinting={hinting}", "--disable-partial-raster"]
    return playwright().chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@functools.cache
def playwright():
    return sync_playwright().start()


@functools.cache
def browser_tab(zoom, hinting):
    return browser(hinting).new_page(device_scale_factor=zoom, offline=True)


def draw_with_browser(widgets, room, ground, zoom, hinting):
    tab = browser_tab(zoom, hinting)
    tab.set_viewport_size({"width": room[0], "height": room[1]})
    tab.set_content(f'<body style="background:rgb{ground}">{"".join(map(element, widgets))}')
    return np.array(Image.open(io.BytesIO(tab.screenshot())))


def element(widget):
    style = (
        f"position:absolute;left:{widget.x}px;top:{widget.y}px;box-sizing:border-box;"
        f"width:{widget.width}px;height:{widget.height}px;display:flex;align-items:center;"
        f"font:{'bold' * widget.bold} {widget.size}px '{widget.family}';white-space:pre;"
        f"color:rgb{widget.ink};opacity:{widget.opacity};border-radius:{widget.radius}px;"
    )
    style += "justify-content:center;" if widget.centered else "padding-left:4px;"
    if widget.quarter_turns:
        style += f"rotate:{-90 * widget.quarter_turns}deg;"
    if widget.face:
        style += f"background:rgb{widget.face};"
    if widget.border:
        style += f"border:1px solid rgb{widget.border};"
    if widget.art:
        buffer = io.BytesIO()
        widget.art.save(buffer, "PNG")
        source = base64.b64encode(buffer.getvalue()).decode()
        style += f"background:url(data:image/png;base64,{source}) 0 0/100% 100%;"
    return f'<div style="{style}">{html.escape(widget.text)}</div>'


def draw_pointer(image, x, y, size, *, dark):
    tip = np.array([(0, 0), (0, 17), (4, 13), (7, 19.5), (9.5, 18.5), (7, 12), (12, 12)])
    layer = Image.new("RGBA", (64, 88))
    fill, edge = ("black", "white") if dark else ("white", "black")
    points = (4 * tip + 2).ravel().tolist()
    ImageDraw.Draw(layer).polygon(points, fill, edge, 4)
    layer = layer.resize((round(16 * size), round(22 * size)))
    image.paste(layer, (round(x), round(y)), layer)


def draw_badge(image, x, y, size, colour, text, radius=32):
    """A pill with a number in it, centred on (x, y)."""
    layer = Image.new("RGBA", (40 + 24 * len(text), 64))
    pen = ImageDraw.Draw(layer)
    pen.rounded_rectangle((0, 0, layer.width - 1, 63), radius, colour)
    pen.text((layer.width / 2, 32), text, "white", load_font("Roboto", 46), "mm")
    layer = layer.resize((round(layer.width * size / 64), round(size)))
    image.paste(layer, (round(x - layer.width / 2), round(y - size / 2)), layer)
