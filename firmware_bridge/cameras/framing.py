"""Which part of a camera's picture is used, and which way round."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.frame import Geometry


@dataclass(frozen=True, slots=True)
class Framing:
    """A rectangle of the camera's own picture, in pixels. `mirror` then swaps its left and right."""

    left: int
    top: int
    width: int
    height: int
    mirror: bool = False

    def pixels(self, whole: NDArray[Any]) -> NDArray[Any]:
        part = whole[self.top : self.top + self.height, self.left : self.left + self.width]
        return np.ascontiguousarray(part[:, ::-1] if self.mirror else part)

    def geometry(self, whole: Geometry, width: int, height: int) -> Geometry:
        """That of `pixels`, from that of a whole picture of this size. The optical centre stays on the same pixel."""
        x, y = whole.centre or ((width - 1) / 2, (height - 1) / 2)
        x, y = x - self.left, y - self.top
        return replace(whole, centre=(self.width - 1 - x if self.mirror else x, y))
