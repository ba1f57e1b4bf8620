"""LDP features and the PNN, each held equal to its equations in plain code."""

import numpy as np
import pytest
from scipy import ndimage, special

from edge.recognition.published.ldp import CODES, LDP_LENGTH, ldp_codes, ldp_features
from edge.recognition.published.pnn import PNN

EAST = np.array([[-3, -3, 5], [-3, 0, 5], [-3, -3, 5]])
NORTH_EAST = np.array([[-3, 5, 5], [-3, 0, 5], [-3, -3, -3]])


def plain_codes(roi):
    masks = [np.rot90(mask, turns) for turns in range(4) for mask in (EAST, NORTH_EAST)]
    strengths = np.abs([ndimage.correlate(roi.astype(int), mask, mode="mirror") for mask in masks])
    return (2 ** np.argsort(strengths, axis=0, kind="stable")[-3:]).sum(axis=0)


@pytest.mark.parametrize("greys", [range(256), (0, 255), (7, 8), (90,)], ids=["any", "extreme", "ties", "blank"])
def test_codes_mark_the_three_strongest_kirsch_masks(greys):
    roi = np.random.default_rng(1).choice(greys, (128, 128)).astype(np.uint8)
    assert np.array_equal(ldp_codes(roi), plain_codes(roi))


def test_features_count_56_codes_in_16_blocks():
    roi = np.random.default_rng(2).integers(0, 256, (128, 128), np.uint8)
    blocks = plain_codes(roi).reshape(4, 32, 4, 32).swapaxes(1, 2).reshape(16, -1)
    features = ldp_features(roi)
    assert (features.dtype, len(features), LDP_LENGTH) == (np.uint16, 896, 896)
    assert features.tolist() == [(block == code).sum() for block in blocks for code in CODES]
    assert features.sum() == roi.size


def test_pnn_averages_each_palms_kernels_without_underflow():
    rng = np.random.default_rng(3)
    counts = (rng.integers(0, 600, (304, 896)) * (rng.random((304, 896)) < 0.4)).astype(np.uint16)
    samples, probes = counts[:300], counts[298:]
    labels = rng.permutation(np.r_[np.arange(90), rng.integers(0, 90, 210)])
    x, w = probes[:, None].astype(float), samples.astype(float)
    exponents = -((x - w) ** 2 / np.maximum(x + w, 1)).sum(axis=2) / 100
    plain = [special.logsumexp(exponents[:, labels == p], axis=1) - np.log((labels == p).sum()) for p in range(90)]

    scores = PNN(samples, labels).scores(probes)

    assert np.exp(exponents[-1]).max() == 0
    np.testing.assert_allclose(scores, np.transpose(plain), atol=2e-3)
    assert scores[:2].argmax(axis=1).tolist() == labels[298:].tolist()


def test_a_label_with_no_sample_is_refused():
    with pytest.raises(ValueError, match="needs a sample"):
        PNN(np.ones((2, 896), np.uint16), np.array([0, 2]))
