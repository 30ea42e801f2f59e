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
from .atomic_files import replacing
from .frames import ColourTags

_TICKS = 90_000
_BT709, _BT2020 = 1, 9  # The same codes serve for primaries and for YUV matrices.
_ORDINARY = ColourTags()
_LONGEST_SIDE = 16_384
_RATE_DENOMINATOR = 1001


@contextlib.contextmanager
def recording(
    target: Path,
    size: tuple[int, int],
    rate: Fraction,
    colours: ColourTags = _ORDINARY,
    comment: str = "",
) -> Iterator[Callable[[Array, Fraction], None]]:
    """Yield a function that adds an 8-bit RGB frame at a time in seconds.

    H.264 in 4:2:0 needs even sides, so an odd one repeats its last row or column.
    """
    if max(size) > _LONGEST_SIDE:
        raise ValueError(
            f"{target} would be {size[0]} x {size[1]} pixels, but H.264 holds at most "
            f"{_LONGEST_SIDE:,} a side."
        )
    # The mean rate of a jittery clock has terms that overflow FFmpeg's 32-bit time base.
    rate = max(rate.limit_denominator(_RATE_DENOMINATOR), Fraction(1, _RATE_DENOMINATOR))
    wide = colours.primaries == _BT2020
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
        codec.pix_fmt, codec.colorspace = "yuv420p", _BT2020 if wide else _BT709
        # The RGB values are the source's own, so HDR and wide colour must keep their tags.
        codec.color_primaries, codec.color_trc = colours
        codec.color_range, codec.thread_count = ColorRange.MPEG, thread_count()

        def add(pixels: Array, time: Fraction) -> None:
            nonlocal last
            if size[0] % 2 or size[1] % 2:
                pixels = np.pad(pixels, ((0, size[1] % 2), (0, size[0] % 2), (0, 0)), "edge")
            frame = converter.reformat(
                av.VideoFrame.from_numpy_buffer(pixels, "rgb24"),
                format="yuv420p",
                dst_colorspace=_BT2020 if wide else Colorspace.ITU709,
                dst_color_range=ColorRange.MPEG,
            )
            frame.pts = last = max(round(time / tick), last + 1)
            frame.time_base = tick
            file.mux(stream.encode(frame))

        yield add
        file.mux(stream.encode(None))
