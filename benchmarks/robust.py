"""The fast classic search with each estimator, beside the nine-scale search with `sample`."""

from functools import partial

import regioncov as rc
from regioncov.estimators.covariance import ESTIMATORS

from .inputs import recompressed, vga
from .measuring import compare, seconds


def run(_):
    picture = vga()[100:370, 80:560]
    find = partial(rc.find, picture[50:114, 221:285], recompressed(picture), method="classic")
    usual = seconds(find)
    for estimator in list(ESTIMATORS)[1:]:
        metric = "euclid" if estimator == "comedian-raw" else "riemann"
        one_scale = seconds(partial(find, scales=[1], estimator=estimator, metric=metric), 0.3)
        compare(
            f"`{estimator}`, 64 px in 480 x 270, one scale, four turns", one_scale, sample=usual
        )
