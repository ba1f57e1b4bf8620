"""The life of a bridge process."""

import logging
import time
from pathlib import Path

from edge.core.errors import PalmgateError
from edge.core.hardware import CameraSettings
from edge.system.notify import Notifier
from edge.system.signals import stop_signal
from firmware_bridge.cameras import recipes
from firmware_bridge.cameras.command import CommandCamera, Recipe
from firmware_bridge.cameras.framing import Framing
from firmware_bridge.cameras.raw import PIXEL_BYTES, RawLayout
from firmware_bridge.frame import BadFrame, Geometry
from firmware_bridge.server import BridgeServer
from firmware_bridge.source import BridgeError, FrameSource, Reading

FRAME_RATE = 15
FIRST_DEVICE = Path("/dev/video0")

log = logging.getLogger(__name__)


def serve_frames(path: Path, source: FrameSource) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    try:
        with stop_signal() as stop, BridgeServer(path, source) as server:
            log.info("Serving frames at %s.", path)
            notifier = Notifier()
            notifier.ready()
            server.serve(stop, notifier.alive)
            notifier.stopping()
    except BridgeError as error:
        raise PalmgateError(str(error)) from error


def camera_from(settings: CameraSettings) -> CommandCamera:
    """The configured camera, which its `with` block starts."""
    geometry = framing = None
    if settings.crop or settings.mirror:
        framing = Framing(*settings.crop or (0, 0, settings.width, settings.height), settings.mirror)
    try:
        if settings.depth_unit is not None:
            geometry = Geometry(settings.depth_unit, settings.pixel_pitch, settings.focal_length, settings.centre)
        return CommandCamera(recipe_from(settings), geometry, framing, may_be_blank=settings.may_be_blank)
    except BadFrame as error:
        raise PalmgateError(f"[camera]: {error}") from error


def recipe_from(settings: CameraSettings) -> Recipe:
    name, size = settings.pixel_format, (settings.width, settings.height)
    if settings.source in ("v4l2", "v4l2-ctl"):
        frame_rate = settings.frame_rate or (FRAME_RATE if settings.source == "v4l2" else None)
        return recipes.v4l2(settings.device or FIRST_DEVICE, name, size, frame_rate, settings.bits, settings.arguments)
    layout = RawLayout(name, *size, settings.stride or settings.width * PIXEL_BYTES[name], settings.bits or 16)
    if settings.source == "command":
        return Recipe(settings.command[0], settings.command, layout)
    if settings.stride is None and settings.width % recipes.RPICAM_WIDTH_STEP:
        raise BadFrame(f"rpicam-vid pads rows: use a multiple of {recipes.RPICAM_WIDTH_STEP}, or give `stride`")
    return recipes.rpicam_vid(layout, settings.frame_rate or FRAME_RATE, settings.arguments)


class PacedReplay:
    """Recorded frames at a camera's pace, so that hands arrive and leave in their own time."""

    live = False

    def __init__(self, frames: FrameSource) -> None:
        self._frames = frames

    def read(self) -> Reading:
        time.sleep(1 / FRAME_RATE)
        return self._frames.read()
