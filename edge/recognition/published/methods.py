"""The published method of each modality: LDP + PNN for images, the fusion method for depth."""

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.published.collaborative import Collaborative
from edge.recognition.published.curvature import curvatures
from edge.recognition.published.fusion import fusion_features
from edge.recognition.published.ldp import ldp_features
from edge.recognition.published.pnn import PNN
from edge.recognition.roi import Roi
from firmware_bridge.frame import Modality


def features(roi: Roi) -> Array:
    """(896,) LDP counts, or (3, 900) counts of SIC, ST and MSMCC."""
    if roi.modality is Modality.DEPTH:
        return fusion_features(*curvatures(roi.values))
    return ldp_features(np.rint(np.clip(roi.values, 0, 255)).astype(np.uint8))


def classifier(modality: Modality, samples: Array, labels: Array) -> PNN | Collaborative:
    return Collaborative(samples, labels) if modality is Modality.DEPTH else PNN(samples, labels)
