"""One picture from a camera, with what is needed to read it in millimetres, and to see its shape."""

import math
from dataclasses import dataclass
from enum import IntEnum, StrEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.limits import (
    DEPTH_UNIT_MM,
    FOCAL_LENGTH_PX,
    GAMMA,
    LAMP_DISTANCE_MM,
    LEAST_LAMP_AREA_MM2,
    MAX_CENTRE_PX,
    MAX_LAMP_OFFSET_MM,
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


class Exposure(IntEnum):
    """What the bridge was doing with the camera's exposure when an image was taken."""

    FIXED = 0  # it does not set it
    AT_REST = 1  # as for the scene with no palm
    FOR_PALM = 2
    CHANGING = 3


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


Point = tuple[float, float]


class Region(NamedTuple):
    """A rectangle of pixels."""

    left: int
    top: int
    width: int
    height: int

    def lies_within(self, shape: tuple[int, ...]) -> bool:
        return (
            0 <= self.left < self.left + self.width <= shape[1] and 0 <= self.top < self.top + self.height <= shape[0]
        )


@dataclass(frozen=True, slots=True)
class LampLayout:
    """Where three lamps stand, in the plane of the lens: millimetres to the right and down, as the picture shows it."""

    places: tuple[Point, Point, Point] = ((70.0, 0.0), (-35.0, 60.62), (-35.0, -60.62))
    distance: float = 180.0  # millimetres from the lens to where a palm is usually held
    gamma: float = 1.0  # light is a pixel's value to this power: 1 for raw frames, and about 2.2 for video

    def __post_init__(self) -> None:
        if len(self.places) != 3 or not all(math.hypot(*place) <= MAX_LAMP_OFFSET_MM for place in self.places):
            raise BadFrame(f"there must be three lamps, each within {MAX_LAMP_OFFSET_MM:g} mm of the lens")
        (ax, ay), (bx, by), (cx, cy) = self.places
        if abs((bx - ax) * (cy - ay) - (cx - ax) * (by - ay)) / 2 < LEAST_LAMP_AREA_MM2:
            raise BadFrame(f"the lamps must stand in a triangle of at least {LEAST_LAMP_AREA_MM2:g} mm²")
        least, most = LAMP_DISTANCE_MM
        if not least <= self.distance <= most:
            raise BadFrame(f"the palm's distance must be from {least:g} to {most:g} mm, not {self.distance:g}")
        if not GAMMA[0] <= self.gamma <= GAMMA[1]:
            raise BadFrame(f"the gamma must be from {GAMMA[0]:g} to {GAMMA[1]:g}, not {self.gamma:g}")


@dataclass(frozen=True, slots=True, eq=False)
class LampFrames:
    """Four images of one size and exposure. Only the gain over the dark one counts, so dimming may be shallow."""

    lit: tuple[NDArray[Any], NDArray[Any], NDArray[Any]]  # each with one lamp raised, in the order of `layout.places`
    dark: NDArray[Any]  # with none raised
    layout: LampLayout = LampLayout()

    def __post_init__(self) -> None:
        if len(self.lit) != 3 or any(each.shape != self.dark.shape for each in self.lit):
            raise BadFrame("there must be three lit frames and a dark one, all of one size")
        for each in (*self.lit, self.dark):
            Frame(each)


@dataclass(frozen=True, slots=True, eq=False)
class Frame:
    """An image is (h, w) uint8 or uint16 grey, or (h, w, 3) uint8 RGB, at full scale, and has no geometry.

    Depth is (h, w) uint16 or float32 distance from the camera, where 0 or NaN is no reading.

    An image may bring `depth` or `lamps` for the hand check. They have its field of view, at any resolution.
    """

    pixels: NDArray[Any]
    geometry: Geometry | None = None
    is_roi: bool = False  # already cut to the palm
    sequence: int = 0
    captured_ns: int = 0  # CLOCK_MONOTONIC
    depth: "Frame | None" = None
    lamps: LampFrames | None = None
    has_lamps: bool = False  # its camera lights a palm when it is asked to
    exposure: Exposure = Exposure.FIXED

    def __post_init__(self) -> None:
        shape, dtype = self.pixels.shape, self.pixels.dtype
        if self.modality is Modality.DEPTH:
            if len(shape) != 2 or dtype not in (np.uint16, np.float32):
                raise BadFrame(f"depth must be one channel of uint16 or float32, not {shape} {dtype}")
        elif not (len(shape) == 2 and dtype in (np.uint8, np.uint16)) and not (shape[2:] == (3,) and dtype == np.uint8):
            raise BadFrame(f"an image must be uint8 or uint16 grey, or uint8 RGB, not {shape} {dtype}")
        check_size(shape[1], shape[0])
        if (self.depth or self.lamps) and (self.geometry or (self.depth and self.lamps)):
            raise BadFrame("only an image can bring paired depth or lamp frames, and not both")
        if self.depth and self.depth.geometry is None:
            raise BadFrame("paired depth needs a geometry")

    @property
    def is_at_rest(self) -> bool:
        """Whether it was exposed as the empty scene is."""
        return self.exposure in (Exposure.FIXED, Exposure.AT_REST)

    @property
    def has_shape(self) -> bool:
        """Whether a photograph can be told from a hand. Depth alone counts: it matches only if it resolves creases."""
        return bool(self.geometry or self.depth or self.lamps)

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
