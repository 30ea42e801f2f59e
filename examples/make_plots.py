"""Make the Matplotlib figures in the docs, from CC0 and public-domain photographs."""

import tempfile
from pathlib import Path

import numpy as np
import skimage.data
import skimage.filters
import skimage.morphology
from matplotlib.figure import Figure
from matplotlib.patches import Rectangle
from PIL import Image
from scipy import ndimage

import regioncov as rc
from regioncov.cells.descriptor import CELL, STRIDE, cell_maps, project
from regioncov.cells.sampling import blur_at, upright_poses
from regioncov.learn import Detector, ImageClassifier

DOCS = Path(__file__).parents[1] / "docs"
COFFEE = skimage.data.coffee()
SPOON = (312, 215, 412, 335)


def canvas(width, height):
    return Figure((width, height), dpi=90, layout="constrained")


def save(figure, name):
    figure.savefig(DOCS / name, pil_kwargs={"quality": 85} if name.endswith("jpg") else {})
    if name.endswith("png"):
        Image.open(DOCS / name).convert("RGB").quantize(128).save(DOCS / name, optimize=True)


def show(axes, pixels, title, **style):
    axes.set_axis_off()
    axes.set_title(title, fontsize=10)
    return axes.imshow(pixels, **{"cmap": "gray", **style})


def outline(axes, box, colour="lime"):
    x0, y0, x1, y1 = box
    axes.add_patch(Rectangle((x0 - 0.5, y0 - 0.5), x1 - x0, y1 - y0, fill=False, ec=colour, lw=2))


def crop(pixels, box):
    return pixels[box[1] : box[3], box[0] : box[2]]


def descriptor():
    """A region, its nine feature maps, and their correlation matrix."""
    figure, names = canvas(10, 3.6), rc.feature_names("tuzel")
    left, middle, right = figure.subfigures(1, 3, width_ratios=[1.1, 0.8, 1.2])
    show(axes := left.subplots(), COFFEE[:, 130:530], "A region")
    outline(axes, np.subtract(SPOON, [130, 0, 130, 0]))
    maps = crop(rc.feature_map(COFFEE), SPOON).transpose(2, 0, 1)
    for axes, name, values in zip(middle.subplots(3, 3).flat, names, maps, strict=True):
        show(axes, values, name, vmax=np.percentile(values, 99))
    matrix = rc.describe(COFFEE, SPOON)
    deviations, axes = np.sqrt(matrix.diagonal()), right.subplots()
    shown = axes.imshow(matrix / np.outer(deviations, deviations), cmap="RdBu_r", vmin=-1, vmax=1)
    axes.set_title("Their covariance, as correlations", fontsize=10)
    axes.set_xticks(range(9), names)
    axes.set_yticks(range(9), names)
    right.colorbar(shown, shrink=0.8)
    save(figure, "descriptor.jpg")


def distances():
    """The distance from one box to a box at every position."""
    query = (500, 290, 548, 338)
    corners = np.mgrid[0:353:4, 0:553:4][::-1].transpose(1, 2, 0)
    boxes = np.concatenate([corners, corners + 48], axis=2).reshape(-1, 4)
    measured = rc.distance(rc.describe(COFFEE, query), rc.describe(COFFEE, boxes))
    figure = canvas(10, 3.3)
    left, right = figure.subplots(1, 2)
    show(left, COFFEE, "A box of wood")
    outline(left, query)
    title, style = "Its distance to the box at each position", {"cmap": "magma_r", "vmax": 8}
    shown = show(right, measured.reshape(corners.shape[:2]), title, **style)
    figure.colorbar(shown, label="riemann", shrink=0.8)
    save(figure, "distances.jpg")


def cells():
    """Four of the 36 entries of each cell's vector, and its length after whitening."""
    scene, spacing = rc.Scene(COFFEE), 3
    shape = ((np.array(COFFEE.shape[:2]) / spacing - CELL) // STRIDE).astype(int).tolist()
    poses, colours = (
        upright_poses(np.array([[300, 200]]), spacing),
        scene.pyramid.colours(grey=False),
    )
    raw = cell_maps(scene.pyramid, poses, blur_at(spacing), tuple(shape), colours)[0]
    whitened = project(raw.reshape(len(raw), -1), scene.statistics(spacing, False, 1).whitening)
    figure = canvas(10, 4.8)
    panels = figure.subplots(2, 3).ravel()
    show(panels[0], COFFEE, "The image, and the size of one cell")
    outline(panels[0], (360, 260, 360 + CELL * spacing, 260 + CELL * spacing))
    show(panels[1], raw[0], "Mean lightness")
    show(panels[2], raw[1], "Mean of red minus green")
    reach = np.abs(raw[3]).max()
    show(panels[3], raw[3], "Slope of lightness along x", cmap="RdBu_r", vmin=-reach, vmax=reach)
    show(panels[4], raw[5], "Texture: what the slopes leave")
    show(panels[5], whitened[-1].reshape(shape) ** 0.5, "Length after whitening", cmap="magma")
    save(figure, "cells.jpg")


def estimators():
    """Ellipses of two deviations, for the red and green of a region with impulse noise."""
    random, clean = np.random.default_rng(0), crop(COFFEE, (480, 250, 600, 400))
    hit = random.random(clean.shape) < 0.1
    noisy = np.where(hit, random.choice([0, 255], clean.shape), clean).astype(np.uint8)
    figure = canvas(9, 3.8)
    left, axes = figure.subplots(1, 2, width_ratios=[1, 2.2])
    show(left, noisy, "10% impulse noise")
    samples = {"clean": clean[..., :2].reshape(-1, 2), "noisy": noisy[..., :2].reshape(-1, 2)}
    axes.scatter(*samples["noisy"][::6].T, s=2, c="0.7")
    angles = np.linspace(0, 2 * np.pi, 200)
    for kind, estimator, style in [
        ("clean", "sample", "k--"),
        ("noisy", "sample", "C3"),
        ("noisy", "kendall", "C1"),
        ("noisy", "kendall-mad", "C0"),
    ]:
        root = np.linalg.cholesky(rc.covariance(samples[kind], estimator=estimator))
        points = np.median(samples[kind], axis=0) + 2 * (root @ [np.cos(angles), np.sin(angles)]).T
        axes.plot(*points.T, style, label=f"{estimator}, {kind}")
    axes.set(xlabel="Red", ylabel="Green", aspect="equal")
    axes.legend(loc="center left", bbox_to_anchor=(1, 0.5), frameon=False)
    save(figure, "estimators.png")


def classified():
    """Squares from the right of three textures, classified from two squares each of the left."""
    textures = {name: getattr(skimage.data, name)() for name in ("brick", "grass", "gravel")}
    known = [(name, t[y : y + 128, :128]) for name, t in textures.items() for y in (0, 256)]
    model = ImageClassifier().fit([square for _, square in known], [name for name, _ in known])
    new = [t[y : y + 128, 384:] for y in (100, 384) for t in textures.values()]
    figure = canvas(9, 3.9)
    rows = {"Training": known, "Predicted": zip(model.predict(new), new, strict=True)}
    for part, (title, row) in zip(figure.subfigures(2), rows.items(), strict=True):
        part.supylabel(title, fontsize=11)
        for axes, (name, square) in zip(part.subplots(1, 6), row, strict=True):
            show(axes, square, name, vmin=0, vmax=255)
    save(figure, "classified.jpg")


def searched():
    """The nearest images to a rotated, cropped and dimmed copy."""
    names = ("astronaut", "chelsea", "coffee", "rocket", "hubble_deep_field", "retina", "brick")
    rotated = Image.fromarray(skimage.data.chelsea()).rotate(25).crop((90, 50, 360, 250))
    query = (np.array(rotated) * 0.8).astype(np.uint8)
    figure = canvas(10, 2)
    panels = figure.subplots(1, 5)
    show(panels[0], query, "The query")
    with tempfile.TemporaryDirectory() as folder, rc.Index(f"{folder}/photos.db") as index:
        for name in names:
            Image.fromarray(getattr(skimage.data, name)()).save(f"{folder}/{name}.jpg")
        index.add(folder)
        for axes, hit in zip(panels[1:], index.search(query, k=4), strict=True):
            show(axes, rc.read_image(hit.path), f"Distance {hit.distance:.2f}")
    save(figure, "searched.jpg")


def detected():
    """Trained on the upper coins, which their edges label, and tried on the lower ones."""
    known, new = np.split(coins := skimage.data.coins(), [153])
    edges = ndimage.binary_closing(skimage.filters.sobel(coins) > 0.06)
    solid = ndimage.binary_opening(ndimage.binary_fill_holes(edges), skimage.morphology.disk(9))
    parts = ndimage.find_objects(ndimage.label(solid[: len(known)])[0])
    boxes = [(x.start, y.start, x.stop, y.stop) for y, x in parts]
    found = Detector().fit([known], [boxes]).find(new)
    figure = canvas(10, 2.4)
    panels = [(known, "Training", boxes), (new, "Detected", found.xyxy)]
    for axes, (pixels, title, own) in zip(figure.subplots(1, 2), panels, strict=True):
        show(axes, pixels, title)
        for box in own:
            outline(axes, box)
    save(figure, "detected.jpg")


def semantic():
    """A cup that is mirrored, squashed and dimmed. It needs the extra `semantic`."""
    cup, scene = crop(COFFEE, (165, 10, 420, 310)), Image.fromarray(skimage.data.rocket())
    changed = (cup[:, ::-1] * [0.7, 0.62, 0.55]).astype(np.uint8)
    scene.paste(Image.fromarray(changed).resize((170, 120)), (110, 250))
    found = rc.find(cup, scene, method="semantic")
    figure = canvas(8, 3.6)
    left, right = figure.subplots(1, 2, width_ratios=[1, 2.4])
    show(left, cup, "The example")
    show(right, scene, f"Found, with a score of {found.score[0]:.2f}")
    outline(right, found.xyxy[0])
    save(figure, "semantic.jpg")


def study():
    """How the distance from the original grows with three changes, for three feature sets."""
    names = ("astronaut", "chelsea", "coffee", "rocket", "hubble_deep_field", "retina")
    transforms = {"rotation": range(10, 360, 10), "blur": range(2, 41, 2)}
    transforms["brightness"] = np.arange(-9, 10) / 10
    features = ["all", "xy+rgb", "rgb+lab"]
    images = [getattr(skimage.data, name)() for name in names]
    rows = rc.study(images, transforms=transforms, features=features, metrics=["riemann"]).within
    figure = canvas(10, 3)
    for axes, transform in zip(figure.subplots(1, 3), transforms, strict=True):
        for chosen in features:
            curve = [r for r in rows if (r["transform"], r["features"]) == (transform, chosen)]
            axes.plot([r["value"] for r in curve], [r["distance"] for r in curve], label=chosen)
        axes.set(xlabel=transform, ylim=0)
    figure.supylabel("riemann distance", fontsize=10)
    figure.legend(*axes.get_legend_handles_labels(), title="Features", loc="outside right center")
    save(figure, "study.png")


if __name__ == "__main__":
    for plot in (descriptor, distances, cells, estimators, study):
        plot()
    for plot in (searched, classified, detected, semantic):
        plot()
