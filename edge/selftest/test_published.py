"""Known answers for the two published methods, each of which can be worked out on paper."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from edge.recognition.arrays import DEPTH_PITCH, ROI_SIZE, Array
from edge.recognition.published.collaborative import RIDGE, Collaborative
from edge.recognition.published.curvature import curvature_image, curvatures
from edge.recognition.published.histograms import block_histograms
from edge.recognition.published.ldp import ldp_codes
from edge.recognition.published.msmcc import DIRECTIONS, msmcc_codes
from edge.recognition.published.pnn import PNN, SIGMA
from edge.recognition.published.shape_index import shape_index_codes
from edge.recognition.published.surface_type import surface_types

MIDDLE = ROI_SIZE // 2
Y, X = np.indices((ROI_SIZE, ROI_SIZE)) - MIDDLE
RADIUS = 50.0  # millimetres


def test_ldp_codes() -> None:
    """Kirsch masks 0 to 7 respond with −399, −503, 97, 313, 537, 161, 97 and −303: the strongest are 4, 1 and 0."""
    patch = np.array([[85, 32, 26], [53, 50, 10], [60, 38, 45]], np.uint8)
    assert ldp_codes(patch)[1, 1] == 1 << 4 | 1 << 1 | 1 << 0


def test_block_histograms() -> None:
    halves = (X >= 0).astype(np.uint8)
    assert_array_equal(block_histograms(halves, MIDDLE, 2), MIDDLE**2 * np.array([1, 0, 0, 1, 1, 0, 0, 1]))


def test_pnn() -> None:
    """χ² from (30, 10) is 0 to itself, and 20²/40 + 20²/40 = 20 to (10, 30)."""
    scores = PNN(np.array([[30, 10], [10, 30]]), np.array([0, 1])).scores(np.array([[30, 10]]))
    assert_allclose(scores, [[0, -20 / SIGMA]], atol=1e-5)


@pytest.mark.parametrize(("across", "down"), [(1, 1), (1, 0), (1, -1)], ids=["sphere", "cylinder", "saddle"])
def test_curvature(across: int, down: int) -> None:
    """At the origin, z = (a·x² + b·y²)/2R has H = (a + b)/2R and K = ab/R²."""
    mean, gaussian = curvatures(300 + (across * X**2 + down * Y**2) * DEPTH_PITCH**2 / (2 * RADIUS))
    at_origin = mean[MIDDLE, MIDDLE] * RADIUS, gaussian[MIDDLE, MIDDLE] * RADIUS**2
    assert_allclose(at_origin, ((across + down) / 2, across * down), atol=0.01)


def test_surface_type_and_shape_index() -> None:
    """A cap, a ridge, a saddle, a rut and a cup, from their principal curvatures."""
    first, second = np.array([[[1, 1, 1, 0, -1]], [[1, 0, -1, -1, -1]]], np.float32)
    mean, gaussian = (first + second) / 2, first * second
    assert_array_equal(surface_types(mean, gaussian), [[6, 7, 5, 1, 0]])
    assert_array_equal(shape_index_codes(mean, gaussian), [[8, 6, 4, 2, 0]])


def test_mean_curvature_image() -> None:
    """One standard deviation is a quarter of the way from mid-grey to black or white."""
    assert_allclose(curvature_image(np.array([[2, 4]], np.float32)), [[95.625, 159.375]], atol=1e-3)


def test_msmcc_directions() -> None:
    def ripple(direction: int) -> Array:
        angle = direction * np.pi / DIRECTIONS
        return np.asarray(128 + 100 * np.cos(2 * np.pi * (X * np.cos(angle) + Y * np.sin(angle)) / 8), np.float32)

    directions = list(range(1, DIRECTIONS + 1))
    assert [msmcc_codes(ripple(direction))[MIDDLE, MIDDLE] for direction in directions] == directions


def test_collaborative_representation() -> None:
    """Among orthogonal samples, a probe equal to one leaves it a residual of λ/(1 + λ), and the others 1."""
    samples = np.repeat(7 * np.eye(2, 4, dtype=np.uint8)[:, None], 3, axis=1)
    scores = Collaborative(samples, np.array([0, 1])).scores(samples[:1])
    assert_allclose(scores, [[-RIDGE / (1 + RIDGE), -1]], atol=1e-4)
