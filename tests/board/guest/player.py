"""Plays whichever film /run/showing points at into the loopback camera. A film is raw grey frames, back to back."""

import fcntl
import itertools
import struct
import time
from pathlib import Path

VIDIOC_S_FMT, VIDEO_OUTPUT, PROGRESSIVE = 0xC0D05605, 2, 1
FRAME_SECONDS = 0.1

width, height = map(int, Path("/srv/pictures/size").read_text().split())
size = width * height
with Path("/dev/video0").open("wb", buffering=0) as camera:
    layout = struct.pack("I4xII4sIII", VIDEO_OUTPUT, width, height, b"GREY", PROGRESSIVE, width, size)
    fcntl.ioctl(camera, VIDIOC_S_FMT, layout.ljust(208, b"\0"))
    for count in itertools.count():
        with Path("/run/showing").open("rb") as film:
            film.seek(count * size % film.seek(0, 2))
            camera.write(film.read(size))
        time.sleep(FRAME_SECONDS)
