"""Curvature, the three code maps and collaborative representation, against textbook shapes and plain equations."""

import numpy as np
import pytest
from scipy import ndimage

from edge.recognition.arrays import DEPTH_PITCH
from edge.recognition.published.collaborative import Collaborative
from edge.recognition.published.curvature import curvature_image, curvatures
from edge.recognition.published.fusion import FUSION_SHAPE, fusion_codes, fusion_features
from edge.recognition.published.msmcc import gabor_responses, msmcc_codes

Y, X = (np.indices((128, 128)) - 64) * DEPTH_PITCH
INSIDE = np.s_[6:-6, 6:-6]
R = 50


@pytest.fixture(scope="module")
def depth():
    bumps = ndimage.gaussian_filter(np.random.default_rng(4).normal(size=(128, 128)), 2)
    return 250 + bumps + 0.3 * X - 0.2 * Y


@pytest.mark.parametrize(
    ("surface", "where", "mean", "gaussian", "sic", "st"),
    [
        pytest.param(-np.sqrt(R**2 - X**2 - Y**2), INSIDE, 1 / R, 1 / R**2, 8, 7, id="sphere"),
        pytest.param(np.sqrt(R**2 - X**2 - Y**2), INSIDE, -1 / R, 1 / R**2, 0, 1, id="bowl"),
        pytest.param(-np.sqrt(R**2 - X**2), INSIDE, 0.5 / R, 0, 6, 8, id="cylinder"),
        pytest.param(np.sqrt(R**2 - (0.6 * X + 0.8 * Y) ** 2), INSIDE, -0.5 / R, 0, 2, 2, id="oblique-trough"),
        pytest.param((X**2 - Y**2) / (2 * R), (64, 64), 0, -1 / R**2, 4, 6, id="saddle"),
        pytest.param(X * Y / R, (64, 64), 0, -1 / R**2, 4, 6, id="turned-saddle"),
    ],
)
def test_shapes_have_their_textbook_curvatures_and_codes(surface, where, mean, gaussian, sic, st):
    h, k = curvatures(250 + surface)
    np.testing.assert_allclose(h[where], mean, rtol=0.01, atol=1e-7)
    np.testing.assert_allclose(k[where], gaussian, rtol=0.01, atol=1e-9)
    shape_index, surface_type, _ = fusion_codes(h, k)
    assert np.all(shape_index[where] == sic)
    assert np.all(surface_type[where] + 1 == st)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("plane", [0 * X, 0 * X + 250, 0.3 * X - 0.7 * Y, 900 + 0.31 * X + 0.13 * Y])
def test_a_plane_is_flat_up_to_its_border(plane, dtype):
    h, k = curvatures(plane.astype(dtype))
    assert not h.any()
    assert not k.any()
    assert np.all(curvature_image(h) == 127.5)
    assert [np.unique(codes).tolist() for codes in fusion_codes(h, k)] == [[4], [4], [0]]


def test_curvature_is_in_millimetres_at_any_pitch():
    h, _ = curvatures(300 - np.sqrt(100**2 - (2 * X) ** 2 - (2 * Y) ** 2), pitch=2 * DEPTH_PITCH)
    np.testing.assert_allclose(h[INSIDE], 1 / 100, rtol=0.01)


def test_curvatures_equal_a_least_squares_quadric_fit(depth):
    binomial = np.poly([-1] * 6) / 64
    smooth = ndimage.correlate(np.pad(depth, 6, "reflect", reflect_type="odd"), np.outer(binomial, binomial))
    v, u = (np.indices((7, 7)).reshape(2, -1) - 3) * DEPTH_PITCH
    masks = np.linalg.pinv(np.c_[u, v, u * u / 2, v * v / 2, u * v, np.ones(49)])[:5]
    p, q, r, t, s = (ndimage.correlate(smooth, mask.reshape(7, 7))[INSIDE] for mask in masks)
    g = 1 + p * p + q * q
    h, k = curvatures(depth)
    np.testing.assert_allclose(h, ((1 + q * q) * r - 2 * p * q * s + (1 + p * p) * t) / (2 * g**1.5), atol=2e-4)
    np.testing.assert_allclose(k, (r * t - s * s) / g**2, atol=2e-4)


def test_geometric_codes_and_the_image_follow_their_equations(depth):
    h, k = curvatures(depth)
    index = 2 / np.pi * np.arctan2(h, np.sqrt(np.maximum(h * h - k, 0), dtype=float))
    sign_h, sign_k = (np.sign(c) * (abs(c) > zero * 2 * c.std()) for c, zero in ((h, 0.03), (k, 0.015)))
    sic, st, _ = fusion_codes(h, k)
    assert (sic != np.rint(4 * index) + 4).sum() <= 2  # rounding decides a pixel on the edge of a bin
    assert np.array_equal(st, 4 + 3 * sign_h - sign_k)
    np.testing.assert_allclose(curvature_image(h), (127.5 * (1 + (h - h.mean()) / h.std() / 4)).clip(0, 255), atol=1e-3)


def test_a_crease_is_dark_and_its_code_points_across_it():
    image = curvature_image(curvatures(250 + 0.3 * np.exp(-(X**2)))[0])
    assert image[64, 64] < 30 < 120 < image[64, 20]
    assert [msmcc_codes(image)[64, column] for column in (64, 20)] == [4, 0]


def test_folded_kernels_equal_32_separate_gabor_filters(depth):
    image = curvature_image(curvatures(depth)[0])
    windows = np.lib.stride_tricks.sliding_window_view(np.pad(image.astype(float), 17, "reflect"), (35, 35))
    y, x = np.indices((35, 35)) - 17
    bell = np.exp(-(x * x + y * y) / 2 / 5.6179**2) / (2 * np.pi * 5.6179**2)
    plain = np.zeros((8, 128, 128))
    for response, theta in zip(plain, np.arange(1, 9) * np.pi / 8, strict=True):
        for mu, weight in zip((0.1767, 0.1250, 0.0916, 0.0625), (0.2, 0.2, 0.3, 0.3), strict=True):
            gabor = bell * np.cos(2 * np.pi * mu * (x * np.cos(theta) + y * np.sin(theta)))
            response += weight * np.einsum("rcij,ij->rc", windows, gabor - gabor.mean())
    np.testing.assert_allclose(gabor_responses(image), plain, atol=1e-4)
    codes = (plain.round(8).argmax(axis=0) + 1) * (np.ptp(plain, axis=0) >= 3)
    assert (msmcc_codes(image) == codes).mean() > 0.9998


def test_features_count_nine_codes_in_100_blocks_from_the_top_left(depth):
    h, k = curvatures(depth)
    blocks = np.array(fusion_codes(h, k))[:, :120, :120].reshape(3, 10, 12, 10, 12, 1)
    features = fusion_features(h, k)
    assert (features.dtype, features.shape) == (np.uint8, FUSION_SHAPE)
    assert np.array_equal(features, (blocks == np.arange(9)).sum(axis=(2, 4)).reshape(3, 900))


@pytest.mark.parametrize(("count", "palms"), [(1, 1), (40, 12), (60, 60), (150, 30)])
def test_residuals_equal_ridge_regression_in_the_primal_and_the_dual(count, palms):
    rng = np.random.default_rng(5)
    counts = rng.integers(0, 145, (count + 3, 3, 90), np.uint8)
    samples, probes = counts[:count], counts[count - 1 :]
    labels = rng.permutation(np.r_[np.arange(palms), rng.integers(0, palms, count - palms)])
    plain = np.empty((4, palms, 3))
    for index in range(3):
        a, y = ((rows[:, index] / np.linalg.norm(rows[:, index], axis=1)[:, None]).T for rows in (samples, probes))
        x = np.linalg.inv(a.T @ a + 0.01 * np.eye(count)) @ a.T @ y
        for palm in range(palms):
            plain[:, palm, index] = np.linalg.norm(y - a @ (x * (labels == palm)[:, None]), axis=0)

    classifier = Collaborative(samples, labels)

    np.testing.assert_allclose(classifier.scores(probes), -plain @ [0.30, 0.35, 0.35], atol=1e-4)
    np.testing.assert_allclose(classifier.scores(probes, np.eye(3)), -plain, atol=1e-4)
    assert classifier.scores(probes)[0].argmax() == labels[-1]


def test_a_batch_of_probes_scores_as_each_does_alone():
    counts = np.random.default_rng(6).integers(0, 145, (140, 3, 90), np.uint8)
    classifier, probes = Collaborative(counts[:100], np.arange(100) // 3), counts[100:]
    alone = np.concatenate([classifier.scores(probe[None]) for probe in probes])
    np.testing.assert_allclose(classifier.scores(probes), alone, atol=1e-4)
