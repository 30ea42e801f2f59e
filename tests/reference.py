"""The slow, obvious version of each kernel."""

import itertools

import numpy as np
import scipy.linalg
import scipy.ndimage
import scipy.stats
import skimage.color
import sklearn.covariance


def matrix_function(matrix, function):
    values, vectors = np.linalg.eigh(matrix)
    return vectors * function(values) @ vectors.T


def distance(a, b, metric):
    if metric == "euclid":
        return np.linalg.norm(a - b)
    if metric == "logeuclid":
        return np.linalg.norm(matrix_function(a, np.log) - matrix_function(b, np.log))
    if metric == "riemann":
        return np.linalg.norm(np.log(scipy.linalg.eigvalsh(a, b)))
    mid, first, second = (np.linalg.slogdet(m)[1] for m in ((a + b) / 2, a, b))
    return np.sqrt(max(mid - (first + second) / 2, 0))


def features(rgb):
    """Every built-in feature of a float RGB picture, by name."""
    luma = rgb @ [0.299, 0.587, 0.114]
    smooth, first, second = np.array([1, 2, 1]) / 4, np.array([-1, 0, 1]) / 2, np.array([1, -2, 1])

    def stencil(down, across):
        return scipy.ndimage.correlate(luma, np.outer(down, across), mode="nearest")

    ix, iy = stencil(smooth, first), stencil(first, smooth)
    y, x = np.indices(luma.shape)
    lab = skimage.color.rgb2lab(rgb)
    return {
        "x": x,
        "y": y,
        "r": rgb[..., 0],
        "g": rgb[..., 1],
        "b": rgb[..., 2],
        "gray": luma,
        "ix": abs(ix),
        "iy": abs(iy),
        "signed_ix": ix,
        "signed_iy": iy,
        "ixx": abs(stencil(smooth, second)),
        "iyy": abs(stencil(second, smooth)),
        "ixy": abs(stencil(first, first)),
        "magnitude": np.hypot(ix, iy),
        "orientation": np.degrees(np.arctan2(abs(iy), abs(ix))),
        "lab_l": lab[..., 0],
        "lab_a": lab[..., 1],
        "lab_b": lab[..., 2],
    }


def box_covariance(feature_map, box):
    x0, y0, x1, y1 = box
    return np.atleast_2d(np.cov(feature_map[y0:y1, x0:x1].reshape(-1, feature_map.shape[2]).T))


def cell_map(rgb):
    """Raw cell vectors of (3, H, W) samples, whose outermost serve only the gradient."""
    red, green, blue = 0.4 * np.log(rgb.astype(float) + 0.08)
    light = (red + green + blue) / 3
    ix, iy = (scipy.ndimage.sobel(light, axis) / 8 for axis in (1, 0))
    y, x = 0.06 * np.indices(light.shape)
    planes = np.array(
        [x, y, light, 2 * (red - green), red + green - 2 * blue, ix, iy, np.hypot(ix, iy)]
    )
    cells = np.lib.stride_tricks.sliding_window_view(planes[:, 1:-1, 1:-1], (6, 6), (1, 2))[
        :, ::2, ::2
    ]
    means = cells.mean(axis=(3, 4), keepdims=True)
    covariances = np.einsum("irckl,jrckl->rcij", cells - means, cells - means) / 36
    factors = np.linalg.cholesky(covariances + 2e-4 * np.eye(8))
    entries = list(means[2:5, :, :, 0, 0])
    for i in range(2, 8):
        entries += [factors[..., i, j] / factors[..., i, i] for j in range(i)]
        entries.append(np.log(factors[..., i, i]))
    return np.array(entries)


def rank_covariance(x, correlation, robust=False):
    scales = robust_scales(x) / scipy.stats.norm.ppf(0.75) if robust else x.std(axis=0, ddof=1)
    varies, matrix = np.ptp(x, axis=0) > 0, np.zeros((x.shape[1],) * 2)
    for i, j in itertools.product(np.flatnonzero(varies), repeat=2):
        matrix[i, j] = correlation(x[:, i], x[:, j]).statistic * scales[i] * scales[j]
    return matrix


def robust_scales(x):
    deviations = abs(x - np.median(x, axis=0))
    mads, means = np.median(deviations, axis=0), deviations.mean(axis=0)
    return np.where(mads > 1e-9 * means, mads, means)


def comedian_raw(x):
    y = x - np.median(x, axis=0)
    return np.median(y[:, :, None] * y[:, None, :], axis=0)


def comedian(x):
    scales = robust_scales(x)
    y = (x - np.median(x, axis=0)) / np.where(scales > 0, scales, 1)
    axes = np.linalg.eigh(np.median(y[:, :, None] * y[:, None, :], axis=0))[1]
    spreads = scipy.stats.median_abs_deviation(y @ axes)
    return np.outer(scales, scales) * (axes * spreads**2 @ axes.T)


def ledoit_wolf(x):
    varies, result = np.flatnonzero(np.ptp(x, axis=0)), np.atleast_2d(np.cov(x.T))
    if len(varies) < 2:
        return result
    y, m, off = (
        scipy.stats.zscore(x[:, varies], ddof=1),
        len(x) - 1,
        ~np.eye(len(varies), dtype=bool),
    )
    s = y.T @ y / m
    r, deviations = s[off].mean(), x[:, varies].std(axis=0, ddof=1)
    f, p, h = np.where(off, r, s), (y**2).T @ y**2 / m - s**2, (y**3).T @ y / m - s
    gap = m * np.square(s - f).sum()
    delta = np.clip((p.sum() - np.trace(p) - r * h[off].sum()) / gap, 0, 1) if gap else 0
    result[np.ix_(varies, varies)] = (delta * f + (1 - delta) * s) * np.outer(
        deviations, deviations
    )
    return result


ESTIMATORS = {
    "sample": lambda x: np.atleast_2d(np.cov(x.T)),
    "spearman": lambda x: rank_covariance(x, scipy.stats.spearmanr),
    "spearman-mad": lambda x: rank_covariance(x, scipy.stats.spearmanr, robust=True),
    "kendall": lambda x: rank_covariance(x, scipy.stats.kendalltau),
    "kendall-mad": lambda x: rank_covariance(x, scipy.stats.kendalltau, robust=True),
    "comedian": comedian,
    "comedian-raw": comedian_raw,
    "ledoit-wolf": ledoit_wolf,
    "ledoit-wolf-identity": lambda x: sklearn.covariance.ledoit_wolf(x)[0] * len(x) / (len(x) - 1),
}
