"""The bytes on the bridge's socket. docs/bridge.md is the specification.

Decoders pull bytes through a `Receive`, and check each size before they ask for that many.
"""

import math
import struct
from collections.abc import Callable
from dataclasses import replace
from enum import IntEnum, IntFlag
from itertools import chain
from typing import NamedTuple

import numpy as np

from firmware_bridge.frame import (
    BadFrame,
    Exposure,
    Frame,
    Geometry,
    LampFrames,
    LampLayout,
    Modality,
    Region,
    check_size,
    full_scale,
    readings,
)
from firmware_bridge.limits import MAX_TEXT_BYTES
from firmware_bridge.source import BadFile, BridgeError, CameraFault, EndOfReplay, Reply

MAGIC = b"PALM"

PREFIX = struct.Struct("<4sHH")  # magic, version, kind: the same in every version
COUNTS = struct.Struct("<QQ")  # sequence, bytes that follow
FRAME_INFO = struct.Struct("<QIIBBBBHH5d")
REGION = struct.Struct("<4I")
LAMP_INFO = struct.Struct("<8d")  # x and y of each lamp, the distance of a palm, and the gamma

Receive = Callable[[int], bytearray]  # exactly that many bytes, or BridgeError


class Kind(IntEnum):
    NEXT = 1
    FRAME = 2
    FAULT = 3
    BAD_FILE = 4
    END = 5
    GET_SHAPE = 6
    SHAPE = 7
    LIGHT = 8
    METER = 9


# A message carries the version that brought its kind, so whoever asks for nothing new sees version 1 alone.
VERSIONS: dict[int, int] = {kind: 1 if kind <= Kind.END else 2 for kind in Kind}


class ShapeOffer(IntEnum):
    """What the bridge holds for the frame that it is sending."""

    NOTHING = 0
    DEPTH = 1
    LAMPS = 2
    LIGHT = 3  # nothing yet, but `LIGHT` gets lamp frames


class Request(NamedTuple):
    kind: Kind
    sequence: int  # of the last frame or bad file that the asker received, or 0
    palm: Region | None = None  # of `LIGHT` and `METER`


class Flag(IntFlag):
    ROI = 1
    CENTRE = 2


class PixelFormat(NamedTuple):
    modality: Modality
    dtype: np.dtype[np.generic]
    channels: tuple[int, ...] = ()


MODALITIES = {Modality.IMAGE: 1, Modality.DEPTH: 2}
GREY16 = PixelFormat(Modality.IMAGE, np.dtype("<u2"))
PIXEL_FORMATS = {
    1: PixelFormat(Modality.IMAGE, np.dtype("u1")),
    2: GREY16,
    3: PixelFormat(Modality.IMAGE, np.dtype("u1"), (3,)),
    4: PixelFormat(Modality.DEPTH, np.dtype("<u2")),
    5: PixelFormat(Modality.DEPTH, np.dtype("<f4")),
}
FORMAT_CODES = {pixel_format: code for code, pixel_format in PIXEL_FORMATS.items()}


class FrameInfo(NamedTuple):
    captured_ns: int
    width: int
    height: int
    modality: int
    pixel_format: int
    bits: int
    flags: int
    offer: int
    exposure: int
    depth_unit: float = 0.0
    pixel_pitch: float = 0.0
    focal_length: float = 0.0
    centre_x: float = 0.0
    centre_y: float = 0.0


def encode_request(last_sequence: int, lit_palm: Region | None = None, metered: Region | None = None) -> bytes:
    if palm := lit_palm or metered:
        return _message(Kind.LIGHT if lit_palm else Kind.METER, last_sequence, REGION.pack(*palm))
    return _message(Kind.NEXT, last_sequence)


def decode_request(receive: Receive) -> Request:
    kind, sequence, length = _header(receive)
    if kind in (Kind.LIGHT, Kind.METER) and length == REGION.size:
        return Request(Kind(kind), sequence, Region(*REGION.unpack(receive(length))))
    if kind not in (Kind.NEXT, Kind.GET_SHAPE) or length:
        raise BridgeError(f"expected a request for a frame, and got kind {kind} with {length} bytes")
    return Request(Kind(kind), sequence)


def encode_shape(frame: Frame) -> bytes:
    """The answer to `GET_SHAPE`, for a frame that has paired depth or lamp frames."""
    if frame.depth:
        return _message(Kind.SHAPE, frame.sequence, *_body(frame.depth))
    assert frame.lamps is not None
    layout, images = frame.lamps.layout, (*frame.lamps.lit, frame.lamps.dark)
    bodies: list[bytes | memoryview] = []
    for each in images:
        bodies += _body(Frame(each))
    return _message(
        Kind.SHAPE, frame.sequence, LAMP_INFO.pack(*chain(*layout.places), layout.distance, layout.gamma), *bodies
    )


def encode_reply(reply: Reply) -> bytes:
    match reply:
        case Frame():
            return _message(Kind.FRAME, reply.sequence, *_body(reply))
        case CameraFault():
            return _message(Kind.FAULT, 0, _text(reply.text))
        case BadFile():
            return _message(Kind.BAD_FILE, reply.sequence, _text(f"{reply.name}\0{reply.cause}"))
        case EndOfReplay():
            return _message(Kind.END, 0)


def decode_reply(receive: Receive, send: Callable[[bytes], None] | None = None) -> Reply:
    """Given `send`, it also fetches the shape that a frame offers."""
    kind, sequence, length = _header(receive)
    if kind == Kind.FRAME and length >= FRAME_INFO.size:
        try:
            frame, offer = _frame(_Body(receive, length), sequence, is_last=True)
            if offer == ShapeOffer.LIGHT:
                return replace(frame, has_lamps=True)
            if send is None or offer not in (ShapeOffer.DEPTH, ShapeOffer.LAMPS):
                return frame
            send(_message(Kind.GET_SHAPE, sequence))
            return _with_shape(frame, offer, receive)
        except BadFrame as error:
            raise BridgeError(f"the bridge sent a bad frame: {error}") from error
    if kind in (Kind.FAULT, Kind.BAD_FILE) and length <= MAX_TEXT_BYTES:
        text, _, cause = receive(length).decode(errors="replace").partition("\0")
        return CameraFault(text) if kind == Kind.FAULT else BadFile(text, cause, sequence)
    if kind == Kind.END and length == 0:
        return EndOfReplay()
    raise BridgeError(f"the bridge sent an impossible reply: kind {kind} with {length} bytes")


def _message(kind: Kind, sequence: int, *body: bytes | memoryview) -> bytes:
    return b"".join([PREFIX.pack(MAGIC, VERSIONS[kind], kind), COUNTS.pack(sequence, sum(map(len, body))), *body])


def _header(receive: Receive) -> tuple[int, int, int]:
    magic, version, kind = PREFIX.unpack(receive(PREFIX.size))
    if magic != MAGIC:
        raise BridgeError(f"the other side does not speak the bridge protocol: it began with {magic.hex(' ')}")
    if version != (expected := VERSIONS.get(kind, 1)):
        raise BridgeError(f"the other side speaks version {version} of the bridge protocol, and this is {expected}")
    sequence, length = COUNTS.unpack(receive(COUNTS.size))
    return kind, sequence, length


def _text(text: str) -> bytes:
    return text.encode(errors="replace")[:MAX_TEXT_BYTES]


def _body(frame: Frame) -> tuple[bytes, memoryview]:
    return FRAME_INFO.pack(*_describe(frame)), np.ascontiguousarray(frame.pixels).data.cast("B")


def _describe(frame: Frame) -> FrameInfo:
    height, width, *channels = frame.pixels.shape
    pixel_format = PixelFormat(frame.modality, frame.pixels.dtype, tuple(channels))
    info = FrameInfo(
        frame.captured_ns,
        width,
        height,
        MODALITIES[frame.modality],
        FORMAT_CODES[pixel_format],
        bits=16 if pixel_format == GREY16 else 0,
        flags=Flag.ROI if frame.is_roi else 0,
        offer=_offer(frame),
        exposure=frame.exposure,
    )
    if (geometry := frame.geometry) is None:
        return info
    centre_x, centre_y = geometry.centre or (0.0, 0.0)
    return info._replace(
        flags=info.flags | (Flag.CENTRE if geometry.centre else 0),
        depth_unit=geometry.depth_unit,
        pixel_pitch=geometry.pixel_pitch or 0.0,
        focal_length=geometry.focal_length or 0.0,
        centre_x=centre_x,
        centre_y=centre_y,
    )


def _offer(frame: Frame) -> ShapeOffer:
    if frame.depth or frame.lamps:
        return ShapeOffer.DEPTH if frame.depth else ShapeOffer.LAMPS
    return ShapeOffer.LIGHT if frame.has_lamps else ShapeOffer.NOTHING


class _Body:
    """Reads no further than a message's stated length."""

    def __init__(self, receive: Receive, length: int) -> None:
        self._receive = receive
        self.left = length

    def take(self, size: int) -> bytearray:
        if size > self.left:
            raise BadFrame(f"the message is {size - self.left} bytes short")
        self.left -= size
        return self._receive(size)


def _with_shape(frame: Frame, offer: int, receive: Receive) -> Frame:
    kind, sequence, length = _header(receive)
    if (kind, sequence) != (Kind.SHAPE, frame.sequence):
        raise BadFrame(f"the shape of frame {frame.sequence} was asked for, and kind {kind} of frame {sequence} came")
    body = _Body(receive, length)
    if offer == ShapeOffer.DEPTH:
        return replace(frame, depth=_frame(body, sequence, is_last=True)[0])
    ax, ay, bx, by, cx, cy, distance, gamma = LAMP_INFO.unpack(body.take(LAMP_INFO.size))
    layout = LampLayout(((ax, ay), (bx, by), (cx, cy)), distance, gamma)
    first, second, third, dark = images = [_frame(body, sequence, is_last=index == 3)[0] for index in range(4)]
    if any(image.geometry for image in images):
        raise BadFrame("a lamp frame must be an image")
    return replace(frame, lamps=LampFrames((first.pixels, second.pixels, third.pixels), dark.pixels, layout))


def _frame(body: _Body, sequence: int, *, is_last: bool) -> tuple[Frame, int]:
    """A frame, and what it offers."""
    info = FrameInfo(*FRAME_INFO.unpack(body.take(FRAME_INFO.size)))
    pixel_format = _pixel_format(info)
    geometry = _geometry(info) if pixel_format.modality is Modality.DEPTH else None
    check_size(info.width, info.height)
    shape = (info.height, info.width, *pixel_format.channels)
    expected = math.prod(shape) * pixel_format.dtype.itemsize
    if is_last and body.left != expected:
        raise BadFrame(f"{info.width}×{info.height} pixels take {expected} bytes, not {body.left}")
    pixels = np.frombuffer(body.take(expected), pixel_format.dtype).reshape(shape)
    if pixel_format == GREY16:
        pixels = full_scale(pixels, info.bits)
    elif pixels.dtype == np.float32:
        pixels = readings(pixels)
    exposure = Exposure(info.exposure) if geometry is None and info.exposure < len(Exposure) else Exposure.FIXED
    frame = Frame(pixels, geometry, bool(info.flags & Flag.ROI), sequence, info.captured_ns, exposure=exposure)
    return frame, info.offer


def _pixel_format(info: FrameInfo) -> PixelFormat:
    pixel_format = PIXEL_FORMATS.get(info.pixel_format)
    if pixel_format is None or MODALITIES[pixel_format.modality] != info.modality:
        raise BadFrame(f"modality {info.modality} has no pixel format {info.pixel_format}")
    if pixel_format == GREY16 and not 8 <= info.bits <= 16:
        raise BadFrame(f"16-bit grey must use 8 to 16 bits, not {info.bits}")
    if info.flags & ~int(Flag.ROI | Flag.CENTRE):
        raise BadFrame(f"unknown flags {info.flags:#x}")
    return pixel_format


def _geometry(info: FrameInfo) -> Geometry:
    centre = (info.centre_x, info.centre_y) if info.flags & Flag.CENTRE else None
    return Geometry(info.depth_unit, info.pixel_pitch or None, info.focal_length or None, centre)
