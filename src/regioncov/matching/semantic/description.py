"""What is known of the thing to find: its tokens, and which of them show it."""

import functools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy.ndimage import find_objects

from ...cells.example import Example
from ...media.drawing import displayable
from ...media.pictures import BACKGROUND
from ...runtime.arrays import Array, Floats, Singles
from . import settings
from .network import Network
from .statistics import Gaussian
from .tokens import Tokens, mostly, part_weights, rescaled, unit, whole


@dataclass(frozen=True, eq=False)
class View:
    """An example's tokens at one resolution."""

    tokens: Tokens
    share: Floats
    """(rows, columns): how much of each patch is the object."""

    @property
    def is_object(self) -> Array:
        return mostly(self.share)


@dataclass(frozen=True, eq=False)
class Described:
    """One example."""

    box: Floats
    """The example, or what its mask leaves of it, in the window of the sharp tokens."""
    sharp: View
    coarse: View

    @classmethod
    def of(cls, network: Network, example: Example) -> Described:
        image, box, weights = _staged(example)
        tokens = Tokens.of(network, image, whole(image), settings.EXAMPLE_TOKENS)
        share = _guessed_share(tokens, box) if weights is None else rescaled(weights, tokens.shape)
        factor = min(1, settings.COARSE_SIDE / np.sqrt(np.prod(box[2:] - box[:2])))
        size = max(round(factor * image.width), 3), max(round(factor * image.height), 3)
        small = image.resize(size, Image.Resampling.BICUBIC)
        coarse = Tokens.of(network, small, whole(small), settings.COARSE_TOKENS)
        return cls(box, View(tokens, share), View(coarse, rescaled(share, coarse.shape)))

    @property
    def size(self) -> Floats:
        size: Floats = self.box[2:] - self.box[:2]
        return size

    @property
    def side(self) -> float:
        return float(np.sqrt(self.size.prod()))

    @functools.cached_property
    def parts(self) -> Singles:
        """(PARTS, PARTS, WIDTH) mean tokens of a grid over the box."""
        tokens = self.sharp.tokens
        x0, y0, x1, y1 = tokens.in_tokens(self.box)
        down = part_weights(np.array(y0), y1 - y0, tokens.shape[0])
        across = part_weights(np.array(x0), x1 - x0, tokens.shape[1])
        parts: Singles = (across @ np.tensordot(down, tokens.grid, 1)).astype(np.float32)
        return parts


class Description:
    """The examples of one thing."""

    def __init__(self, network: Network, examples: Sequence[Example]) -> None:
        self.label = examples[0].label
        self.examples = [Described.of(network, example) for example in examples]
        views = [view for one in self.examples for view in (one.sharp, one.coarse)]
        self.foreground = np.concatenate([view.tokens.grid[view.is_object] for view in views])
        self.colours = np.concatenate([view.tokens.colours[view.is_object] for view in views])
        self.gaussian = Gaussian.of(self.foreground)
        centred = self.foreground - self.gaussian.mean
        self.scatter_norm = float(np.linalg.norm(centred.T @ centred))
        self.is_grey = all(example.picture.is_grey for example in examples)
        self.side = min(example.side for example in self.examples)


def _staged(example: Example) -> tuple[Image.Image, Floats, Array | None]:
    """The image to show the network, the example's box in it, and the mask of that image."""
    picture, weights = example.picture, example.weights()
    if weights is not None:
        rows, columns = find_objects((weights > 0).view(np.uint8))[0]
        picture, weights = (
            picture.with_pixels(picture.pixels[rows, columns]),
            weights[rows, columns],
        )
    size = np.array([picture.width, picture.height])
    margin = round(settings.MARGIN * np.sqrt(size.prod()))
    if weights is not None:
        colours = displayable(picture.with_pixels(picture.pixels[..., :3]))
        cutout = Image.fromarray(np.dstack([colours, np.rint(255 * weights).astype(np.uint8)]))
        image = Image.new("RGB", (size + 2 * margin).tolist(), (round(255 * BACKGROUND),) * 3)
        image.paste(cutout, (margin, margin), cutout)
        return image, np.array([0, 0, *size], float) + margin, np.pad(weights, margin)
    if picture.is_flat:
        raise example.flat_error()
    frame, (x0, y0, x1, y1) = example.frame or (picture, (0, 0, *size))
    left, top = max(x0 - margin, 0), max(y0 - margin, 0)
    image = Image.fromarray(displayable(frame.cropped((left, top, x1 + margin, y1 + margin))))
    return image, np.array([x0 - left, y0 - top, x1 - left, y1 - top], float), None


def _guessed_share(tokens: Tokens, box: Floats) -> Floats:
    """The object is what resembles the middle of its box more than the image's corners."""
    grid, (rows, columns) = tokens.grid, tokens.shape
    third = (box[2:] - box[:2]) / 3
    middle = np.tensordot(tokens.coverage(box + np.concatenate([third, -third])), grid, 2)
    down, across = max(rows // 6, 1), max(columns // 6, 1)
    corners = grid[np.r_[:down, -down:0]][:, np.r_[:across, -across:0]].sum(axis=(0, 1))
    inside = tokens.coverage(box)
    share: Floats = inside * (grid @ unit(middle) > grid @ unit(corners))
    return share if share.any() else inside
