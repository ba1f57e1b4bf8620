"""Depth that is not stored as a picture: NumPy arrays and organised point clouds."""

import os
import re
from collections.abc import Callable
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.frame import BadFrame, check_size, readings
from firmware_bridge.limits import MAX_PLY_BYTES

_PLY_HEADER_BYTES = 4096
_PLY_SIDES = (rb"(?i)\b(?:num_cols|width)\W+(\d{1,9})\b", rb"(?i)\b(?:num_rows|height)\W+(\d{1,9})\b")


def depth_from_array(values: NDArray[Any]) -> NDArray[Any]:
    """Distances of any numeric type, as a frame holds them."""
    values = values[..., 0] if values.shape[2:] == (1,) else values
    if values.ndim != 2 or values.dtype.kind not in "uif" or values.dtype.itemsize == 1:
        raise BadFrame(f"depth is one channel of at least 16 bits, not {values.shape} {values.dtype}")
    check_size(values.shape[1], values.shape[0])
    return (
        np.array(values, order="C") if values.dtype == np.uint16 else readings(np.array(values, np.float32, order="C"))
    )


def _npy(file: BinaryIO) -> NDArray[Any]:
    """It is mapped, so its size is checked before it is read. It can hold no pickle."""
    return depth_from_array(np.lib.format.open_memmap(file.name, "r"))


def _ply(file: BinaryIO) -> NDArray[Any]:
    """The z of a cloud that has one point for each pixel, row by row."""
    try:
        from trimesh.exchange.ply import load_ply
    except ImportError:
        raise BadFrame("a .ply file needs trimesh: install palmgate[ply]") from None
    if os.fstat(file.fileno()).st_size > MAX_PLY_BYTES:
        raise BadFrame(f"the file is too large: the limit for a point cloud is {MAX_PLY_BYTES:,} bytes")
    header = file.read(_PLY_HEADER_BYTES).partition(b"end_header")[0]
    file.seek(0)
    cloud = load_ply(file, skip_materials=True)
    distances, camera = np.asarray(cloud["vertices"])[:, 2], cloud["metadata"]["_ply_raw"].get("camera")
    sides = [int(found[1]) for side in _PLY_SIDES if (found := re.search(side, header))]
    if camera and not sides:  # as the Point Cloud Library writes it
        sides = [int(np.ravel(camera["data"][side])[0]) for side in ("viewportx", "viewporty")]
    if len(sides) != 2 or sides[0] * sides[1] != len(distances) or 1 in sides:
        raise BadFrame("the point cloud is not organised: it needs a width, a height and a point for each pixel")
    looks_down_z = np.count_nonzero(distances < 0) > np.count_nonzero(distances > 0)
    return depth_from_array((-distances if looks_down_z else distances).reshape(sides[::-1]))


DEPTH_READERS: dict[str, Callable[[BinaryIO], NDArray[Any]]] = {".npy": _npy, ".ply": _ply}
