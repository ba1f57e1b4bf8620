"""A folder of frame files as a frame source."""

import time
from dataclasses import replace
from functools import partial
from pathlib import Path

from firmware_bridge.companions import ShapeSource, is_companion
from firmware_bridge.files import FRAME_SUFFIXES, read_frame, silence_decoders
from firmware_bridge.frame import BadFrame, Geometry
from firmware_bridge.source import BadFile, BridgeError, EndOfReplay, Reading


class Replay:
    """The folder's frame files in name order. `paths[sequence - 1]` is the file behind a frame."""

    live = False

    def __init__(
        self,
        folder: Path,
        *,
        is_roi: bool = False,
        geometry: Geometry | None = None,
        hand_check: ShapeSource | None = None,
    ) -> None:
        try:
            files = sorted(filter(_is_frame_file, folder.iterdir()))
        except OSError as error:
            raise BridgeError(f"cannot replay {folder}: {error.strerror}") from error
        self.paths = [path for path in files if not (hand_check and is_companion(path))]
        self._read = partial(read_frame, is_roi=is_roi, geometry=geometry, hand_check=hand_check)
        self._served = 0

    def read(self) -> Reading:
        if self._served == len(self.paths):
            return EndOfReplay()
        path = self.paths[self._served]
        self._served += 1
        silence_decoders()
        try:
            frame = self._read(path)
        except BadFrame as error:
            return BadFile(path.name, str(error), self._served)
        return replace(frame, sequence=self._served, captured_ns=time.monotonic_ns())


def _is_frame_file(path: Path) -> bool:
    return path.suffix.lower() in FRAME_SUFFIXES and not path.name.startswith(".") and not path.is_dir()
