"""Kendall's tau: concordant minus discordant pairs, for every two columns.

Up to some thousands of samples, each column's order of every pair of samples is kept as bits, and
two columns are compared by XOR and counting bits. Taller data is counted with a Fenwick tree.
"""

import numpy as np

from ..runtime.arrays import Array, Floats, Ints, aligned, round_up
from ..runtime.compiling import inline, kernel, step
from ..runtime.lanes import Lanes, View, count_bits, full, lane_bits, lanes, sum_lanes
from ..runtime.pool import for_slices, imap

_WORD, _WORDS = 64, 8
_CACHED_WORDS = 2**16
_BITS_PER_TASK = 2**32


def concordances(ranks: Floats, order: Ints) -> Floats:
    """(items, d, d). A diagonal entry is thus the number of its column's untied pairs."""
    items, d, n = order.shape
    sums = np.zeros((items, d, d))
    if n > min(800 * d, 20_000):

        def count_rows(rows: slice) -> None:
            _count_by_tree(
                ranks, order, rows.start, rows.stop, np.empty((3, n + 1), np.int32), sums
            )

        for_slices(count_rows, d, 1)
    else:
        padded = aligned(items, d, round_up(n, _WORD) + _WORD, dtype=np.int16, zero=True)
        np.multiply(ranks[:, :, :n], 2, out=padded[:, :, :n], casting="unsafe")
        tied = np.einsum("idn,idn->i", ranks, ranks) < d * (n**3 - n) / 12 - 0.25
        size = round_up(max(_CACHED_WORDS // (2 * d), 128, n // _WORD + 1), _WORDS) | _WORDS

        def count_lags(lags: range) -> Floats:
            part, bits = np.zeros_like(sums), aligned(2, d, size, dtype=np.int64)
            _count_by_bits(padded, n, tied, lags.start, lags.stop, bits, part)
            return part

        span = max(_BITS_PER_TASK // (items * d * d * n), 64)
        for part in imap(count_lags, [range(lag, min(lag + span, n)) for lag in range(1, n, span)]):
            sums += part
    return sums + np.tril(sums, -1).transpose(0, 2, 1)


@inline
def _disagreements(above: View, i: int, j: int, last: int, words: int) -> tuple[Lanes, ...]:
    a = b = c = d = full(above, 0)
    for k in range(0, words, _WORDS):
        own = above[i, k]
        a, b = a + count_bits(own ^ above[j, k]), b + count_bits(own ^ above[min(j + 1, last), k])
        c += count_bits(own ^ above[min(j + 2, last), k])
        d += count_bits(own ^ above[min(j + 3, last), k])
    return a, b, c, d


@step
def _tally(bits: Array, words: int, pairs: int, tied: bool, sums: Floats) -> None:
    d = len(sums)
    above, untied = lanes(bits[0], _WORDS), lanes(bits[1], _WORDS)
    for i in range(d):
        for word in range(words, words + -words % _WORDS):
            bits[0, i, word] = bits[1, i, word] = 0
    for j in range(0, d, 4):  # Four columns stay in the nearest cache while the rest stream past.
        for i in range(j, d):
            if not tied:
                counts = _disagreements(above, i, j, i, words)
                for other in range(min(4, i + 1 - j)):
                    sums[i, j + other] += pairs - 2 * sum_lanes(counts[other])
                continue
            for other in range(j, min(j + 4, i + 1)):
                both = opposed = full(above, 0)
                for k in range(0, words, _WORDS):
                    counted = untied[i, k] & untied[other, k]
                    both += count_bits(counted)
                    opposed += count_bits(counted & (above[i, k] ^ above[other, k]))
                sums[i, other] += sum_lanes(both - opposed - opposed)


@kernel
def _count_by_bits(
    ranks: Array, n: int, tied: Array, first: int, end: int, bits: Array, sums: Floats
) -> None:
    """Pairs are listed by how far apart their samples are, as many lags at a time as fit."""
    for item in range(len(ranks)):
        lag = first
        while lag < end:
            start, words, pairs = lag, 0, 0
            while lag < end and words + (n - lag + _WORD - 1) // _WORD <= bits.shape[2]:
                words, pairs, lag = words + (n - lag + _WORD - 1) // _WORD, pairs + n - lag, lag + 1
            for i in range(ranks.shape[1]):
                column, above, untied = lanes(ranks[item, i], _WORD), bits[0, i], bits[1, i]
                word = np.uint64(0)
                for apart in range(start, lag):
                    for k in range(0, n - apart, _WORD):
                        earlier, later = column[k], column[k + apart]
                        above[word] = lane_bits(earlier > later)
                        if tied[item]:
                            untied[word] = ~lane_bits(earlier == later)
                        word += np.uint64(1)
                    spare = (n - apart) % _WORD
                    if spare:
                        above[int(word) - 1] &= (1 << spare) - 1
                        untied[int(word) - 1] &= (1 << spare) - 1
            _tally(bits, words, pairs, tied[item], sums[item])


@kernel
def _count_by_tree(
    ranks: Floats, order: Ints, first: int, end: int, work: Array, sums: Floats
) -> None:
    """Go up column i, counting how many earlier samples lie below and above in column j."""
    n, tree, equal, levels = order.shape[2], work[0], work[1], work[2]
    for item in range(len(ranks)):
        for i in range(first, end):
            own, ascending = ranks[item, i], order[item, i]
            for j in range(i + 1):
                tree[:], equal[:] = 0, 0
                for place in range(n):
                    levels[place] = int(ranks[item, j, ascending[place]] + 0.5 * (n + 1))
                start = total = 0
                while start < n:
                    # The samples that tie in column i end where their average rank says.
                    stop = int(2 * own[ascending[start]]) + n - start
                    for place in range(start, stop):
                        node, below = levels[place] - 1, 0
                        while node > 0:
                            below, node = below + tree[node], node & (node - 1)
                        total += below - (start - below - equal[levels[place]])
                    for place in range(start, stop):
                        node = np.int64(levels[place])
                        equal[node] += 1
                        while node <= n:
                            tree[node] += 1
                            node += node & -node
                    start = stop
                sums[item, i, j] = total
