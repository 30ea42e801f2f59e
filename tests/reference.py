"""The slow, obvious version of each kernel."""

import numpy as np
import scipy.linalg
import scipy.ndimage
import skimage.color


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
