import cv2
import numpy as np
import pytest
from scipy import ndimage

from edge.recognition.capture import acquire
from edge.recognition.matching import verifier
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.threshold import PROMISING
from tests.recognition.rois import palm, roi


def field(values):
    return Probe(acquire(roi(values)), None).field.fine


def test_the_strided_correlation_equals_its_definition():
    rng = np.random.default_rng(0)
    probe, codes = rng.normal(size=(6, 64, 64)).astype(np.float32), rng.integers(-1, 2, (2, 6, 30, 30), np.int8)
    fast = verifier.Verifier(probe, verifier.PoseGrid(4, [(5, 1)])).correlations(codes)
    padded = np.pad(probe, ((0, 0), (4, 4), (4, 4)))
    for row, column in np.ndindex(9, 9):
        products = codes * padded[:, row + 2 : row + 62 : 2, column + 2 : column + 62 : 2]
        plain = products.reshape(2, 6, 5, 6, 5, 6).mean(axis=(1, 3, 5)).reshape(2, 25)
        np.testing.assert_allclose(fast[:, :, row, column], plain, atol=1e-5)


@pytest.mark.parametrize(("degrees", "scale", "shift"), [(0, 1, (13, -9)), (9, 1, (0, 0)), (-6, 1.08, (-5, 7))])
def test_the_motion_of_a_palm_is_recovered_to_a_pixel_and_a_half(degrees, scale, shift):
    motion = cv2.getRotationMatrix2D((64, 64), degrees, scale)
    motion[:, 2] += shift
    moved = cv2.warpAffine(palm(0), motion, (128, 128), borderMode=cv2.BORDER_REPLICATE)
    (found,) = verifier.Verifier(field(moved), verifier.WIDE).align(verifier.encode(field(palm(0)))[None])
    corners = np.array([(30, 30, 1), (30, 98, 1), (98, 30, 1), (98, 98, 1)]).T
    assert found.score > 0.5
    assert np.abs(found.motion()[:2] @ corners - motion @ corners).max() < 1.5


def test_no_skin_is_no_evidence():
    (found,) = verifier.Verifier(field(palm(0)), verifier.WIDE).align(np.zeros((1, *verifier.CODE_SHAPE), np.int8))
    assert found.score < PROMISING


@pytest.mark.parametrize("search", [verifier.WIDE, verifier.NARROW])
def test_the_peak_is_the_best_mean_of_patches_that_each_slip_a_cell(search):
    codes, each = verifier.encode(field(palm(1)))[None], verifier.Verifier(field(palm(0)), search)
    margin, shifts = search.margin, 2 * search.reach - 1
    floored = np.pad(each.correlations(codes)[0], ((0, 0), (margin, margin), (margin, margin))).clip(0.2)
    slipped = ndimage.maximum_filter(floored, (1, 3, 3))
    means = [
        np.mean([own[y : y + shifts, x : x + shifts] for own, y, x in zip(slipped, rows, columns, strict=True)], axis=0)
        for rows, columns in zip(*search.corners, strict=True)
    ]
    assert each.align(codes)[0].peak == pytest.approx(np.max(means), abs=1e-3)


def test_rescoring_the_same_code_gives_its_score_and_another_no_more_than_a_search():
    each = verifier.Verifier(field(palm(0)), verifier.WIDE)
    codes = np.array([verifier.encode(field(palm(hand, 0))) for hand in range(2)], np.float32)
    own, other = each.align(codes)
    assert each.rescore(codes[0], own) == pytest.approx(own.score, abs=2e-3)
    assert each.rescore(codes[1], own) < other.peak


def test_the_distance_from_a_motion_is_that_of_the_nearest_patch():
    moved = np.roll(palm(0), (6, -8), axis=(0, 1))
    (found,) = verifier.Verifier(field(moved), verifier.WIDE).align(verifier.encode(field(palm(0)))[None])
    assert found.distance(np.eye(3)) == pytest.approx(10, abs=3)
    assert found.distance(np.array([[1, 0, -8], [0, 1, 6], [0, 0, 1]])) <= 2
