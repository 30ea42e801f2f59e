"""Inputs and assertions that several test files share."""

import errno
import functools
import importlib.util
import os
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
import pytest
import skimage.data
from PIL import Image

METRICS = ["euclid", "logeuclid", "riemann", "logdet"]

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX names, links and signals")
HAS_SEMANTIC = all(map(importlib.util.find_spec, ("torch", "transformers")))
needs_semantic = pytest.mark.skipif(not HAS_SEMANTIC, reason="needs the extra `semantic`")


def random_spd(count, d, seed=0):
    samples = np.random.default_rng(seed).normal(size=(count, d, 2 * d + 2))
    return samples @ samples.transpose(0, 2, 1)


def random_boxes(count, width, height, sides=(2, 40), seed=0):
    rng = np.random.default_rng(seed)
    size = np.minimum(rng.integers(*sides, (count, 2)), [width, height])
    start = rng.integers(0, [width, height] - size + 1)
    return np.hstack([start, start + size])


@functools.cache
def photo(name="astronaut", width=None):
    """One of scikit-image's photographs, read-only, so that a test notices any write to it."""
    image = Image.fromarray(getattr(skimage.data, name)())
    if width:
        image = image.resize((width, round(image.height * width / image.width)))
    return np.asarray(image)


def crop(picture, box):
    return picture[box[1] : box[3], box[0] : box[2]]


def assert_covariances_equal(actual, expected, tolerance=1e-8):
    """Each entry is judged against the deviations of its two features."""
    deviations = np.sqrt(np.einsum("...ii->...i", expected)) + 1e-7
    scale = deviations[..., :, None] * deviations[..., None, :]
    np.testing.assert_allclose(actual / scale, expected / scale, rtol=0, atol=tolerance)


def forbid_listing(monkeypatch, name):
    """Folders of this name cannot be listed. Real permissions would not stop a superuser."""
    scandir = os.scandir

    def guarded(path):
        if Path(path).name == name:
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES), str(path))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", guarded)


def encode(
    path, frames, codec="libx264", layout="yuv420p", rotation=None, times=None, rate=25, **settings
):
    """Write a video file at a steady rate, or with the given times in milliseconds.

    `settings` are attributes of the encoder.
    """
    options = {"movflags": "+faststart"} if path.suffix == ".mp4" else {}
    quality = {"crf": "14"} if codec.startswith("lib") else {}
    with av.open(f"file:{path}", "w", container_options=options) as file:
        stream = file.add_stream(codec, rate, {"g": "10", "b": "2M"} | quality)
        coder = stream.codec_context
        coder.height, coder.width, coder.pix_fmt = *frames[0].shape[:2], layout
        tick = stream.codec_context.time_base = Fraction(1, 1000 if times else rate)
        for name, value in settings.items():
            setattr(coder, name, value)
        if rotation:
            stream.set_display_rotation(rotation[0], hflip=rotation[1])
        for index, pixels in enumerate(frames):
            frame = av.VideoFrame.from_ndarray(
                np.array(pixels), "rgb24" if pixels.ndim == 3 else layout
            )
            frame.pts, frame.time_base = times[index] if times else index, tick
            file.mux(stream.encode(frame))
        file.mux(stream.encode(None))
    return path
