"""The life of a bridge process."""

import logging
import time
from pathlib import Path

from edge.core.errors import PalmgateError
from edge.terminal.process import stop_signal
from firmware_bridge.server import BridgeServer
from firmware_bridge.source import BridgeError, FrameSource, Reading

FILM_RATE = 15.0

log = logging.getLogger(__name__)


def serve_frames(path: Path, source: FrameSource) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    try:
        with stop_signal() as stop, BridgeServer(path, source) as server:
            log.info("Serving frames at %s.", path)
            server.serve(stop)
    except BridgeError as error:
        raise PalmgateError(str(error)) from error


class Film:
    """Recorded frames at a camera's pace, so that hands arrive and leave in their own time."""

    live = False

    def __init__(self, frames: FrameSource) -> None:
        self._frames = frames

    def read(self) -> Reading:
        time.sleep(1 / FILM_RATE)
        return self._frames.read()
