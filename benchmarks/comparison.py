"""Tamayo-Arango's comparison of estimators and metrics, clean and with impulse noise."""

import tempfile

import numpy as np
from PIL import Image

import regioncov as rc

from .inputs import photographs
from .pairs import FIXED, table_of

NEEDS_DATA = True
FIVE = ["sample", "comedian", "spearman", "kendall", "ledoit-wolf"]


def cut_out(path, side):
    image = Image.open(path).convert("RGBA")
    image = image.crop(image.getchannel("A").getbbox())
    return image.resize([max(8, round(n * side / max(image.size))) for n in image.size])


def planted(data, folder):
    """Five objects, each on a plain ground as the example, and in five scenes in another view."""
    rng, grounds = np.random.default_rng(0), photographs()
    for name in sorted({path.name.split("-")[0] for path in data.glob("cutouts/*.png")})[1::3]:
        views = sorted(data.glob(f"cutouts/{name}-*.png"))
        example = cut_out(views[2], 96)
        ground = Image.new("RGBA", example.size, (128, 128, 128))
        Image.alpha_composite(ground, example).save(f"{folder}/{name}.png")
        for index, view in enumerate([0, 1, 3, 4, 1]):
            scene = Image.fromarray(grounds[rng.integers(len(grounds))]).resize((280, 210))
            thing = cut_out(views[view], 96 * rng.uniform(0.7, 1.3)).rotate(
                90 * (index == 4), expand=True
            )
            x, y = rng.integers(0, np.subtract(scene.size, thing.size)).tolist()
            scene.paste(thing, (x, y), thing)
            scene.save(path := f"{folder}/{name}-{index}.png")
            yield (
                f"{folder}/{name}.png",
                None,
                path,
                (x, y, x + thing.width, y + thing.height),
                name,
            )


def report(title, table, estimators=FIVE, **options):
    result = rc.evaluate(table, methods="classic", estimators=estimators, **options)
    columns = list(dict.fromkeys((setting.metric, setting.noise) for setting in result.settings))
    areas = {(row["estimator"], row["metric"], row["noise"]): row["auc"] for row in result.summary}
    fronts = {column: result.front(*column) for column in columns}
    print(f"\n{title}: AUC (points on the Pareto front), as {columns}")
    for name in estimators:
        cells = (f"{areas[name, *c]:.2f} ({fronts[c][name][:, 2].sum():.0f})" for c in columns)
        print(f"| `{name}` | {' | '.join(cells)} |")
    for row in result.regressions:
        print(*(f"{k} {v:.3g}" if isinstance(v, float) else v for k, v in row.items()), sep=", ")
    print(result.verdict, flush=True)


def run(data):
    pairs = data / "pairs/cases.csv"
    with rc.threads(2), tempfile.TemporaryDirectory() as folder:
        report(
            "The paper's protocol",
            table_of(folder, planted(data, folder)),
            max_side=70,
            exhaustive=True,
        )
        report("Pairs, fast", pairs, [*FIVE, "kendall-mad"], **FIXED)
        for exhaustive in (False, True):
            title = f"Pairs at 160 px, {'exhaustive' if exhaustive else 'fast'}"
            report(
                title,
                pairs,
                FIVE[1:],
                metrics="riemann",
                max_side=160,
                exhaustive=exhaustive,
                **FIXED,
            )
