"""Reading the frames of a video file, one at a time."""

import contextlib
import os
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

import numpy as np
lazy import av
lazy from av.video.reformatter import VideoReformatter

from ..runtime.arrays import Array
from ..runtime.pool import thread_count
from .frames import ColourTags, Frame, FrameFolder, Pages, Source
from .orientation import upright
from .sample_types import MAX_PIXELS

_PAGED = (".apng", ".gif", ".png", ".tif", ".tiff", ".webp")

# The signs of a display matrix's 2 x 2 part, and the EXIF orientation that means the same.
_ORIENTATIONS = {
    (-1, 0, 0, 1): 2,
    (-1, 0, 0, -1): 3,
    (1, 0, 0, -1): 4,
    (0, 1, 1, 0): 5,
    (0, 1, -1, 0): 6,
    (0, -1, -1, 0): 7,
    (0, -1, 1, 0): 8,
}
# Playlists would open other files and addresses, and "tty" shows any text file as a film.
_NOT_VIDEO = {"concat", "dash", "hls", "imf", "rtp", "rtsp", "sdp", "tty"}
# These keep only the times of decoding. FFmpeg's guesses at the others are wrong with B-frames.
_DECODING_TIMES_ONLY = {"asf", "avi"}
_UNSPECIFIED_COLOUR = (0, 2)
_WIDEST_PIXEL = 8  # A shape beyond this is a damaged header.
_SHORTFALL = 0.5  # Seconds by which a whole file may end before its header says.


def read_video(path: str | os.PathLike[str], *, start: int = 0) -> Iterator[Array]:
    """Yield the upright frames of a video, a folder of images, an animation or a TIFF stack.

    Parameters
    ----------
    path : path
    start : int
        The number of the first frame wanted, from 0.

    Yields
    ------
    ndarray
        (H, W, 3) RGB or (H, W) grey; uint8, or uint16 if the video has more than 8 bits. A video
        whose pixels are not square is stretched to the width that a player shows.

    Raises
    ------
    ValueError
        If the file is not a video; or if it is damaged, after the frames that it has.
    """
    with open_video(Path(path)) as video:
        for frame in video.frames(start):
            yield frame.pixels


def open_video(path: Path, rate: Fraction | None = None) -> Source:
    """`rate` is for images."""
    if path.is_dir():
        return FrameFolder(path, rate)
    if path.suffix.lower() in _PAGED:
        return Pages(path, rate)
    if rate:
        raise ValueError(f"{path} has its own frame rate. Only images need one.")
    return VideoFile(path)


def video_comment(path: Path) -> str:
    with VideoFile(path) as video:
        return video.comment


class VideoFile(Source):
    def __init__(self, path: Path) -> None:
        super().__init__(path, None)
        if path.is_file() and not path.stat().st_size:
            raise ValueError(f"{path} is empty.")
        with contextlib.ExitStack() as closing:
            file = closing.enter_context(path.open("rb"))
            formats = ",".join(av.formats_available - _NOT_VIDEO)
            # From version 19, PyAV accepts tags in any encoding by itself.
            lenient: Any = (
                {"metadata_errors": "replace"} if int(av.__version__.split(".")[0]) < 19 else {}
            )
            try:
                self._container = closing.enter_context(
                    av.open(file, "r", container_options={"format_whitelist": formats}, **lenient)
                )
            except av.FFmpegError:
                raise ValueError(f"{path} is not a video, or its index is missing.") from None
            if (stream := _video_stream(self._container)) is None:
                raise ValueError(f"{path} holds no video that can be decoded.")
            self._closing = closing.pop_all()
        self.comment: str = self._container.metadata.get("comment", "")
        self._stream, codec = stream, stream.codec_context
        codec.options = {"max_pixels": str(MAX_PIXELS)}
        codec.thread_type, codec.thread_count = "AUTO", min(thread_count(), 8)
        form = self._container.format
        self._by_decoding_time = form.name in _DECODING_TIMES_ONLY
        # With no times to average, FFmpeg says 25. Its guess comes from the codec's own header.
        untimed = self._by_decoding_time or form.flags & av.format.Flags.no_timestamps.value
        average = None if untimed else stream.average_rate
        rate = average or stream.guessed_rate or self.rate
        self.rate = Fraction(rate.numerator, rate.denominator)
        self._duration = (self._container.duration or 0) / av.time_base
        self.count = stream.frames or round(self._duration * self.rate)

    def __exit__(self, *_: object) -> None:
        self._closing.close()

    def _from(self, start: int) -> Iterator[Frame]:
        converter, number, time = VideoReformatter(), -1, Fraction(0)
        size, tick = None, self._stream.time_base
        for number, frame in enumerate(self._decoded()):
            if frame is None:
                continue
            ticks = frame.dts if self._by_decoding_time else frame.pts
            stamp = None if ticks is None or not tick else ticks * tick
            if size is None:
                origin, size = stamp or 0, self._shown_size(frame)
                layout, orientation = _layout(frame.format), _orientation(frame)
                self.colours = _colour_tags(frame)
            else:  # Raw streams have no stamps, and joined recordings start theirs again.
                following = time + 1 / self.rate
                if stamp is not None and stamp - origin <= time:
                    origin = stamp - following
                time = following if stamp is None else stamp - origin
            if number >= start:
                pixels = converter.reformat(frame, *size, layout).to_ndarray()
                yield Frame(number, time, upright(pixels, orientation))
        self.count = number + 1

    def _shown_size(self, frame: av.VideoFrame) -> tuple[int, int]:
        """A player stretches the rows until the pixels are square."""
        aspect = self._stream.sample_aspect_ratio or 1
        plausible = 1 / _WIDEST_PIXEL <= aspect <= _WIDEST_PIXEL
        return max(round(frame.width * aspect), 1) if plausible else frame.width, frame.height

    def _decoded(self) -> Iterator[av.VideoFrame | None]:
        """None stands for a frame that is lost, so that the rest keep their numbers."""
        count, end, damage = 0, 0.0, None
        try:
            for packet in self._container.demux():
                if packet.pts is not None and packet.time_base:
                    end = max(end, float((packet.pts + (packet.duration or 0)) * packet.time_base))
                if packet.stream.index != self._stream.index or not packet.size:
                    continue
                try:
                    frames = self._stream.decode(packet)
                except av.FFmpegError:
                    frames = None
                if frames is None or packet.is_corrupt or any(f.is_corrupt for f in frames):
                    damage = damage or f"is damaged near frame {count}"
                count += len(frames or [])
                yield from [None] if frames is None else frames
        except av.FFmpegError:
            damage = damage or f"is damaged near frame {count}"
        try:
            frames = self._stream.decode(None)
        except av.FFmpegError:
            frames, damage = [], damage or f"is damaged near frame {count}"
        yield from frames
        count += len(frames)
        timed = end > 0 or not count
        early = timed and self._duration > end + max(_SHORTFALL, 2 / float(self.rate))
        if damage is None and (early or self._lacks_packets()):
            damage = f"is cut short after {count} frames"
        if damage:
            raise ValueError(f"{self.path} {damage}.")

    def _lacks_packets(self) -> bool:
        """Whether the index lists frames beyond the end of the file."""
        entries, size = self._stream.index_entries, self._container.size or 0
        return bool(len(entries) and entries[-1].pos + entries[-1].size > size > 0)


def _video_stream(container: av.container.InputContainer) -> av.VideoStream | None:
    """The best video stream that is not cover art."""
    streams = [
        stream
        for stream in container.streams.video
        if stream.codec_context and not stream.disposition & av.stream.Disposition.attached_pic
    ]
    best = container.streams.best("video")
    return next((stream for stream in streams if stream is best), streams[0] if streams else None)


def _colour_tags(frame: av.VideoFrame) -> ColourTags:
    stated = {"primaries": frame.color_primaries, "transfer": frame.color_trc}
    return ColourTags(**{k: code for k, code in stated.items() if code not in _UNSPECIFIED_COLOUR})


def _layout(stored: av.VideoFormat) -> str:
    grey = len(stored.components) < 3 and not stored.has_palette
    deep = stored.components[0].bits > 8
    return ("gray16le" if deep else "gray") if grey else "rgb48le" if deep else "rgb24"


def _orientation(frame: av.VideoFrame) -> int:
    if (matrix := frame.side_data.get("DISPLAYMATRIX")) is None:
        return 1
    a, b, _, c, d = np.sign(np.frombuffer(bytes(matrix), np.int32)[:5]).tolist()
    return _ORIENTATIONS.get((a, b, c, d), 1)
