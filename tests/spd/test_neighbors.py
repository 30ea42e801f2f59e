import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import regioncov as rc
from tests.helpers import METRICS, photo, random_boxes, random_spd


def assert_equals_brute_force(queries, database, k, metric):
    table = rc.distance(queries[:, None], database, metric=metric)
    expected = np.argsort(table, axis=1, kind="stable")[:, :k]
    for distances, indices in (
        rc.nearest(queries, database, k=k, metric=metric),
        rc.Neighbors(database, metric=metric).query(queries, k),
    ):
        np.testing.assert_array_equal(indices, expected)
        np.testing.assert_allclose(distances, np.take_along_axis(table, expected, axis=1), 1e-12)


@pytest.mark.parametrize("metric", METRICS)
def test_real_descriptors_with_singular_ones_and_duplicates(metric):
    parts = [
        rc.describe(photo(name), random_boxes(1500, 512, 512)) for name in ("astronaut", "camera")
    ]
    database = np.concatenate([*parts, parts[0][:200], np.zeros((40, 9, 9))])
    others = rc.describe(photo("coffee"), random_boxes(20, 600, 400))
    assert_equals_brute_force(np.concatenate([database[::101], others]), database, 10, metric)


@pytest.mark.parametrize("metric", METRICS)
@given(
    count=st.integers(1, 200),
    asked=st.integers(0, 9),
    d=st.integers(1, 7),
    share=st.floats(0, 1),
    factor=st.sampled_from([1, 1e-12, 1e40]),
)
def test_any_sizes(metric, count, asked, d, share, factor):
    k = max(1, round(share**3 * count))
    assert_equals_brute_force(factor * random_spd(asked, d, 1), random_spd(count, d), k, metric)


def test_a_single_query_and_a_bad_k():
    database = random_spd(5, 3)
    assert rc.nearest(database[3], database)[1].tolist() == [[3]]
    with pytest.raises(ValueError, match="k must be from 1 to the database's size, 5"):
        rc.nearest(database, database, k=6)
