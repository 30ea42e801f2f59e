import io
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageDraw, ImageFont
from scipy.ndimage import convolve, gaussian_filter
from skimage.restoration import denoise_nl_means

import regioncov as rc
from regioncov.restoration import planes
from tests.helpers import photo

COMET = np.pad(np.tril(np.ones((5, 5))) * np.arange(1, 6), ((0, 1), (2, 0)))
JOBS = {
    "denoise": lambda image: rc.denoise(image, sigma=0.05),
    "estimate": rc.denoise,
    "deblur": lambda image: rc.deblur(image, np.ones((3, 3))),
    "upscale": lambda image: rc.upscale(image, 2),
}


def psnr(a, b, white=1):
    return -10 * np.log10(np.mean(np.square(np.subtract(a, b, dtype=float) / white)) + 1e-20)


def noisy(picture, sigma):
    return picture + np.random.default_rng(0).normal(0, sigma, picture.shape)


def face(grey=False):
    return photo()[30:190, 140:300, 1 if grey else slice(None)] / 255


def reduced(picture, factor):
    image = Image.fromarray(picture)
    small = image.resize((image.width // factor, image.height // factor))
    return np.array(small), np.array(small.resize(image.size))


@pytest.mark.parametrize("grey", [True, False])
def test_denoising_beats_non_local_means_with_sigma_known_or_not(grey):
    clean, spoilt = face(grey), noisy(face(grey), 0.1)
    rival = denoise_nl_means(spoilt, 5, 9, 0.07, sigma=0.1, channel_axis=None if grey else 2)
    known = psnr(rc.denoise(spoilt, sigma=0.1), clean)
    assert known > psnr(rival, clean) + 0.8
    assert psnr(rc.denoise(spoilt), clean) > known - 0.15


def test_noise_is_found_beside_a_clean_border_and_in_any_range():
    framed = np.pad(noisy(face(True), 0.05), 30)
    assert psnr(rc.denoise(framed)[30:-30, 30:-30], face(True)) > 31.5
    deep = np.clip(noisy(face(True), 0.05) * 900, 0, None).astype(np.uint16)
    assert psnr(rc.denoise(deep) / 900, face(True)) > 31.5


@pytest.mark.parametrize("name", ["astronaut", "camera", "coffee", "chelsea", "logo", "text"])
def test_a_clean_picture_comes_back_nearly_unchanged(name):
    picture = photo(name)[:256, :256]
    assert psnr(rc.denoise(picture), picture, 255) > 41


@pytest.mark.parametrize("job", JOBS)
@pytest.mark.parametrize(
    "colour", [np.uint8(255), np.uint16(700), np.array([10, 200, 90], np.uint8), 0.3]
)
def test_a_flat_picture_stays_flat(job, colour):
    flat = np.full((40, 50, *np.shape(colour)), colour)
    result = JOBS[job](flat)
    assert result.dtype == flat.dtype
    np.testing.assert_allclose(result, np.broadcast_to(colour, result.shape), atol=1e-5)


@pytest.mark.parametrize("grey", [True, False])
def test_a_lopsided_blur_is_undone_up_to_the_borders(grey):
    whole = photo()[..., 1 if grey else slice(None)] / 255
    kernel = COMET / COMET.sum()
    blurred = convolve(whole, kernel if grey else kernel[..., None])[30:190, 140:300]
    restored = rc.deblur(noisy(blurred, 0.005), COMET)
    assert psnr(restored, face(grey)) > psnr(blurred, face(grey)) + 8
    assert psnr(restored[:, :4], face(grey)[:, :4]) > 30


@pytest.mark.parametrize("factor", [2, 3, 4])
def test_upscaling_beats_bicubic_on_a_picture_that_it_did_not_learn_from(factor):
    clean = photo("coins")[:240, :240]
    small, bicubic = reduced(clean, factor)
    assert psnr(rc.upscale(small, factor), clean, 255) > psnr(bicubic, clean, 255) + 0.8


@pytest.mark.parametrize("job", JOBS)
def test_alpha_is_kept_and_hidden_colours_do_not_bleed(job):
    rgba = np.zeros((40, 40, 4), np.uint8)
    rgba[10:30, 10:30] = 250, 240, 20, 255
    result = JOBS[job](rgba)
    step = len(result) // 40
    assert (result[result[..., 3] > 0][:, :3] == (250, 240, 20)).all()
    assert np.abs(result[::step, ::step, 3] - rgba[..., 3].astype(int)).max() < (
        1 if step == 1 else 90
    )


@pytest.mark.parametrize(("job", "least"), [("denoise", 43), ("deblur", 40), ("upscale", 90)])
def test_tiles_leave_no_seams_and_threads_change_nothing(job, least, monkeypatch):
    picture = noisy(gaussian_filter(photo("camera")[100:260, 100:420] / 255, 0.8), 0.02)
    whole = JOBS[job](picture)
    with rc.threads(1):
        assert np.array_equal(JOBS[job](picture), whole)
    monkeypatch.setattr(planes, "_TILE", 160)
    middle = np.s_[:, whole.shape[1] // 2 - 2 : whole.shape[1] // 2 + 2]
    assert psnr(JOBS[job](picture)[middle], whole[middle]) > least


@given(
    st.sampled_from(list(JOBS)),
    st.integers(1, 70),
    st.integers(1, 70),
    st.sampled_from([(), (1,), (3,), (4,)]),
    st.sampled_from(["u1", "u2", "f2", "f4", "f8"]),
)
@settings(max_examples=80)
def test_any_shape_and_type_comes_back_in_its_own_form(job, height, width, channels, dtype):
    values = np.random.default_rng(0).random((width, height, *channels)).swapaxes(0, 1)
    picture = (values * (1 if "f" in dtype else 255)).astype(dtype)
    picture.flags.writeable = False
    result, factor = JOBS[job](picture), 1 + (job == "upscale")
    assert (result.shape, result.dtype) == ((factor * height, factor * width, *channels), dtype)
    assert 0 <= result.min() <= result.max() <= (1 if "f" in dtype else 9999)


def page(seed):
    image, words = (
        Image.new("L", (360, 360), 255),
        np.random.default_rng(seed).integers(10**15, size=18),
    )
    for row, word in enumerate(words):
        ImageDraw.Draw(image).text((3, 20 * row), f"{word:x} {word}", 0, ImageFont.load_default(17))
    return np.array(image)


def test_a_dictionary_learns_its_kind_of_picture_and_is_the_same_once_saved(tmp_path):
    dictionary, small = rc.PatchDictionary().fit([page(0), page(1)]), reduced(page(2), 2)[0]
    own = rc.upscale(small, 2, dictionary=dictionary)
    assert psnr(own, page(2), 255) > psnr(rc.upscale(small, 2), page(2), 255) + 2
    dictionary.save(tmp_path / "text")
    assert np.array_equal(rc.upscale(small, 2, dictionary=rc.load(tmp_path / "text")), own)


@pytest.mark.parametrize("retrieval", ["pixels", "paper"])
def test_the_other_retrievals_work_too(retrieval):
    assert psnr(rc.denoise(noisy(face(), 0.1), retrieval=retrieval), face()) > 29.5
    dictionary = rc.PatchDictionary(retrieval=retrieval).fit([photo("camera"), photo()])
    small, bicubic = reduced(photo("coins")[:240, :240], 2)
    restored = rc.upscale(small, 2, dictionary=dictionary)
    assert (
        psnr(restored, photo("coins")[:240, :240]) > psnr(bicubic, photo("coins")[:240, :240]) + 0.5
    )


def test_the_shipped_dictionary_is_small_and_opens_as_version_1():
    path = Path(rc.__file__).parent / "restoration/default.dictionary"
    assert path.stat().st_size < 2e6
    edge = rc.upscale(np.triu(np.full((9, 9), 200, np.uint8)) + 20, 2, dictionary=rc.load(path))
    assert edge[8, 4:11].tolist() == pytest.approx([35, 34, 0, 109, 255, 249, 205], abs=1)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: rc.denoise(face(), sigma=25), "from 0 to 1"),
        (lambda: rc.denoise(face() * 255, sigma=0.1), "floats up to"),
        (lambda: rc.upscale(face(), 2.5), "2, 3 or 4"),
        (lambda: rc.deblur(face(), 1.6), r"\(h, w\) array"),
        (lambda: rc.deblur(face(), [[1, -1]]), "add up to more than 0"),
        (lambda: rc.denoise(np.zeros((9, 9, 5))), "Put channels last"),
        (lambda: rc.PatchDictionary().fit([]), "no images"),
    ],
)
def test_mistakes_are_explained(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


def as_jpeg(picture, quality):
    Image.fromarray((255 * picture.clip(0, 1)).round().astype(np.uint8)).save(
        stream := io.BytesIO(), "JPEG", quality=quality
    )
    return np.array(Image.open(stream))


@pytest.mark.parametrize("blur", [1, 3])
@pytest.mark.parametrize("quality", [60, 85, 95])
def test_deblurring_does_not_amplify_compression(blur, quality):
    soft = as_jpeg(noisy(gaussian_filter(face(), (blur, blur, 0)), 2 / 255), quality)
    point = np.pad([[1.0]], 4 * blur)
    assert (
        psnr(rc.deblur(soft, gaussian_filter(point, blur)) / 255, face())
        > psnr(soft / 255, face()) + 1
    )


def test_the_smeared_colour_noise_of_a_jpeg_is_removed_too():
    spoilt = as_jpeg(noisy(face(), 0.08), 90)
    assert (
        psnr(rc.denoise(spoilt) / 255, face())
        > psnr(rc.denoise(spoilt, sigma=0.08) / 255, face()) - 0.5
    )


@pytest.mark.parametrize("border", [0, 128, 255, "clear"])
def test_noise_is_measured_where_there_is_any(border):
    spoilt = (255 * noisy(face(), 0.08).clip(0, 1)).round().astype(np.uint8)
    alone = psnr(rc.denoise(spoilt) / 255, face())
    spoilt = (
        np.dstack([spoilt, np.full((160, 160), 255, np.uint8)]) if border == "clear" else spoilt
    )
    framed = np.pad(
        spoilt, ((70, 70), (70, 70), (0, 0)), constant_values=0 if border == "clear" else border
    )
    assert psnr(rc.denoise(framed)[70:-70, 70:-70, :3] / 255, face()) > alone - 0.3


def test_dense_small_text_is_not_taken_for_noise():
    image = Image.new("L", (300, 200), 255)
    for row in range(0, 200, 11):
        ImageDraw.Draw(image).text((row % 7, row), "Sphinx of black quartz, judge my vow. " * 3, 0)
    assert np.array_equal(rc.denoise(image), image)
