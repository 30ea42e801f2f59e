"""Denoising, deblurring and upscaling: quality and time by kind of retrieval, beside rivals."""

import functools
import importlib.util
import tempfile
import time

import numpy as np
from PIL import Image
from scipy.ndimage import convolve
from scipy.signal.windows import gaussian
from skimage import restoration

import regioncov as rc
from scripts.learn_dictionary import training_pictures

from .inputs import mosaic, photographs
from .measuring import duration, peak_megabytes, seconds

NEEDS_DATA = True
RETRIEVALS = ("descriptor", "pixels", "paper")


def psnr(restored, clean):
    return -10 * np.log10(np.mean(np.square(np.clip(restored, 0, 1) - clean)))


def scored(restore, spoilt, clean):
    restore(spoilt[0][:64, :64])
    started = time.perf_counter()
    restored = list(map(restore, spoilt))
    return np.mean(list(map(psnr, restored, clean, strict=True))), time.perf_counter() - started


def report(case, restore, spoilt, clean):
    quality, taken = scored(restore, spoilt, clean)
    print(f"| {case} | {quality:.2f} dB | {duration(taken)} |", flush=True)


def noisy(pictures, levels):
    random = np.random.default_rng(0)
    return [picture + random.normal(0, levels / 255, picture.shape) for picture in pictures]


def denoising(clean):
    spoilt = noisy(clean, 25)
    for retrieval in RETRIEVALS:
        report(
            f"Denoise, {retrieval}",
            functools.partial(rc.denoise, sigma=25 / 255, retrieval=retrieval),
            spoilt,
            clean,
        )
    report("Denoise, sigma estimated", rc.denoise, spoilt, clean)
    report("Denoise the clean pictures", rc.denoise, [picture + 1e-9 for picture in clean], clean)
    colour = [picture[:300, :448] / 255 for picture in photographs()[:3]]
    report("Denoise three colour photographs", rc.denoise, noisy(colour, 25), colour)
    if importlib.util.find_spec("bm3d"):
        import bm3d

        profile = bm3d.BM3DProfile()
        profile.num_threads = 1
        report("`bm3d`", lambda picture: bm3d.bm3d(picture, 25 / 255, profile), spoilt, clean)
        report(
            "`bm3d`, colour",
            lambda p: bm3d.bm3d_rgb(p, 25 / 255, profile),
            noisy(colour, 25),
            colour,
        )


def padded(method, psf, setting, picture):
    """The rivals wrap round, so they get a margin that is itself a blur of something.

    A mirror image is that for a symmetric kernel. Otherwise the margin is blurred into place.
    """
    rows, columns = picture.shape
    wide = np.pad(picture, ((0, rows), (0, columns)), "symmetric")
    if not np.array_equal(psf, psf[::-1]):
        for _ in range(3):
            wide = convolve(wide, psf, mode="wrap")
            wide[:rows, :columns] = picture
    top, left = rows // 2, columns // 2
    centred = np.maximum(np.roll(wide, (top, left), (0, 1)), 1e-6)
    return method(centred, psf, setting)[top : top + rows, left : left + columns]


def kernels():
    bell = gaussian(25, 1.6)
    return {
        "Gaussian": np.outer(bell, bell) / bell.sum() ** 2,
        "level motion": np.full((1, 15), 1 / 15),
        "slanting motion": np.eye(11) / 11,
    }


def deblurring(clean):
    rivals = {
        "Wiener": (restoration.wiener, np.geomspace(1e-3, 0.1, 9)),
        "Richardson-Lucy": (restoration.richardson_lucy, [20, 50]),
    }
    for name, psf in kernels().items():
        spoilt = noisy([convolve(picture, psf, mode="reflect") for picture in clean], 2)
        for retrieval in RETRIEVALS:
            report(
                f"Deblur {name}, {retrieval}",
                functools.partial(rc.deblur, psf=psf, retrieval=retrieval),
                spoilt,
                clean,
            )
        for rival, (method, settings) in rivals.items():
            quality, taken = max(
                scored(functools.partial(padded, method, psf, s), spoilt, clean) for s in settings
            )
            print(f"| {rival}, at its best | {quality:.2f} dB | {duration(taken)} |", flush=True)


def luma_psnr(enlarge, pictures, factor):
    """On the luma of Rec. 601 in its studio range, less a border."""
    scores = []
    for picture in pictures:
        height, width = (side // factor for side in picture.shape[:2])
        clean = picture[: factor * height, : factor * width]
        small = np.array(Image.fromarray(clean).resize((width, height), Image.Resampling.BICUBIC))
        error = (enlarge(small, factor) - clean.astype(float))[factor:-factor, factor:-factor]
        error = error @ [0.299, 0.587, 0.114] if error.ndim == 3 else error
        scores.append(-10 * np.log10(np.mean(np.square(error * 219 / 255**2))))
    return f"{np.mean(scores):.2f}"


def bicubic(picture, factor):
    size = (factor * picture.shape[1], factor * len(picture))
    return np.array(Image.fromarray(picture).resize(size, Image.Resampling.BICUBIC))


def upscaling(set5, set12):
    methods = {"bicubic": bicubic, "descriptor": rc.upscale}
    with rc.threads(2):
        for retrieval in RETRIEVALS[1:]:
            dictionary = rc.PatchDictionary(retrieval=retrieval).fit(training_pictures())
            methods[retrieval] = functools.partial(rc.upscale, dictionary=dictionary)
    print("| Upscale | Set5 x2 | x3 | x4 | Set12 x2 | A colour megapixel at x2 |")
    for name, enlarge in methods.items():
        cells = [*(luma_psnr(enlarge, set5, k) for k in (2, 3, 4)), luma_psnr(enlarge, set12, 2)]
        taken = seconds(functools.partial(enlarge, mosaic(500, 500), 2))
        print(f"| {name} | {' | '.join(cells)} | {duration(taken)} |", flush=True)


def large():
    with tempfile.TemporaryDirectory() as folder:
        picture = np.clip(noisy([mosaic() / 255], 15)[0] * 255, 0, 255).astype(np.uint8)
        np.save(f"{folder}/noisy.npy", picture)
        started = time.perf_counter()
        peak = peak_megabytes(
            "import numpy as np, regioncov as rc\n"
            f"with rc.threads(2): rc.denoise(np.load('{folder}/noisy.npy'))"
        )
    taken = duration(time.perf_counter() - started)
    print(f"| Denoise 12 MP in colour, two threads | {peak:.0f} MB | {taken} |")


def run(data):
    set5, set12 = (
        [rc.read_image(path) for path in sorted((data / name).iterdir())]
        for name in ("set5", "set12")
    )
    denoising([picture / 255 for picture in set12])
    deblurring([picture / 255 for picture in set12])
    upscaling(set5, set12)
    large()
