"""Ranks, and the covariances made of a rank correlation and each feature's scale."""

from collections.abc import Callable

import numpy as np

from ..runtime.arrays import Floats, Ints
from ..runtime.compiling import kernel
from .columns import center, empty_columns, products, variances
from .kendall import concordances
from .medians import robust_scales

_PLACES, _MAGNITUDE = 2048, 2**63 - 1
_MAD_TO_DEVIATION = 1.482602218505602  # For normal samples.

type Correlation = Callable[[Floats, int], Floats]


def _ranked(columns: Floats, n: int) -> tuple[Floats, Ints]:
    """Average ranks minus their mean, and the order that sorts each column."""
    ranks, length = empty_columns(len(columns), columns.shape[1], n), columns.shape[2]
    if n > _PLACES:
        order = np.argsort(columns[:, :, :n], axis=2)
    else:
        # Sorting values is three times as quick as sorting indices, so each carries its own.
        order = np.empty((*columns.shape[:2], n), np.int64)
        _sort_keys(columns.reshape(-1, length).view(np.int64), order.reshape(-1, n))
        order.sort(axis=2)
        _finish_order(columns.reshape(-1, length), order.reshape(-1, n))
    _average_ranks(
        columns.reshape(-1, length),
        order.reshape(-1, n),
        np.empty(n, np.int64),
        ranks.reshape(-1, length),
    )
    return ranks, order


def spearman(columns: Floats, n: int) -> Floats:
    return products(_ranked(columns, n)[0])


def kendall(columns: Floats, n: int) -> Floats:
    return concordances(*_ranked(columns, n))


def scaled(association: Correlation, columns: Floats, n: int, *, robust: bool) -> Floats:
    """Normalise an association to a correlation, and multiply it by both scales.

    Both associations are Gram matrices, so this is Spearman's rho or tau-b, and semi-definite.
    """
    matrices = association(columns, n)
    if robust:
        scales = _MAD_TO_DEVIATION * robust_scales(columns, n)
    else:
        center(columns, n)
        scales = np.sqrt(variances(columns, n))
    own = np.einsum("idd->id", matrices)
    factors = scales / np.sqrt(np.where(own > 0, own, np.inf))
    matrices *= factors[:, :, None] * factors[:, None, :]
    return matrices


@kernel
def _sort_keys(bits: Ints, keys: Ints) -> None:
    """Integers that sort as the floats do, with the index in place of the last bits."""
    for index in range(len(keys)):
        for k in range(keys.shape[1]):
            value = bits[index, k]
            keys[index, k] = (value ^ (value >> 63 & _MAGNITUDE)) & -_PLACES | k


@kernel
def _finish_order(columns: Floats, keys: Ints) -> None:
    """Keep the indices, and put right by insertion what differed only in those last bits."""
    for index in range(len(keys)):
        values, order, largest = columns[index], keys[index], -np.inf
        for place in range(len(order)):
            k, hole = order[place] & (_PLACES - 1), place
            if values[k] < largest:
                while hole > 0 and values[order[hole - 1]] > values[k]:
                    order[hole] = order[hole - 1]
                    hole -= 1
            order[hole], largest = k, max(largest, values[k])


@kernel
def _average_ranks(columns: Floats, orders: Ints, firsts: Ints, ranks: Floats) -> None:
    """A tie's rank is the mean of its first and last places, which one pass each way finds."""
    n = orders.shape[1]
    for index in range(len(columns)):
        values, order, out = columns[index], orders[index], ranks[index]
        first, previous = 0, np.nan
        for place in range(n):
            value = values[np.uint64(order[place])]
            first = firsts[place] = first if value == previous else place
            previous = value
        end, following = n, -1
        for place in range(n - 1, -1, -1):
            first = firsts[place]
            end, following = end if first == following else place + 1, first
            out[np.uint64(order[place])] = 0.5 * (first + end - n)
