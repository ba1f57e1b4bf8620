"""The dark lines where two fingers touch. Cut out of the mask, they end in valleys as open gaps do."""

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


def part_fingers(closeup: Closeup) -> Array:
    """The close-up's mask with the seams set to 0."""
    light = cv2.GaussianBlur(cv2.LUT(closeup.picture, LOG), (5, 5), SIGMA)
    parted = closeup.mask.copy()
    parted[_seams(light, closeup)] = 0
    return cv2.morphologyEx(parted, cv2.MORPH_OPEN, SLIVER)


def restore_rim(parted: Array, closeup: Closeup) -> Array:
    """Puts back the hand's own shaded rim, which passes for a seam beside a bright backdrop."""
    return np.asarray(parted | (closeup.mask - cv2.erode(closeup.mask, RIM)))


def _seams(light: Array, closeup: Closeup) -> tuple[Array, Array]:
    """The rows and columns of the long dark lines that run away from the palm.

    With λ₁ ≥ λ₂ the eigenvalues of the Hessian, a line has strength λ₁ − |λ₂| and runs along the second eigenvector.
    """
    xx, yy, xy = (cv2.Sobel(light, cv2.CV_32F, dx, dy, scale=0.25) for dx, dy in ((2, 0), (0, 2), (1, 1)))
    cosine, sine = xx - yy, 2 * xy
    strength = np.minimum(xx + yy, cv2.magnitude(cosine, sine))
    rows, columns = np.divmod(np.flatnonzero((strength > FAINT) & (closeup.mask > 0)), light.shape[1])
    ray = columns - closeup.centre[0] + 1j * (rows - closeup.centre[1])
    across = cosine[rows, columns] + 1j * sine[rows, columns]  # at twice the angle of the line's normal
    radial = (np.abs(np.angle(-across * ray.conj() ** 2)) < 2 * MAX_SLANT) & (np.abs(ray) > NEAREST)
    rows, columns, distance = rows[radial], columns[radial], np.abs(ray[radial])

    lines = np.zeros_like(closeup.mask)
    lines[rows, columns] = 255
    count, labels = cv2.connectedComponents(lines)
    line = labels[rows, columns]
    near, far, peak = np.full(count, np.inf), np.zeros(count), np.zeros(count, np.float32)
    np.minimum.at(near, line, distance)
    np.maximum.at(far, line, distance)
    np.maximum.at(peak, line, strength[rows, columns])
    seam = ((far - near > MIN_LENGTH) & (peak > CLEAR))[line]
    return rows[seam], columns[seam]
