"""The locator's entry point."""

from edge.core.errors import Refusal
from edge.core.reasons import Advice
from edge.recognition.hand import Hand
from edge.recognition.locator.depth import find_in_depth
from edge.recognition.locator.image import find_in_image
from firmware_bridge.frame import Frame

MAX_SIDE = 800  # pixels of the surface
MIN_SIDE = 32


def find_hand(frame: Frame) -> Hand:
    """The hand in a whole frame, with up to three placements of its RoI. Raises `Refusal` if there is none."""
    shape = frame.pixels.shape[:2]
    step = max(1, -(-max(shape) // MAX_SIDE))
    if min(shape) // step < MIN_SIDE:
        raise Refusal(Advice.NO_HAND, "the frame is too small")
    if frame.geometry is None:
        return find_in_image(frame.pixels, step)
    return find_in_depth(frame.pixels, frame.geometry, step)
