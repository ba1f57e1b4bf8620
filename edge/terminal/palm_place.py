"""Where a palm lies in its frame."""

import numpy as np

from edge.recognition.arrays import ROI_SIZE
from edge.recognition.capture import Capture
from edge.recognition.roi import magnification
from firmware_bridge.frame import Frame, Region


def palm_region(capture: Capture, frame: Frame) -> Region:
    """An upright square in the place of the RoI, in the frame's pixels."""
    placement, (height, width) = capture.hand.placements[0], frame.pixels.shape[:2]
    scale = width / capture.hand.surface.shape[1]
    x, y, depth = (placement @ (ROI_SIZE / 2, ROI_SIZE / 2, 1)).tolist()
    x, y, reach = scale * x / depth, scale * y / depth, scale * magnification(placement) * ROI_SIZE / 2
    left, top = int(min(max(x - reach, 0), width - 1)), int(min(max(y - reach, 0), height - 1))
    right, bottom = int(min(max(x + reach, left + 1), width)), int(min(max(y + reach, top + 1), height))
    return Region(left, top, right - left, bottom - top)


def shift(before: Region, after: Region) -> float:
    """The most that it has moved or grown, as a share of its width."""
    return float(np.abs(np.subtract(after, before)).max()) / before.width
