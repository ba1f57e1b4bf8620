"""What an installer needs to know of each frame while aiming a camera."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass

import cv2
import numpy as np

from edge.core.errors import PalmgateError, Refusal
from edge.core.hardware import CameraSettings
from edge.core.reasons import Reason
from edge.recognition.arrays import ROI_SIZE, Array
from edge.recognition.capture import acquire, hand_in
from edge.recognition.hand_check.check import check_hand
from edge.recognition.quality import assess
from edge.recognition.relief import Relief
from edge.recognition.roi import cut, magnification
from edge.system.locks import instance_lock
from edge.system.state_folder import StateFolder
from edge.terminal.bridge import camera_from
from edge.terminal.live_shape import lamp_gains
from edge.terminal.palm_place import palm_region
from firmware_bridge.client import BridgeClient
from firmware_bridge.frame import Frame
from firmware_bridge.server import serving
from firmware_bridge.source import Reply
from firmware_bridge.transport import is_served

CLIPPED_GREY = 250


@dataclass(frozen=True, slots=True)
class AimReading:
    """Figures are of the RoI, or of the middle of the frame while there is no hand."""

    distance: str | None
    focus: float | None
    exposure: str
    quality: float | None  # None with no hand
    advice: Reason | None


def under_lamps(frame: Frame, bridge: BridgeClient) -> Reply:
    """The same palm with its lamp frames, if there are lamps and a palm, and the lamps have rested."""
    with suppress(Refusal):
        if frame.has_lamps:
            return bridge.read(palm_region(acquire(frame), frame))
    return frame


def hand_check_of(frame: Frame) -> str:
    """What the check makes of the frame, with the grey levels that each lamp adds to the palm."""
    if not (frame.has_shape or frame.has_lamps):
        return "no shape: a photograph would pass for a hand"
    try:
        capture = acquire(frame)
    except Refusal:
        return "-"
    if (check := check_hand(capture)) is None:
        return "the lamps are resting" if frame.has_lamps else "depth alone"
    verdict = f"not a hand: {check.flaw}" if check.flaw else "a hand"
    if frame.lamps is None:
        return verdict
    gains = lamp_gains(frame.lamps, palm_region(capture, frame), frame)
    return f"{verdict} (lamps {' '.join(f'{gain:+.0f}' for gain in gains)})"


def measure(frame: Frame) -> AimReading:
    """An image has no scale, so its distance is given as the RoI's side: a share of the frame's shorter side."""
    size = quality = None
    advice: Reason | None
    try:
        hand = hand_in(frame)
    except Refusal as refusal:
        values, advice = _middle(frame), refusal.reason
        known = values > 0
    else:
        roi = cut(hand, frame.modality, hand.placements[0])
        assessed = assess(Relief(roi))
        values, known, quality, advice = roi.values, roi.skin, assessed.score, assessed.advice
        size = f"palm {ROI_SIZE * magnification(roi.placement) / min(hand.surface.shape):.0%} of frame"
    if frame.geometry is not None:
        distance = f"{np.median(values[known]):.0f} mm" if known.any() else None
        return AimReading(distance, None, f"{known.mean():.0%} read", quality, advice)
    exposure = f"grey {np.median(values):.0f}, {np.mean(values >= CLIPPED_GREY):.0%} clipped"
    return AimReading(size, _focus(values), exposure, quality, advice)


def _middle(frame: Frame) -> Array:
    """The central half each way: grey from 0 to 255, or millimetres with 0 for no reading."""
    height, width = frame.pixels.shape[:2]
    pixels = frame.pixels[height // 4 : -height // 4, width // 4 : -width // 4]
    scale = frame.geometry.depth_unit if frame.geometry else 255 / np.iinfo(pixels.dtype).max
    return np.asarray(np.nan_to_num(np.atleast_3d(pixels).mean(axis=2) * scale), np.float32)


def _focus(grey: Array) -> float:
    """1000 × mean |G₁ − G₂| / mean grey, for Gaussian blurs of σ = 1 and 2 pixels: detail above the noise."""
    sharp, soft = (cv2.GaussianBlur(grey, (0, 0), sigma) for sigma in (1, 2))
    return float(1000 * np.abs(sharp - soft).mean() / max(grey.mean(), 1))


@contextmanager
def frames_of(folder: StateFolder, camera: CameraSettings | None) -> Iterator[BridgeClient]:
    """From the bridge if one is running. Otherwise it stands in for the bridge, unless that is a service."""
    with ExitStack() as stack:
        if not is_served(folder.bridge_socket):
            if folder.is_installed:
                raise PalmgateError(
                    "the bridge is not running. See `journalctl -u palmgate-bridge`, then restart palmgate"
                )
            if camera is None:
                raise PalmgateError("no bridge is running, and the config has no [camera] to look through")
            stack.enter_context(instance_lock("bridge", folder))
            stack.enter_context(serving(folder.bridge_socket, stack.enter_context(camera_from(camera, folder))))
        yield stack.enter_context(BridgeClient(folder.bridge_socket))
