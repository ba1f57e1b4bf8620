"""Where the RoI lies, given two finger valleys."""

import numpy as np

from edge.recognition.arrays import ROI_SIZE, Array

# In spans, the distance between the valleys.
SIDE = 1.3
DROP = 0.88  # from the line of the valleys to the RoI's centre


def square(valleys: Array, down: Array, pitch: float) -> Array:
    """(n, 3) affine map from RoI (x, y, 1) into the n-dimensional space of `valleys`, (2, n).

    `down` is the unit vector towards the wrist, and `pitch` the length of one RoI pixel.
    """
    across = valleys[1] - valleys[0]
    span = np.linalg.norm(across)
    axes = pitch * np.column_stack([across / span, down])
    centre = valleys.mean(axis=0) + DROP * span * down
    return np.column_stack([axes, centre - axes.sum(axis=1) * (ROI_SIZE - 1) / 2])


def place_on_image(valleys: Array) -> Array:
    """3×3 similarity from the RoI to the surface. Its size follows the hand's."""
    x, y = valleys[1] - valleys[0]
    span = float(np.hypot(x, y))
    return np.vstack([square(valleys, np.array([-y, x]) / span, SIDE * span / ROI_SIZE), [0, 0, 1]])
