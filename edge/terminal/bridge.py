"""The life of a bridge process."""

import logging
import time
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path

from msgspec.structs import replace

from edge.core.errors import PalmgateError
from edge.core.hardware import CameraSettings, LampSettings, StreamSettings
from edge.system.notify import Notifier
from edge.system.process import keep_scratch_memory
from edge.system.signals import stop_signal
from edge.system.state_folder import StateFolder
from firmware_bridge.cameras import lamps, paired, recipes
from firmware_bridge.cameras.command import CommandCamera, Recipe
from firmware_bridge.cameras.exposure import FOR_LAMPS, FOR_MATCHING, ExposureControl
from firmware_bridge.cameras.framing import Framing
from firmware_bridge.cameras.raw import PIXEL_BYTES, RawLayout
from firmware_bridge.cameras.v4l2_controls import V4l2Controls
from firmware_bridge.door_io.chips import find_chip
from firmware_bridge.door_io.pins import FilePins, GpioPins, Line, Pins
from firmware_bridge.frame import BadFrame, Geometry, LampLayout
from firmware_bridge.server import BridgeServer
from firmware_bridge.source import BridgeError, FrameSource, Reading

FRAME_RATE = 15
LAMP_FRAME_RATE = 30
FIRST_DEVICE = Path("/dev/video0")
EXPOSURE_NOTE = "exposure.json"  # beside the socket, while the camera's controls are not as they were found

log = logging.getLogger(__name__)


def serve_frames(path: Path, source: FrameSource) -> None:
    """Serve until SIGTERM or Ctrl-C."""
    keep_scratch_memory()
    try:
        with stop_signal() as stop, BridgeServer(path, source) as server:
            log.info("Serving frames at %s.", path)
            notifier = Notifier()
            notifier.ready()
            server.serve(stop, notifier.alive)
            notifier.stopping()
    except BridgeError as error:
        raise PalmgateError(str(error)) from error


@contextmanager
def camera_from(settings: CameraSettings, folder: StateFolder | None = None) -> Iterator[FrameSource]:
    """The configured camera, with its lamps or its depth stream, running."""
    exposure = _exposure(settings, folder)
    with ExitStack() as stack:
        source: FrameSource
        try:
            if settings.lamps:
                layout = _layout(settings.lamps)
                pins = stack.enter_context(closing(_lamp_pins(settings.lamps)))
                camera = stack.enter_context(_stream(settings, lamps.KEPT_FRAMES, LAMP_FRAME_RATE, exposure))
                source = lamps.LampCamera(camera, pins, layout, exposure=exposure)
            elif settings.depth:
                depth = stack.enter_context(_stream(depth_as_framed(settings), paired.KEPT_FRAMES))
                source = paired.PairedCamera(stack.enter_context(_stream(settings, exposure=exposure)), depth)
            else:
                source = stack.enter_context(_stream(settings, exposure=exposure))
        except BadFrame as error:
            raise PalmgateError(f"[camera]: {error}") from error
        yield source


def depth_as_framed(camera: CameraSettings) -> StreamSettings:
    """Depth with no crop of its own is aligned with the picture, and is cut alike. It is mirrored with it too."""
    assert camera.depth is not None
    depth, crop = camera.depth, camera.depth.crop
    if camera.crop and not crop:
        across, down = depth.width / camera.width, depth.height / camera.height
        left, top, width, height = camera.crop
        crop = (int(left * across), int(top * down), int(width * across), int(height * down))
    return replace(depth, crop=crop, mirror=depth.mirror != camera.mirror)


def _exposure(settings: CameraSettings, folder: StateFolder | None) -> ExposureControl | None:
    if not settings.exposes_for_palm:
        return None
    note = folder.bridge_socket.with_name(EXPOSURE_NOTE) if folder else None
    controls = V4l2Controls(settings.device or FIRST_DEVICE, note, overrides=settings.exposure == "palm")
    return ExposureControl(controls, FOR_LAMPS if settings.lamps else FOR_MATCHING)


def _stream(
    settings: StreamSettings, keep: int = 1, frame_rate: int = FRAME_RATE, exposure: ExposureControl | None = None
) -> CommandCamera:
    geometry = framing = None
    if settings.crop or settings.mirror:
        framing = Framing(*settings.crop or (0, 0, settings.width, settings.height), settings.mirror)
    if settings.depth_unit is not None:
        geometry = Geometry(settings.depth_unit, settings.pixel_pitch, settings.focal_length, settings.centre)
    recipe = recipe_from(settings, frame_rate)
    return CommandCamera(recipe, geometry, framing, may_be_blank=settings.may_be_blank, keep=keep, exposure=exposure)


def _layout(settings: LampSettings) -> LampLayout:
    return LampLayout(
        settings.places or LampLayout().places, settings.distance or LampLayout().distance, settings.gamma
    )


def _lamp_pins(settings: LampSettings) -> Pins:
    lines = {name: Line(line, True, settings.invert) for name, line in zip(lamps.NAMES, settings.lines, strict=True)}
    try:
        return FilePins(settings.simulate, lines) if settings.simulate else GpioPins(find_chip(settings.chip), lines)
    except (OSError, ValueError) as error:
        raise PalmgateError(f"cannot use the lamps' GPIO lines: {getattr(error, 'strerror', error)}") from error


def recipe_from(settings: StreamSettings, usual_rate: int = FRAME_RATE) -> Recipe:
    name, size = settings.pixel_format, (settings.width, settings.height)
    if settings.source in ("v4l2", "v4l2-ctl"):
        frame_rate = settings.frame_rate or (usual_rate if settings.source == "v4l2" else None)
        return recipes.v4l2(settings.device or FIRST_DEVICE, name, size, frame_rate, settings.bits, settings.arguments)
    layout = RawLayout(name, *size, settings.stride or settings.width * PIXEL_BYTES[name], settings.bits or 16)
    if settings.source == "command":
        return Recipe(settings.command[0], settings.command, layout)
    if settings.stride is None and settings.width % recipes.RPICAM_WIDTH_STEP:
        raise BadFrame(f"rpicam-vid pads rows: use a multiple of {recipes.RPICAM_WIDTH_STEP}, or give `stride`")
    return recipes.rpicam_vid(layout, settings.frame_rate or usual_rate, settings.arguments)


class PacedReplay:
    """Recorded frames at a camera's pace, so that hands arrive and leave in their own time."""

    live = False

    def __init__(self, frames: FrameSource) -> None:
        self._frames = frames

    def read(self) -> Reading:
        time.sleep(1 / FRAME_RATE)
        return self._frames.read()
