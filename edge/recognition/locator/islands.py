"""Fingers that a ring, a shadow or lost readings have cut off from the palm."""

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.closeup import RADIUS, Closeup

MIN_AREA = (0.17 * RADIUS) ** 2
FARTHEST = 1.7 * RADIUS  # from the centre to an island's near end
BRIDGE = round(0.15 * RADIUS)  # pixels wide


def rejoin_fingers(closeup: Closeup) -> Array | None:
    """The close-up's mask with a bridge to each island near the palm, or None if there is no such island."""
    mask = closeup.mask.copy()
    for island in cv2.findContours(closeup.islands, cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)[0]:
        if cv2.contourArea(island) <= MIN_AREA:
            continue
        distance = np.linalg.norm(island[:, 0] - closeup.centre, axis=1)
        if distance.min() < FARTHEST:
            near_end = island[distance < distance.min() + BRIDGE, 0].mean(axis=0)
            start, end = np.rint([near_end, closeup.centre]).astype(int).tolist()
            cv2.line(cv2.drawContours(mask, [island], 0, 255, cv2.FILLED), start, end, 255, BRIDGE)
    return None if np.array_equal(mask, closeup.mask) else mask
