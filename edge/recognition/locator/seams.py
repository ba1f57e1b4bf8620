"""The dark lines where two fingers touch. Cut out of the mask, they end in valleys as open gaps do."""

import math

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.closeup import RADIUS, Closeup

SIGMA = 1.0  # close-up pixels
FAINT, CLEAR = 0.02, 0.05  # curvature of log brightness across a line: to follow it, and to believe it
MAX_SLANT = np.radians(52)  # from the direction away from the palm's centre; the creases of fingers run across it
NEAREST = 0.6 * RADIUS
MIN_LENGTH = 0.3 * RADIUS
SLIVER = np.ones((3, 3), np.uint8)
RIM = np.ones((13, 13), np.uint8)
LOG = np.log(np.arange(256, dtype=np.float32) + 8)
_HESSIAN = (((2, 0), 0.25), ((0, 2), 0.25), ((1, 1), 0.5))  # Sobel orders and scales for xx, yy and twice xy


def part_fingers(closeup: Closeup) -> Array:
    """The close-up's mask with the seams set to 0."""
    light = cv2.GaussianBlur(cv2.LUT(closeup.picture, LOG), (5, 5), SIGMA)
    parted = closeup.mask.copy()
    parted.put(_seams(light, closeup), 0)
    return cv2.morphologyEx(parted, cv2.MORPH_OPEN, SLIVER)


def restore_rim(parted: Array, closeup: Closeup) -> Array:
    """Puts back the hand's own shaded rim, which passes for a seam beside a bright backdrop."""
    return np.asarray(parted | (closeup.mask - cv2.erode(closeup.mask, RIM)))


def _seams(light: Array, closeup: Closeup) -> Array:
    """The flat indices of the long dark lines that run away from the palm.

    With λ₁ ≥ λ₂ the eigenvalues of the Hessian, a line has strength λ₁ − |λ₂| and runs along the second eigenvector.
    """
    xx, yy, sine = (cv2.Sobel(light, cv2.CV_32F, *order, scale=scale) for order, scale in _HESSIAN)
    cosine = xx - yy  # with the sine, at twice the angle of the line's normal
    difference = cv2.magnitude(cosine, sine)
    strength = cv2.min(xx + yy, difference)
    pixels = np.logical_and(strength > FAINT, closeup.mask).ravel().nonzero()[0]
    rows = pixels // light.shape[1]
    x, y = pixels - rows * light.shape[1] - closeup.centre[0], rows - closeup.centre[1]
    square = x * x + y * y
    alignment = cosine.take(pixels) * (y * y - x * x) - sine.take(pixels) * 2 * x * y
    radial = (alignment > math.cos(2 * MAX_SLANT) * square * difference.take(pixels)) & (square > NEAREST**2)
    pixels, distance = pixels[radial], np.sqrt(square[radial])

    lines = np.zeros(light.shape, np.uint8)
    lines.put(pixels, 255)
    count, labels = cv2.connectedComponents(lines)
    line = labels.take(pixels)
    near, far, peak = np.full(count, np.inf), np.zeros(count), np.zeros(count, np.float32)
    np.minimum.at(near, line, distance)
    np.maximum.at(far, line, distance)
    np.maximum.at(peak, line, strength.take(pixels))
    return np.asarray(pixels[((far - near > MIN_LENGTH) & (peak > CLEAR)).take(line)])
