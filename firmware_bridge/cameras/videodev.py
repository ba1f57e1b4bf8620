"""The part of Linux's `videodev2.h` that capturing video needs. Fields have the kernel's names where we read them."""

import ctypes as c
import fcntl

CAP_VIDEO_CAPTURE, CAP_VIDEO_CAPTURE_MPLANE, CAP_STREAMING, CAP_DEVICE_CAPS = 0x1, 0x1000, 0x400_0000, 0x8000_0000
TYPE_CAPTURE, TYPE_CAPTURE_MPLANE = 1, 9
MEMORY_MMAP = 1
FIELD_NONE = 1
BUF_FLAG_ERROR = 0x40
CID_EXPOSURE, CID_AUTOGAIN, CID_GAIN = 0x98_0911, 0x98_0912, 0x98_0913
CID_EXPOSURE_AUTO, CID_EXPOSURE_ABSOLUTE, CID_ANALOGUE_GAIN = 0x9A_0901, 0x9A_0902, 0x9E_0903
EXPOSURE_MANUAL = 1
CTRL_FLAGS_UNUSABLE = 0x1 | 0x4  # disabled, and read-only


def _u32(names: str) -> list[tuple[str, type[c.c_uint32]]]:
    return [(name, c.c_uint32) for name in names.split()]


class Capability(c.Structure):
    _fields_ = (("names", c.c_char * 80), *_u32("version capabilities device_caps"), ("reserved", c.c_uint32 * 3))


class FormatDescription(c.Structure):
    _fields_ = (*_u32("index type flags"), ("text", c.c_char * 32), *_u32("pixelformat"), ("rest", c.c_uint32 * 4))


class Format(c.Structure):
    """`v4l2_format`, with what its single-planar and multi-planar forms share, and the row length of each."""

    _fields_ = (
        *_u32("type"),
        ("alignment", c.c_void_p * 0),
        *_u32("width height pixelformat field bytesperline sizeimage plane_bytesperline"),
        ("rest", c.c_uint8 * 172),
    )


class StreamParameters(c.Structure):
    _fields_ = (*_u32("type capability capturemode numerator denominator"), ("rest", c.c_uint8 * 184))


class RequestBuffers(c.Structure):
    _fields_ = _u32("count type memory capabilities flags")


class _Memory(c.Union):
    _fields_ = (*_u32("offset"), ("planes", c.c_void_p))


class Plane(c.Structure):
    _fields_ = (*_u32("bytesused length"), ("m", _Memory), *_u32("data_offset"), ("reserved", c.c_uint32 * 11))


class Buffer(c.Structure):
    _fields_ = (
        *_u32("index type bytesused flags field"),
        ("timestamp", c.c_long * 2),
        ("timecode", c.c_uint32 * 4),
        *_u32("sequence memory"),
        ("m", _Memory),
        *_u32("length reserved2 request_fd"),
    )


class ControlQuery(c.Structure):
    _fields_ = (
        *_u32("id type"),
        ("name", c.c_char * 32),
        *((name, c.c_int32) for name in ("minimum", "maximum", "step", "default_value")),
        *_u32("flags"),
        ("reserved", c.c_uint32 * 2),
    )


class Control(c.Structure):
    _fields_ = (*_u32("id"), ("value", c.c_int32))


_WRITE, _READ = 1 << 30, 2 << 30
QUERYCAP, STREAMON = _READ | 0, _WRITE | 18
ENUM_FMT, G_FMT, S_FMT, REQBUFS, QUERYBUF, QBUF, DQBUF, S_PARM = (
    _READ | _WRITE | n for n in (2, 4, 5, 8, 9, 15, 17, 22)
)
G_CTRL, S_CTRL, QUERYCTRL = (_READ | _WRITE | n for n in (27, 28, 36))


def call(descriptor: int, request: int, argument: c.Structure | c.c_uint32) -> None:
    """The driver's answer replaces `argument`."""
    fcntl.ioctl(descriptor, request | c.sizeof(argument) << 16 | ord("V") << 8, argument)


def code(fourcc: str) -> int:
    return int.from_bytes(fourcc.ljust(4).encode(), "little")


def fourcc(code: int) -> str:
    """Without the spaces that fill a short one."""
    return code.to_bytes(4, "little").decode(errors="replace").strip()
