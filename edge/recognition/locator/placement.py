"""Where the RoI lies, given two finger valleys."""

import math

import numpy as np

from edge.recognition.arrays import ROI_SIZE, Array

# In spans, the distance between the valleys.
SIDE = 1.3
DROP = 0.88  # from the line of the valleys to the RoI's centre


def square(valleys: Array, down: Array, pitch: float) -> Array:
    """(n, 3) affine map from RoI (x, y, 1) into the n-dimensional space of `valleys`, (2, n).

    `down` is the unit vector towards the wrist, and `pitch` the length of one RoI pixel.
    """
    left, right = valleys
    span = math.dist(left, right)
    across, along = (right - left) * (pitch / span), pitch * down
    centre = (left + right) / 2 + DROP * span * down
    return np.array([across, along, centre - (across + along) * ((ROI_SIZE - 1) / 2)]).T


def place_on_image(valleys: Array) -> Array:
    """3×3 similarity from the RoI to the surface. Its size follows the hand's."""
    left, right = (complex(*point) for point in valleys.tolist())
    step = (right - left) * SIDE / ROI_SIZE
    corner = (left + right) / 2 + 1j * DROP * (right - left) - step * (1 + 1j) * (ROI_SIZE - 1) / 2
    return np.array([[step.real, -step.imag, corner.real], [step.imag, step.real, corner.imag], [0, 0, 1]])
