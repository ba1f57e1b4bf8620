"""A V4L2 camera through OpenCV, as a command that writes grey frames to its standard output.

python -m firmware_bridge.v4l2 DEVICE FOURCC WIDTH HEIGHT FRAME_RATE
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import cv2
import numpy as np
from numpy.typing import NDArray

from firmware_bridge.source import BridgeError

GREY16 = "Y16 "


def grey_frames(device: Path, fourcc: str, width: int, height: int, frame_rate: int) -> Iterator[NDArray[Any]]:
    """(height, width) uint16 from Y16, or else uint8. It ends only with an error."""
    device.open("r+b", buffering=0).close()  # OpenCV does not say why it cannot open a device
    capture = cv2.VideoCapture(str(device), cv2.CAP_V4L2)
    if not capture.isOpened():
        raise BridgeError("it is not a V4L2 camera, or another program is using it")
    capture.set(cv2.CAP_PROP_FOURCC, cv2.VideoWriter.fourcc(*fourcc))
    capture.set(cv2.CAP_PROP_FRAME_WIDTH, width)
    capture.set(cv2.CAP_PROP_FRAME_HEIGHT, height)
    capture.set(cv2.CAP_PROP_FPS, frame_rate)
    capture.set(cv2.CAP_PROP_CONVERT_RGB, fourcc != GREY16)
    wanted = np.dtype(np.uint16 if fourcc == GREY16 else np.uint8)
    while True:
        is_read, picture = capture.read()
        if not is_read:
            raise BridgeError("it gives no frames: it may be unplugged, or in use by another program")
        if picture.shape[:2] != (height, width) or picture.dtype != wanted:
            given = f"{picture.shape[1]}x{picture.shape[0]} {picture.dtype}"
            raise BridgeError(f"it gives {given} in place of {width}x{height} {wanted}")
        yield cv2.cvtColor(picture, cv2.COLOR_BGR2GRAY) if picture.ndim == 3 else picture


if __name__ == "__main__":
    cv2.setNumThreads(1)
    try:
        for frame in grey_frames(Path(sys.argv[1]), sys.argv[2], *map(int, sys.argv[3:])):
            sys.stdout.buffer.write(frame.tobytes())
            sys.stdout.buffer.flush()
    except (BridgeError, OSError) as error:
        sys.exit(str(error))
