"""Array types, and the size of the region of interest (RoI) on which every method works."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Array = NDArray[Any]
Floats = NDArray[np.float32]
Mask = NDArray[np.bool_]

ROI_SIZE = 128
DEPTH_PITCH = 0.339  # millimetres between the pixels of a depth RoI, as on the PolyU scanner
