"""The pictures that a program passes in."""

import os
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from edge.core.errors import PalmgateError
from edge.recognition.arrays import DEPTH_PITCH, ROI_SIZE
from edge.recognition.capture import hand_in
from edge.recognition.locator.find import MAX_SIDE
from edge.recognition.roi import Roi as CutRoi
from edge.recognition.roi import cut
from firmware_bridge.depth_files import depth_from_array
from firmware_bridge.files import image_from_opencv, read_frame
from firmware_bridge.frame import BadFrame, Frame, Geometry, Modality

Source = str | os.PathLike[str] | NDArray[Any]


class BadPicture(PalmgateError, ValueError):
    """A file or an array that cannot be read as a picture, or as depth."""


@dataclass(frozen=True, slots=True, eq=False)
class Depth:
    """Distances from the camera, in steps of `unit` millimetres. Give a focal length in pixels, or a pitch in mm."""

    source: Source
    unit: float = 1.0
    focal_length: float | None = None
    pixel_pitch: float | None = None
    is_roi: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Picture:
    """With `depth` of the same field of view, a match must also have the shape of a hand."""

    source: Source
    depth: Depth | None = None
    is_roi: bool = False


@dataclass(frozen=True, slots=True, eq=False)
class Roi:
    """128×128: uint8 grey, or float32 millimetres. `skin` is where it shows the hand."""

    pixels: NDArray[Any]
    skin: NDArray[np.bool_]
    modality: Modality


AnyPicture = Source | Picture | Depth | Roi


def extract_roi(picture: AnyPicture) -> Roi:
    """The upright square of palm that is matched. Raises `Refusal` if no hand is found."""
    roi = first_roi(picture)
    is_depth = roi.modality is Modality.DEPTH
    return Roi(
        roi.values if is_depth else np.rint(np.clip(roi.values, 0, 255)).astype(np.uint8), roi.skin, roi.modality
    )


def first_roi(picture: AnyPicture) -> CutRoi:
    hand = hand_in(frame := frame_of(picture))
    return cut(hand, frame.modality, hand.placements[0])


def frame_of(picture: AnyPicture) -> Frame:
    """A whole hand cannot be matched at 128×128, so a picture of that size is an RoI."""
    if isinstance(picture, Roi):
        is_depth = picture.modality is Modality.DEPTH
        return frame_of(Depth(picture.pixels, pixel_pitch=DEPTH_PITCH) if is_depth else picture.pixels)
    given = picture if isinstance(picture, Picture | Depth) else Picture(picture)
    try:
        frame = _read(given)
        if isinstance(given, Picture) and given.depth:
            frame = replace(frame, depth=replace(frame_of(given.depth), is_roi=frame.is_roi))
    except BadFrame as error:
        raise BadPicture(f"{'the array' if isinstance(given.source, np.ndarray) else given.source}: {error}") from error
    return frame


def _read(given: Picture | Depth) -> Frame:
    geometry = Geometry(given.unit, given.pixel_pitch, given.focal_length) if isinstance(given, Depth) else None
    if isinstance(given.source, np.ndarray):
        frame = Frame((depth_from_array if geometry else image_from_opencv)(given.source), geometry)
    elif isinstance(given.source, str | os.PathLike):
        frame = read_frame(given.source, geometry=geometry, is_roi=given.is_roi, shrunk_to=MAX_SIDE)
    else:
        raise BadPicture(
            f"a picture is a path or an array, not {type(given.source).__name__}"
            + ("; OpenCV gives None for a file that it cannot read" if given.source is None else "")
        )
    return replace(frame, is_roi=given.is_roi or frame.pixels.shape[:2] == (ROI_SIZE, ROI_SIZE))
