"""A window in which the user drags boxes on an image."""

import numpy as np
from matplotlib import pyplot
from matplotlib.axes import Axes
from matplotlib.backend_bases import Event, MouseButton, MouseEvent
from matplotlib.patches import Rectangle
from matplotlib.text import Annotation
from matplotlib.widgets import RectangleSelector

from .drawing import colour_of, displayable
from .pictures import Picture

_HELP = "Drag a box around each object.  Enter: done.  Backspace: undo.  Escape: cancel."
_INCHES = 10, 7
_LEAST_DRAG = 3  # Pixels of the screen. Less is a click.


def pick_boxes(picture: Picture, title: str) -> list[list[int]]:
    """Wait until the window is closed, and return its x0, y0, x1, y1 boxes in whole pixels."""
    with pyplot.rc_context({"keymap.back": ["left"]}):  # Backspace would also undo a zoom.
        return _pick(_window(title), picture)


def _pick(axes: Axes, picture: Picture) -> list[list[int]]:
    # Pixel k runs from k to k + 1, as in every box.
    axes.imshow(displayable(picture), extent=(0, picture.width, picture.height, 0))
    picker = _Picker(axes, picture)
    pyplot.show(block=True)
    return picker.boxes


def _window(title: str) -> Axes:
    try:
        figure = pyplot.figure(f"regioncov pick: {title}", _INCHES)
        if figure.canvas.required_interactive_framework is None:
            pyplot.close(figure)
            raise ImportError
    except ImportError:
        raise OSError(
            "No window can be opened: there is no display, or Python has neither tkinter nor Qt. "
            "Run pick on a desktop, or read the corners off the image in any viewer."
        ) from None
    figure.suptitle(_HELP)
    axes = figure.add_axes((0.02, 0.02, 0.96, 0.92))
    axes.set_axis_off()
    return axes


class _Picker:
    def __init__(self, axes: Axes, picture: Picture) -> None:
        self.boxes: list[list[int]] = []
        self._axes, self._limits = axes, [picture.width, picture.height] * 2
        self._selector = RectangleSelector(
            axes,
            self._add,
            useblit=True,
            button=MouseButton.LEFT,
            minspanx=_LEAST_DRAG,
            minspany=_LEAST_DRAG,
            spancoords="pixels",
        )
        self._drawn: list[tuple[Rectangle, Annotation]] = []
        axes.figure.canvas.mpl_connect("key_press_event", self._press)

    def _add(self, *_: MouseEvent) -> None:
        left, right, top, bottom = self._selector.extents
        box = np.clip(np.rint([left, top, right, bottom]), 0, self._limits).astype(int).tolist()
        x0, y0, x1, y1 = box
        if x1 > x0 and y1 > y0:
            red, green, blue = (value / 255 for value in colour_of(len(self.boxes)))
            outline = Rectangle((x0, y0), x1 - x0, y1 - y0, fill=False, color=(red, green, blue))
            self.boxes.append(box)
            self._axes.add_artist(outline)
            tag = {"color": (red, green, blue), "pad": 1}
            label = self._axes.annotate(str(len(self.boxes)), (x0, y0), va="bottom", bbox=tag)
            self._drawn.append((outline, label))
        self._axes.figure.canvas.draw_idle()

    def _press(self, event: Event) -> None:
        key = getattr(event, "key", None)
        if key == "escape":
            self.boxes.clear()
        if key in ("enter", "escape"):
            pyplot.close(self._axes.figure.canvas.figure)
        elif key == "backspace" and self.boxes:
            self.boxes.pop()
            for artist in self._drawn.pop():
                artist.remove()
            self._axes.figure.canvas.draw_idle()
