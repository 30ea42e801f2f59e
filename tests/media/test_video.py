from fractions import Fraction

import av
import numpy as np
import pytest
from PIL import Image

import regioncov as rc
from regioncov.media.video import open_video
from regioncov.media.video_writer import recording
from tests.helpers import encode, photo


def panning(count=12, width=160, height=96):
    return [photo()[60 : 60 + height, 100 + 2 * k : 100 + 2 * k + width] for k in range(count)]


def error(a, b):
    return np.abs(np.subtract(a, b, dtype=float)).mean()


@pytest.mark.parametrize(
    ("name", "codec"),
    [
        ("a.mp4", "libx264"),
        ("a.webm", "libvpx-vp9"),
        ("a.avi", "mpeg4"),
        ("a.avi", "libx264"),
        ("a.asf", "libx264"),
        ("a.flv", "libx264"),
        ("é 100%d: <b>.ts", "libx264"),
        ("a.h264", "libx264"),
    ],
)
def test_every_frame_comes_in_order_with_its_time(tmp_path, name, codec):
    path = encode(
        tmp_path / name.replace(":", "" if "\\" in str(tmp_path) else ":"), panning(), codec
    )
    with open_video(path) as video:
        frames = list(video.frames(3))
    assert [frame.number for frame in frames] == list(range(3, 12))
    assert [frame.time for frame in frames] == [Fraction(k, 25) for k in range(3, 12)]
    assert error([frame.pixels for frame in frames], panning()[3:]) < 6


@pytest.mark.parametrize(("name", "codec"), [("a.h264", "libx264"), ("a.m2v", "mpeg2video")])
def test_a_raw_stream_is_timed_by_its_own_header(tmp_path, name, codec):
    with open_video(encode(tmp_path / name, panning(), codec, rate=60)) as video:
        times = [float(frame.time) for frame in video.frames()]
    assert times == pytest.approx([k / 60 for k in range(12)])


@pytest.mark.parametrize("turns", [0, 1])
def test_wide_pixels_are_stretched_as_a_player_shows_them(tmp_path, turns):
    shown = panning()
    squeezed = [np.array(Image.fromarray(frame).resize((120, 96))) for frame in shown]
    path = encode(
        tmp_path / "a.mp4",
        squeezed,
        rotation=(90 * turns, False),
        sample_aspect_ratio=Fraction(4, 3),
    )
    assert error(list(rc.read_video(path)), np.rot90(shown, turns, axes=(1, 2))) < 6


def test_audio_with_cover_art_is_no_video(tmp_path):
    with av.open(tmp_path / "song.flac", "w") as file:
        sound, cover = file.add_stream("flac", 8000, layout="mono"), file.add_stream("png")
        coder = cover.codec_context
        coder.width, coder.height, coder.pix_fmt = 160, 96, "rgb24"
        cover.disposition = av.stream.Disposition.attached_pic.value
        file.mux(cover.encode(av.VideoFrame.from_ndarray(np.array(panning(1)[0]))))
        silence = av.AudioFrame.from_ndarray(np.zeros((1, 8000), np.int16), layout="mono")
        silence.sample_rate = 8000
        file.mux(cover.encode(None) + sound.encode(silence) + sound.encode(None))
    with av.open(tmp_path / "song.flac") as file:
        assert file.streams.video
    with pytest.raises(ValueError, match=r"song\.flac holds no video"):
        next(rc.read_video(tmp_path / "song.flac"))


def test_a_jittery_clock_is_recorded_at_its_own_times(tmp_path):
    ticks = np.cumsum([0, *np.random.default_rng(0).integers(2970, 3030, 59)]).tolist()
    times = [Fraction(tick, 90_000) for tick in ticks]
    with recording(tmp_path / "a.mp4", (160, 96), Fraction(1_800_000, 59_993)) as add:
        for time in times:
            add(np.array(panning(1)[0]), time)
    with open_video(tmp_path / "a.mp4") as video:
        assert [frame.time for frame in video.frames()] == pytest.approx(times, abs=2e-5)


def test_a_frame_too_large_for_h264_is_refused_by_name(tmp_path):
    with (
        pytest.raises(ValueError, match=r"a\.mp4 would be 16400 x 2 pixels"),
        recording(tmp_path / "a.mp4", (16_400, 2), Fraction(25)),
    ):
        pass


@pytest.mark.parametrize("turns", [1, 2, 3])
@pytest.mark.parametrize("mirrored", [False, True])
def test_a_video_stored_sideways_comes_upright(tmp_path, turns, mirrored):
    stored = [np.rot90(frame[:, ::-1] if mirrored else frame, -turns) for frame in panning()]
    path = encode(tmp_path / "phone.mov", stored, rotation=(90 * turns, mirrored))
    assert error(list(rc.read_video(path)), panning()) < 4


def test_odd_sizes_and_grey_keep_their_shape_and_depth(tmp_path):
    grey = [frame[..., 1] for frame in panning(width=161, height=97)]
    deep = [frame.astype(np.uint16) * 3 for frame in grey]
    assert np.array_equal(
        list(rc.read_video(encode(tmp_path / "a.mkv", grey, "ffv1", "gray"))), grey
    )
    assert np.array_equal(
        list(rc.read_video(encode(tmp_path / "b.mkv", deep, "ffv1", "gray16le"))), deep
    )
    colour = panning(width=161, height=97)
    assert error(list(rc.read_video(encode(tmp_path / "c.webm", colour, "libvpx-vp9"))), colour) < 6


@pytest.mark.parametrize("rate", [Fraction(30000, 1001), Fraction(24000, 1001), Fraction(1, 2)])
def test_a_recording_keeps_the_rate_and_the_colours(tmp_path, rate):
    colour = np.full((97, 161, 3), (20, 200, 60), np.uint8)
    with recording(tmp_path / "a.mp4", (161, 97), rate) as add:
        for index in range(10):
            add(colour, index / rate)
    with av.open(tmp_path / "a.mp4") as file:
        stream = file.streams.video[0]
        assert (stream.average_rate, stream.codec_context.pix_fmt, stream.frames) == (
            rate,
            "yuv420p",
            10,
        )
    assert error(next(rc.read_video(tmp_path / "a.mp4"))[:97, :161], colour) < 2.5


@pytest.mark.parametrize(
    ("name", "codec"), [("a.mp4", "libx264"), ("a.mkv", "libx264"), ("a.avi", "mpeg4")]
)
def test_a_video_cut_short_gives_its_frames_and_then_an_error(tmp_path, name, codec):
    path = encode(tmp_path / name, panning(100), codec)
    assert len(list(rc.read_video(path))) == 100
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    frames = []
    with pytest.raises(ValueError, match=r"cut short|damaged"):
        frames.extend(rc.read_video(path))
    assert 20 < len(frames) < 100
    assert error(frames[:15], panning(15)) < 6


def test_frames_after_a_damaged_stretch_still_come(tmp_path):
    path = encode(tmp_path / "a.mp4", panning(100))
    content = bytearray(path.read_bytes())
    content[len(content) // 2 : len(content) // 2 + 2000] = bytes(2000)
    path.write_bytes(content)
    frames = []
    with pytest.raises(ValueError, match="damaged near frame"):
        frames.extend(rc.read_video(path))
    assert error(frames[-1], panning(100)[-1]) < 4


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("a.mp4", b"", "is empty"),
        ("a.mp4", b"no film here" * 99, "not a video"),
        ("notes.txt", b"no film here\n" * 99, "not a video"),
        ("list.txt", b"ffconcat version 1.0\nfile real.mp4\n", "not a video"),
    ],
)
def test_other_files_are_refused_by_name(tmp_path, name, content, cause):
    encode(tmp_path / "real.mp4", panning())
    (tmp_path / name).write_bytes(content)
    with pytest.raises(ValueError, match=f"{name} .*{cause}"):
        next(rc.read_video(tmp_path / name))


def test_a_folder_is_read_in_numeric_order_without_its_subfolders(tmp_path):
    (tmp_path / "drawn").mkdir()
    (tmp_path / "Thumbs.db").write_bytes(b"x")
    for number in range(1, 13):
        for folder in (tmp_path, tmp_path / "drawn"):
            Image.new("L", (4, 4), number).save(folder / f"{number}.png")
    assert [frame[0, 0] for frame in rc.read_video(tmp_path, start=1)] == list(range(2, 13))
    with pytest.raises(ValueError, match="12 frames, so it has no frame 12"):
        next(rc.read_video(tmp_path, start=12))


def test_a_bad_picture_in_a_folder_costs_only_its_own_frame(tmp_path):
    for number in range(5):
        Image.new("L", (4, 4), number).save(tmp_path / f"{number}.png")
    (tmp_path / "2.png").write_bytes(b"")
    frames = []
    with pytest.raises(ValueError, match=r"2\.png is empty"):
        frames.extend(open_video(tmp_path).frames())
    assert [(frame.number, frame.pixels[0, 0]) for frame in frames] == [
        (k, k) for k in (0, 1, 3, 4)
    ]


@pytest.mark.parametrize(
    ("name", "duration"), [("a.gif", 0), ("a.webp", 100), ("a.png", 100), ("a.tif", 0)]
)
def test_the_pages_of_a_picture_are_frames(tmp_path, name, duration):
    first, *rest = map(Image.fromarray, panning(6))
    first.save(tmp_path / name, save_all=True, append_images=rest, duration=duration)
    frames = list(open_video(tmp_path / name).frames(2))
    assert [1000 * frame.time for frame in frames] == [k * (duration or 40) for k in range(2, 6)]
    assert error([frame.pixels[..., :3] for frame in frames], panning(6)[2:]) < 6
