"""A V4L2 camera as a command that writes unpadded frames of one channel to its standard output.

    python -m firmware_bridge.cameras.v4l2 MODE_AS_JSON

It asks the kernel itself, since OpenCV tells neither a row's length nor the driver's own bytes, and cannot read depth.
"""

import ctypes
import errno
import io
import itertools
import mmap
import os
import subprocess
import sys
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import msgspec
import numpy as np
from numpy.typing import NDArray
from PIL import Image

from firmware_bridge.cameras import videodev
from firmware_bridge.cameras.raw import PIXEL_BYTES, RawLayout
from firmware_bridge.cameras.recipes import FOURCCS, GREY_BITS, V4l2Mode
from firmware_bridge.frame import BadFrame
from firmware_bridge.source import BridgeError

BUFFERS = 4
NAMED_FORMATS = 8  # a fault quotes only the end of what this command prints, and a driver can have a hundred
SETTING_REFUSED = 255  # v4l2-ctl's status when it understood its options and the driver refused one


class Device:
    """An open video node. The end of the process closes it."""

    def __init__(self, path: str) -> None:
        self._descriptor = os.open(path, os.O_RDWR)
        about = videodev.Capability()
        try:
            self._call(videodev.QUERYCAP, about)
        except OSError as error:
            raise BridgeError("it is not a V4L2 device") from error
        can = about.device_caps if about.capabilities & videodev.CAP_DEVICE_CAPS else about.capabilities
        captures = can & (videodev.CAP_VIDEO_CAPTURE | videodev.CAP_VIDEO_CAPTURE_MPLANE)
        if not captures or not can & videodev.CAP_STREAMING:
            raise BridgeError("it does not capture video: try the camera's other nodes")
        self._has_planes = not can & videodev.CAP_VIDEO_CAPTURE
        self._type = videodev.TYPE_CAPTURE_MPLANE if self._has_planes else videodev.TYPE_CAPTURE

    def offers(self) -> list[str]:
        """The FOURCC of each format."""
        found = []
        with suppress(OSError):  # which is how the list ends
            for index in itertools.count():
                self._call(videodev.ENUM_FMT, entry := videodev.FormatDescription(index=index, type=self._type))
                found.append(videodev.fourcc(entry.pixelformat))
        return found

    def format(self) -> videodev.Format:
        self._call(videodev.G_FMT, current := videodev.Format(type=self._type))
        return current

    def ask_for(self, fourcc: str, width: int, height: int) -> videodev.Format:
        """What the driver chose: it never refuses, but takes the nearest that it has."""
        wanted = videodev.Format(type=self._type, width=width, height=height, field=videodev.FIELD_NONE)
        wanted.pixelformat = videodev.code(fourcc)
        self._call(videodev.S_FMT, wanted)
        return wanted

    def stride(self, given: videodev.Format) -> int:
        return int(given.plane_bytesperline if self._has_planes else given.bytesperline)

    def ask_for_rate(self, frame_rate: int) -> None:
        with suppress(OSError):  # many drivers have one rate, and no way to set it
            self._call(videodev.S_PARM, videodev.StreamParameters(type=self._type, numerator=1, denominator=frame_rate))

    def stream(self) -> Iterator[bytes]:
        """Each frame's bytes, or no bytes for one that the driver says is damaged."""
        plane = videodev.Plane()
        granted = videodev.RequestBuffers(count=BUFFERS, type=self._type, memory=videodev.MEMORY_MMAP)
        self._call(videodev.REQBUFS, granted)
        memories = []
        for index in range(granted.count):
            buffer = self._exchange(videodev.QUERYBUF, index, plane)
            place = plane if self._has_planes else buffer
            memories.append(mmap.mmap(self._descriptor, place.length, offset=place.m.offset))
            self._exchange(videodev.QBUF, index, plane)
        self._call(videodev.STREAMON, ctypes.c_uint32(self._type))
        while True:
            buffer = self._exchange(videodev.DQBUF, 0, plane)
            used = slice(plane.data_offset, plane.bytesused) if self._has_planes else slice(buffer.bytesused)
            data = b"" if buffer.flags & videodev.BUF_FLAG_ERROR else memories[buffer.index][used]
            self._exchange(videodev.QBUF, buffer.index, plane)
            yield data

    def _exchange(self, request: int, index: int, plane: videodev.Plane) -> videodev.Buffer:
        buffer = videodev.Buffer(index=index, type=self._type, memory=videodev.MEMORY_MMAP)
        if self._has_planes:
            buffer.m.planes, buffer.length = ctypes.addressof(plane), 1
        self._call(request, buffer)
        return buffer

    def _call(self, request: int, argument: ctypes.Structure | ctypes.c_uint32) -> None:
        videodev.call(self._descriptor, request, argument)


def frames(mode: V4l2Mode) -> Iterator[NDArray[Any]]:
    """(height, width) luma, grey at full scale, or depth. Damaged frames are left out. It ends only with an error."""
    device = Device(mode.device)
    if mode.set_up:
        _set_up(mode.set_up)
    given = _agree(device, mode)
    if mode.frame_rate:
        device.ask_for_rate(mode.frame_rate)
    layout = None
    if mode.format != "mjpg":
        stride = device.stride(given) or mode.width * PIXEL_BYTES[mode.format]
        bits = mode.bits or GREY_BITS.get(videodev.fourcc(given.pixelformat), 16)
        layout = RawLayout(mode.format, mode.width, mode.height, stride, bits)
    has_complained = False
    for data in device.stream():
        if layout is None and (picture := _jpeg_luma(data, mode)) is not None:
            yield picture
        elif layout is not None and len(data) >= layout.stride * layout.height:
            yield layout.pixels(data)
        elif not has_complained:
            has_complained = True
            print("it has sent damaged frames.", file=sys.stderr)


def _set_up(command: tuple[str, ...]) -> None:
    try:
        status = subprocess.run(command, stdout=subprocess.DEVNULL).returncode
    except OSError as error:
        raise BridgeError(f"cannot start {command[0]}: {error.strerror}") from error
    if status not in (0, SETTING_REFUSED):
        raise BridgeError(f"{command[0]} ended with status {status}")


def _agree(device: Device, mode: V4l2Mode) -> videodev.Format:
    """The driver's own account of its frames, once they are what the config says."""
    left = [device.format()] if mode.set_up else []  # setting it again could undo what the set-up did
    asked = (device.ask_for(fourcc, mode.width, mode.height) for fourcc in mode.fourccs)
    other_size = None
    for given in itertools.chain(left, asked):
        if videodev.fourcc(given.pixelformat) in mode.fourccs:
            if (given.width, given.height) == (mode.width, mode.height):
                return given
            other_size = f"{given.width}x{given.height}"
    if other_size:
        raise BridgeError(f"it gives {other_size} in place of {mode.width}x{mode.height}: set `width` and `height`")
    offers = device.offers()
    usable = [name for name, fourccs in FOURCCS.items() if set(fourccs) & set(offers)]
    advice = f"set `format` to {' or '.join(usable)}" if usable else "palmgate can read none of them"
    named = offers if len(offers) <= NAMED_FORMATS else [*offers[:NAMED_FORMATS], "and more"]
    raise BridgeError(f"it has no {mode.format}, but {', '.join(named)}: {advice}")


def _jpeg_luma(data: bytes, mode: V4l2Mode) -> NDArray[np.uint8] | None:
    with suppress(OSError, Image.DecompressionBombError), Image.open(io.BytesIO(data), formats=["JPEG"]) as picture:
        picture.draft("L", None)
        if picture.size == (mode.width, mode.height):
            return np.asarray(picture.convert("L"))
    return None


def main(mode: str) -> str:
    """Returns why it ended."""
    try:
        for frame in frames(msgspec.json.decode(mode, type=V4l2Mode)):
            sys.stdout.buffer.write(frame.data)
            sys.stdout.buffer.flush()
    except (BridgeError, BadFrame) as error:
        return str(error)
    except OSError as error:
        causes = {errno.EBUSY: "another program is using it", errno.ENODEV: "it was unplugged"}
        return causes.get(error.errno or 0, str(error.strerror))
    return "its frames ended"


if __name__ == "__main__":
    sys.exit(main(sys.argv[1]))
