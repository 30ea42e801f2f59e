"""Writing frames as an MP4 that browsers play."""

import contextlib
from collections.abc import Callable, Iterator
from fractions import Fraction
from pathlib import Path

import av
import numpy as np
from av.video.reformatter import ColorRange, Colorspace, VideoReformatter

from ..runtime.arrays import Array
from ..runtime.pool import thread_count
from .writing import replacing

_TICKS = 90_000
_BT709 = 1


@contextlib.contextmanager
def recording(
    target: Path,
    size: tuple[int, int],
    rate: Fraction,
    pixel_aspect: Fraction = Fraction(1),
    comment: str = "",
) -> Iterator[Callable[[Array, Fraction], None]]:
    """Yield a function that adds an 8-bit RGB frame at a time in seconds.

    H.264 in 4:2:0 needs even sides, so an odd one repeats its last row or column.
    """
    with (
        replacing(target) as partial,
        av.open(
            f"file:{partial}", "w", "mp4", container_options={"movflags": "+faststart"}
        ) as file,
    ):
        file.metadata["comment"] = comment
        # Without B-frames, the file's length is right whatever the gaps between frames.
        stream = file.add_stream("libx264", rate, {"preset": "superfast", "crf": "21", "bf": "0"})
        codec, converter, last = stream.codec_context, VideoReformatter(), -1
        codec.width, codec.height = (side + side % 2 for side in size)
        # A whole number of ticks a frame keeps a rate such as 30000/1001 exact.
        stream.time_base = codec.time_base = tick = 1 / (rate * max(1, round(_TICKS / rate)))
        codec.pix_fmt, codec.sample_aspect_ratio = "yuv420p", pixel_aspect
        codec.colorspace = codec.color_primaries = codec.color_trc = _BT709
        codec.color_range, codec.thread_count = ColorRange.MPEG, thread_count()

        def add(pixels: Array, time: Fraction) -> None:
            nonlocal last
            if size[0] % 2 or size[1] % 2:
                pixels = np.pad(pixels, ((0, size[1] % 2), (0, size[0] % 2), (0, 0)), "edge")
            frame = converter.reformat(
                av.VideoFrame.from_numpy_buffer(pixels, "rgb24"),
                format="yuv420p",
                dst_colorspace=Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            frame.pts = last = max(round(time / tick), last + 1)
            frame.time_base = tick
            file.mux(stream.encode(frame))

        yield add
        file.mux(stream.encode(None))
