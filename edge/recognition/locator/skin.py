"""Which pixels of the surface show the hand."""

import cv2
import numpy as np

from edge.recognition.arrays import Mask
from edge.recognition.locator.search import Sighting

CREASE = cv2.getStructuringElement(cv2.MORPH_RECT, (3, 3))  # close-up pixels


def skin_of(sighting: Sighting) -> Mask:
    """Everything inside the outline, so that creases and shadows on the palm count as skin."""
    skin = np.zeros(sighting.silhouette.picture.shape, np.uint8)
    cv2.fillPoly(skin, [np.rint(sighting.closeup.outline()).astype(np.int32)], 1)
    return skin.view(np.bool_)
