"""One picture from a camera, with what is needed to read it in millimetres."""

from dataclasses import dataclass
from enum import StrEnum
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.limits import (
    DEPTH_UNIT_MM,
    FOCAL_LENGTH_PX,
    MAX_CENTRE_PX,
    MAX_PIXELS,
    MAX_SIDE,
    MIN_SIDE,
    PIXEL_PITCH_MM,
)


class BadFrame(ValueError):
    """Pixels, a geometry or a file that cannot be a frame. The message names the cause."""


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

    def __post_init__(self) -> None:
        if (self.pixel_pitch is None) == (self.focal_length is None):
            raise BadFrame("depth needs either a pixel pitch or a focal length, and not both")
        for name, value, (least, most) in (
            ("depth unit", self.depth_unit, DEPTH_UNIT_MM),
            ("pixel pitch", self.pixel_pitch, PIXEL_PITCH_MM),
            ("focal length", self.focal_length, FOCAL_LENGTH_PX),
            *(("optical centre", each, (-MAX_CENTRE_PX, MAX_CENTRE_PX)) for each in self.centre or ()),
        ):
            if value is not None and not least <= value <= most:
                raise BadFrame(f"the {name} must be from {least:g} to {most:g}, not {value:g}")


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """An image is (h, w) uint8 or uint16 grey, or (h, w, 3) uint8 RGB, at full scale, and has no geometry.

    Depth is (h, w) uint16 or float32 distance from the camera, where 0 or NaN is no reading.
    """

    pixels: NDArray[Any]
    geometry: Geometry | None = None
    is_roi: bool = False  # already cut to the palm
    sequence: int = 0
    captured_ns: int = 0  # CLOCK_MONOTONIC

    def __post_init__(self) -> None:
        shape, dtype = self.pixels.shape, self.pixels.dtype
        if self.modality is Modality.DEPTH:
            if len(shape) != 2 or dtype not in (np.uint16, np.float32):
                raise BadFrame(f"depth must be one channel of uint16 or float32, not {shape} {dtype}")
        elif not (len(shape) == 2 and dtype in (np.uint8, np.uint16)) and not (shape[2:] == (3,) and dtype == np.uint8):
            raise BadFrame(f"an image must be uint8 or uint16 grey, or uint8 RGB, not {shape} {dtype}")
        check_size(shape[1], shape[0])

    @property
    def modality(self) -> Modality:
        return Modality.IMAGE if self.geometry is None else Modality.DEPTH


def check_size(width: int, height: int) -> None:
    """Refuse a size outside the limits. Call it before allocating."""
    if max(width, height) > MAX_SIDE or width * height > MAX_PIXELS:
        raise too_large(f"{width}×{height} pixels")
    if min(width, height) < MIN_SIDE:
        raise BadFrame(f"the picture is too small: {width}×{height} pixels, and the least is {MIN_SIDE} a side")


def too_large(size: str) -> BadFrame:
    return BadFrame(
        f"the picture is too large: {size}, and the limit is {MAX_PIXELS // 10**6} megapixels and {MAX_SIDE} a side"
    )


def full_scale(values: NDArray[Any], bits: int) -> NDArray[np.uint16]:
    """Stretch uint16 values of `bits` bits (8 to 16) so that 2^bits − 1 becomes 65535, by repeating the top bits."""
    values = np.minimum(values, np.uint16(2**bits - 1))
    stretched: NDArray[np.uint16] = values << (16 - bits) | values >> (2 * bits - 16)
    return stretched


def readings(depth: NDArray[Any]) -> NDArray[np.float32]:
    """Float depth with NaN for every negative or infinite value, which no distance can be."""
    with np.errstate(invalid="ignore"):
        return np.where((depth >= 0) & (depth < np.inf), depth, np.nan).astype(np.float32, copy=False)
