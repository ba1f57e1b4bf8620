"""Frames from files: pictures, depth maps and PolyU 3D RoIs."""

import ctypes
import logging
import math
import os
import re
import stat
import warnings
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageFile, ImageOps, JpegImagePlugin, TiffImagePlugin, UnidentifiedImageError, _imaging

from firmware_bridge.companions import ShapeSource, companions
from firmware_bridge.depth_files import DEPTH_READERS, depth_from_array
from firmware_bridge.frame import BadFrame, Frame, Geometry, LampFrames, check_size, full_scale, readings, too_large
from firmware_bridge.limits import (
    MAX_DAT_RELIEF_MM,
    MAX_DEEP_COLOUR_PIXELS,
    MAX_FILE_BYTES,
    MAX_JPEG_PIXELS,
    MAX_PIXELS,
    MAX_PROGRESSIVE_JPEG_PIXELS,
    MAX_SIDE,
    MIN_SIDE,
)

FRAME_SUFFIXES = frozenset({".png", ".bmp", ".tif", ".tiff", ".jpg", ".jpeg", ".pgm", ".ppm", ".dat", *DEPTH_READERS})
PILLOW_FORMATS = ("PNG", "BMP", "JPEG", "PPM", "TIFF")
DEPTH_FORMATS = ("PNG", "TIFF")  # Pillow rescales a PGM's values, which would change the distances
SENSOR_BITS = (8, 10, 12, 14, 16)

DAT_SIDE = 128
DAT_GEOMETRY = Geometry(depth_unit=1.0, pixel_pitch=0.339)
DAT_NEAREST_MM = 1.0  # a small offset keeps float32's precision

_MOST_JPEG_SCALE = 8

_Decoder = Callable[[BinaryIO], NDArray[Any]]


@cache
def silence_decoders() -> None:
    """For our own programs, which report a damaged file once. Pillow and its libtiff would also write to stderr."""
    warnings.filterwarnings("ignore", module=r"PIL\.")
    logging.getLogger("PIL").setLevel(logging.CRITICAL)
    with suppress(AttributeError):  # a Pillow built without a shared libtiff
        ctypes.CDLL(_imaging.__file__).TIFFSetErrorHandler(None)


def read_frame(
    path: str | os.PathLike[str],
    *,
    is_roi: bool = False,
    geometry: Geometry | None = None,
    hand_check: ShapeSource | None = None,
    shrunk_to: int | None = None,
) -> Frame:
    """Read an image or, given a geometry, a depth map. A `.dat` file is always a PolyU 3D RoI.

    With `hand_check` the file is a picture, its companions are read too, and the geometry is that of its depth.
    `shrunk_to` says that the caller needs only grey, and averages blocks of a whole picture until its longer side is
    at most that. A JPEG's decoder then does what it can of both, which is several times quicker.
    Raises BadFrame, whose message gives the cause and leaves naming the file to the caller.
    """
    path = Path(path)
    if hand_check is None and path.suffix.lower() == ".dat":
        return Frame(_decoded(path, _polyu_roi), DAT_GEOMETRY, is_roi=True)
    if hand_check is None and geometry is not None:
        return Frame(_decoded(path, DEPTH_READERS.get(path.suffix.lower(), _depth)), geometry, is_roi)
    if path.suffix.lower() in DEPTH_READERS:
        raise BadFrame("such a file is read only as depth: give its unit and geometry")
    (picture,) = _at_full_scale(
        [_decoded(path, partial(_image, shrunk_to=shrunk_to and (MAX_SIDE if is_roi else shrunk_to)))]
    )
    if hand_check is ShapeSource.DEPTH:
        (depth,) = _companions(path, hand_check, _depth)
        return Frame(picture, is_roi=is_roi, depth=Frame(depth, geometry, is_roi))
    if hand_check is ShapeSource.LAMPS:
        first, second, third, dark = _at_full_scale(list(_companions(path, hand_check, _image)))
        return Frame(picture, is_roi=is_roi, lamps=LampFrames((first, second, third), dark))
    return Frame(picture, is_roi=is_roi)


def image_from_opencv(values: NDArray[Any]) -> NDArray[Any]:
    """Grey, BGR or BGRA of 8 or 16 bits, as `read_frame` would give the file that it came from."""
    if values.dtype not in (np.uint8, np.uint16) or values.shape[2:] not in ((), (1,), (3,), (4,)) or values.ndim < 2:
        raise BadFrame(f"a picture is uint8 or uint16 grey, BGR or BGRA, not {values.shape} {values.dtype}")
    check_size(values.shape[1], values.shape[0])
    if values.ndim == 3:
        values = values[..., 0] if values.shape[2] == 1 else np.stack([values[..., n] for n in (2, 1, 0)], axis=-1)
    return _at_full_scale([np.ascontiguousarray(values)])[0]


def _companions(picture: Path, source: ShapeSource, decode: _Decoder) -> Iterator[NDArray[Any]]:
    for path in companions(picture, [source]):
        try:
            yield _decoded(path, decode)
        except BadFrame as error:
            raise BadFrame(f"{path.name}: {error}") from error


def _decoded(path: Path, decode: _Decoder) -> NDArray[Any]:
    with _open(path) as file:
        try:
            return decode(file)
        except BadFrame:
            raise
        except Image.DecompressionBombError:
            raise too_large(f"far over {MAX_PIXELS} pixels") from None
        except UnidentifiedImageError:
            raise BadFrame("the file is not a PNG, BMP, TIFF, JPEG or PGM image, or its header is damaged") from None
        except Exception as error:  # decoders raise many kinds
            raise BadFrame(f"the file is truncated or damaged: {error}") from error


def _open(path: Path) -> BinaryIO:
    try:
        status = path.stat()
        if stat.S_ISDIR(status.st_mode):
            raise BadFrame("this is a folder, not a file")
        if not stat.S_ISREG(status.st_mode):
            raise BadFrame("this is a pipe, socket or device, not a regular file")
        if status.st_size == 0:
            raise BadFrame("the file is empty")
        if status.st_size > MAX_FILE_BYTES:
            raise BadFrame(f"the file is too large: the limit is {MAX_FILE_BYTES // 2**20} MiB")
        return path.open("rb")
    except FileNotFoundError:
        raise BadFrame("the file does not exist") from None
    except OSError as error:
        raise BadFrame(f"the file cannot be read: {error.strerror}") from error
    except BadFrame:
        raise
    except ValueError as error:
        raise BadFrame(f"this is not a file name: {error}") from error


def _header(file: BinaryIO, shrunk_to: int | None = None) -> ImageFile.ImageFile:
    picture = Image.open(file, formats=PILLOW_FORMATS)
    if isinstance(picture, JpegImagePlugin.JpegImageFile):
        most = MAX_PROGRESSIVE_JPEG_PIXELS if picture.info.get("progressive") else MAX_JPEG_PIXELS
        scale = 2 if MAX_PIXELS < picture.width * picture.height <= most else 1
        width, height = (-(-side // scale) for side in picture.size)
        check_size(width, height)
        if shrunk_to:  # by a factor of the caller's block, so that it ends with the same pixels
            factor = math.gcd(-(-max(width, height) // shrunk_to), width, height, _MOST_JPEG_SCALE // scale)
            scale *= factor if min(width, height) // factor >= MIN_SIDE else 1
        picture.draft("L" if shrunk_to else None, (picture.width // scale, picture.height // scale))
    check_size(*picture.size)
    return picture


def _upright(picture: Image.Image, mode: str | None = None) -> NDArray[Any]:
    ImageOps.exif_transpose(picture, in_place=True)
    return np.array(picture if mode in (None, picture.mode) else picture.convert(mode))


def _image(file: BinaryIO, shrunk_to: int | None = None) -> NDArray[Any]:
    picture = _header(file, shrunk_to)
    if picture.mode == "F":
        raise BadFrame("the file holds floating-point values: to read it as depth, give its unit and geometry")
    if picture.mode.startswith("I"):
        pixels = _uint16(_upright(picture))
        if _is_depth_map(pixels):
            raise BadFrame("the file is a depth map: to read it, give --depth with its unit and geometry")
        return pixels
    if picture.mode in ("RGB", "RGBA") and re.search(r";16[BLN]", str(picture.tile[0].args)):
        return _deep_colour(picture, file)
    return _upright(picture, "L" if picture.mode in ("1", "L", "LA") else "RGB")


def _is_depth_map(pixels: NDArray[np.uint16]) -> bool:
    """Smooth surfaces, with cliffs down to the zeros that mean no reading. A photograph has texture and dim edges."""
    step = max(max(pixels.shape) // 160, 1)
    values = pixels[::step, ::step].astype(np.float32)
    left, right = values[:, :-1], values[:, 1:]
    both = (left > 0) & (right > 0)
    if not both.any() or both.mean() > 0.98:
        return False
    changes = np.minimum(np.abs(right[both] / left[both] - 1), 0.03)
    return bool(0 < changes.mean() < 0.008 and np.quantile(left[both], 0.001) > np.median(left[both]) / 4)


def _deep_colour(picture: ImageFile.ImageFile, file: BinaryIO) -> NDArray[np.uint16]:
    """Pillow keeps only the high byte of 16-bit colour, which is nearly black if a sensor filled 8 to 12 bits.

    A second decoding in the opposite byte order gives the low byte.
    """
    if picture.width * picture.height > MAX_DEEP_COLOUR_PIXELS:
        raise BadFrame(f"the picture is too large: the limit for 16-bit colour is {MAX_DEEP_COLOUR_PIXELS:,} pixels")
    grey_alpha = picture.tile[0].args == "LA;16B"
    high = _upright(picture, "RGB")
    again = _header(file)
    again.tile = [tile._replace(args="ARGB" if grey_alpha else _opposite_order(tile.args)) for tile in again.tile]
    low = _upright(again, "RGB")[..., : 1 if grey_alpha else 3]
    return np.asarray(high.astype(np.uint16) << 8 | low)


def _opposite_order(decoder_args: Any) -> Any:
    if isinstance(decoder_args, tuple):
        return (_opposite_order(decoder_args[0]), *decoder_args[1:])
    return decoder_args[:-1] + ("L" if decoder_args.endswith("B") else "B")


def _at_full_scale(images: list[NDArray[Any]]) -> list[NDArray[Any]]:
    """For 16-bit images of one exposure, full scale is the fewest sensor bits that hold the brightest value."""
    used = max((int(image.max()).bit_length() for image in images if image.dtype == np.uint16), default=0)
    bits = next(bits for bits in SENSOR_BITS if bits >= used)

    def stretched(image: NDArray[Any]) -> NDArray[Any]:
        return full_scale(image, bits) if image.ndim == 2 else (full_scale(image, bits) >> 8).astype(np.uint8)

    return [stretched(image) if image.dtype == np.uint16 else image for image in images]


def _uint16(values: NDArray[Any]) -> NDArray[np.uint16]:
    if values.min() < 0 or values.max() > np.iinfo(np.uint16).max:
        raise BadFrame("the file holds values outside 0 to 65535")
    return values.astype(np.uint16, copy=False)


def _double_tiff(file: BinaryIO) -> NDArray[Any] | None:
    """A TIFF of float64, as NumPy's and MATLAB's users save one, which Pillow cannot decode. None for another file."""
    if (header := file.read(8))[:4] not in (b"II*\0", b"MM\0*"):
        return None
    tags = TiffImagePlugin.ImageFileDirectory_v2(header)
    file.seek(tags.next)
    tags.load(file)
    if tags.get(TiffImagePlugin.BITSPERSAMPLE) != (64,):
        return None
    check_size(tags[TiffImagePlugin.IMAGEWIDTH], tags[TiffImagePlugin.IMAGELENGTH])
    import cv2

    file.seek(0)
    if (values := cv2.imdecode(np.frombuffer(file.read(), np.uint8), cv2.IMREAD_UNCHANGED)) is None:
        raise BadFrame("the file is truncated or damaged")
    return depth_from_array(values)


def _depth(file: BinaryIO) -> NDArray[Any]:
    if (values := _double_tiff(file)) is not None:
        return values
    picture = _header(file)
    if picture.format not in DEPTH_FORMATS or not picture.mode.startswith(("I", "F")):
        kind = {"1": "1-bit", "L": "8-bit", "LA": "8-bit", "I": "grey", "F": "float"}.get(picture.mode, "colour")
        raise BadFrame(f"depth must be a 16-bit grey PNG or TIFF, or a float TIFF, and this is {kind} {picture.format}")
    values = _upright(picture)
    return readings(values) if picture.mode == "F" else _uint16(values)


def _polyu_roi(file: BinaryIO) -> NDArray[np.float32]:
    """128×128 little-endian float32 millimetres, column-major, about an arbitrary zero: shifted to be positive."""
    size, expected = os.fstat(file.fileno()).st_size, DAT_SIDE * DAT_SIDE * 4
    if size != expected:
        raise BadFrame(f"a PolyU 3D RoI has {expected} bytes, and this file has {size}")
    stored = np.frombuffer(file.read(expected), "<f4").reshape(DAT_SIDE, DAT_SIDE).T
    known = np.isfinite(stored)
    depth = np.full(stored.shape, np.nan, np.float32)
    if known.any():
        values = stored[known].astype(np.float64)
        if np.ptp(values) > MAX_DAT_RELIEF_MM:
            raise BadFrame(f"the file is not a PolyU 3D RoI: its values span more than {MAX_DAT_RELIEF_MM:.0f} mm")
        depth[known] = values - values.min() + DAT_NEAREST_MM
    return depth
