"""Whether a config would keep every member out, as an upgrade must know before it begins."""

from contextlib import suppress

from edge.core.config import Config
from edge.system.state_folder import StateFolder
from firmware_bridge.client import BridgeClient
from firmware_bridge.frame import Frame
from firmware_bridge.source import BridgeError


def lacks_shape(config: Config, folder: StateFolder) -> bool:
    """With no [camera] a driver of the user's own may serve the frames, so one is asked for."""
    if not config.checks_hands:
        return False
    if config.camera:
        return not config.camera.shows_shape
    with suppress(BridgeError), BridgeClient(folder.bridge_socket) as bridge:
        frame = bridge.read()
        return isinstance(frame, Frame) and not (frame.has_shape or frame.has_lamps)
    return False
