import numpy as np
from scipy.sparse.linalg import cg

from regioncov.runtime.conjugate_gradient import conjugate_gradient_steps
from tests.helpers import random_spd


def solution(*arguments, **options):
    return sum(length * way for length, way in conjugate_gradient_steps(*arguments, **options))


def test_takes_scipys_steps():
    a, b = random_spd(1, 12)[0], np.arange(12.0)
    inverse = np.diag(1 / np.diag(a))
    found = solution(a.__matmul__, b.copy(), 4, precondition=inverse.__matmul__)
    np.testing.assert_allclose(found, cg(a, b, M=inverse, maxiter=4)[0])


def test_solves_several_systems_at_once():
    a, b = random_spd(3, 4), np.arange(12.0).reshape(3, 4, 1)
    found = solution(a.__matmul__, b.copy(), 5, dot=lambda x, y: (x * y).sum(1, keepdims=True))
    np.testing.assert_allclose(found, np.linalg.solve(a, b), rtol=1e-6)


def test_stops_when_there_is_nothing_to_solve():
    assert not list(conjugate_gradient_steps(np.negative, np.zeros(3), 5))
