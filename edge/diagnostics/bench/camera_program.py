"""Stands in for a camera's program: `camera_program.py FILE BYTES` loops FILE's frames to stdout at a camera's pace."""

import os
import sys
import time
from itertools import count
from pathlib import Path

FRAME_RATE = 15


def write_frames(path: Path, frame_bytes: int) -> None:
    """The file is opened afresh for each frame, so it can be replaced meanwhile."""
    began = time.monotonic()
    for number in count():
        time.sleep(max(began + number / FRAME_RATE - time.monotonic(), 0))
        with path.open("rb") as file:
            file.seek(number * frame_bytes % os.fstat(file.fileno()).st_size)
            sys.stdout.buffer.write(file.read(frame_bytes))
        sys.stdout.flush()


if __name__ == "__main__":
    write_frames(Path(sys.argv[1]), int(sys.argv[2]))
