"""One picture from a camera, with what is needed to read it in millimetres."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

from numpy.typing import NDArray


class Modality(StrEnum):
    IMAGE = "image"
    DEPTH = "depth"


@dataclass(frozen=True, slots=True)
class Geometry:
    """How a depth frame maps to space: an even grid (`pixel_pitch`) or a pinhole (`focal_length`)."""

    depth_unit: float  # millimetres for one step of a pixel's value
    pixel_pitch: float | None = None  # millimetres between pixels
    focal_length: float | None = None  # pixels
    centre: tuple[float, float] | None = None  # the pinhole's (x, y) in pixels; None is the middle of the frame


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """An image is (h, w) uint8 or uint16 grey, or (h, w, 3) uint8 RGB, and has no geometry.

    Depth is (h, w) uint16 or float32 distance from the camera, where 0 or NaN is no reading.
    """

    pixels: NDArray[Any]
    geometry: Geometry | None = None
    is_roi: bool = False  # already cut to the palm
    sequence: int = 0
    captured_ns: int = 0  # CLOCK_MONOTONIC

    @property
    def modality(self) -> Modality:
        return Modality.IMAGE if self.geometry is None else Modality.DEPTH
