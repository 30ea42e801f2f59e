import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import expm
from skimage.transform import SimilarityTransform

from regioncov.cells.homographies import homographies

small = st.floats(-0.5, 0.5)


@given(scale=st.floats(0.1, 8), radians=st.floats(-7, 7), along=small, diagonal=small, tilt=small)
def test_a_pose_is_a_slant_and_then_a_similarity(scale, radians, along, diagonal, tilt):
    slant = np.eye(3)
    # A symmetric matrix of determinant 1 is the exponential of one with no trace.
    length = np.hypot(along, diagonal) + 1e-300
    logarithm = np.array([[along, diagonal], [diagonal, -along]]) * np.arcsinh(length) / length
    slant[:2, :2], slant[2, :2] = expm(logarithm), (tilt, -tilt)
    placing = SimilarityTransform(scale=scale, rotation=-radians, translation=(30, 40)).params
    pose = [30, 40, scale, radians, along, diagonal, tilt, -tilt]
    np.testing.assert_allclose(homographies(np.array([pose]))[0], placing @ slant, atol=1e-9)
