"""From a frame to a palm that is worth matching."""

from dataclasses import dataclass, replace

import cv2
import numpy as np

from edge.core.errors import Refusal
from edge.core.reasons import Advice, Reason
from edge.recognition.arrays import DEPTH_PITCH, ROI_SIZE, Array
from edge.recognition.hand import Hand
from edge.recognition.locator.find import find_hand
from edge.recognition.locator.image import find_in_even_light
from edge.recognition.quality import assess
from edge.recognition.relief import Relief
from edge.recognition.roi import cut, scaling
from firmware_bridge.frame import Frame, LampFrames, Modality


@dataclass(frozen=True, slots=True, eq=False)
class Capture:
    modality: Modality
    hand: Hand
    relief: Relief  # of the hand's first placement
    quality: float  # higher is better, among frames of one camera
    advice: Reason | None  # why it is too poor to enrol. It may still match, and if it does not this is the reason
    depth: Frame | None = None  # what the frame brought for the hand check
    lamps: LampFrames | None = None
    is_grainy: bool = False
    neighbours: tuple["Capture", ...] = ()  # other grainy frames of the same presentation

    @property
    def camera(self) -> str:
        """Tells apart the sensor formats of one terminal."""
        height, width = self.hand.surface.shape
        return f"{self.modality} {width}x{height}"

    @property
    def nbytes(self) -> int:
        """Of the whole frames that it holds."""
        held = [self.hand.surface, self.hand.skin, *([self.depth.pixels] if self.depth else [])]
        return sum(each.nbytes for each in (*held, *((*self.lamps.lit, self.lamps.dark) if self.lamps else ())))


def acquire(frame: Frame) -> Capture:
    """Raises `Refusal`, with advice, if the frame has no palm that could be matched."""
    hand = hand_in(frame)
    relief = Relief(cut(hand, frame.modality, hand.placements[0]))
    quality = assess(relief)
    # A band or a shadow can pass for the hand's outline, and leave most of the palm outside it.
    if quality.advice is Advice.NO_PALM and not quality.is_matchable and (evened := _in_even_light(hand)):
        hand, relief = evened, Relief(cut(evened, frame.modality, evened.placements[0]))
        quality = assess(relief)
    advice = Advice.TOO_NEAR if hand.overflows else quality.advice
    if advice and not quality.is_matchable:
        raise Refusal(advice)
    return Capture(frame.modality, hand, relief, quality.score, advice, frame.depth, frame.lamps, quality.is_grainy)


def in_even_light(capture: Capture) -> Capture | None:
    """The palm of a whole image, found again without its bands or its shadow. None if it has neither."""
    hand = _in_even_light(capture.hand)
    if hand is None:
        return None
    return replace(capture, hand=hand, relief=Relief(cut(hand, capture.modality, hand.placements[0])))


def _in_even_light(hand: Hand) -> Hand | None:
    evened = find_in_even_light(hand.surface) if len(hand.outline) else None
    return evened and replace(evened, unaligned=hand.unaligned)


def hand_in(frame: Frame) -> Hand:
    """The hand of a whole frame, or an RoI taken as a hand that is all palm."""
    if not frame.is_roi:
        return find_hand(frame)
    pixels = frame.pixels
    height, width = pixels.shape[:2]
    if frame.geometry is None:
        grey: Array = cv2.cvtColor(pixels, cv2.COLOR_RGB2GRAY) if pixels.ndim == 3 else pixels
        surface = np.multiply(grey, 255 / np.iinfo(grey.dtype).max, dtype=np.float32)
        return Hand(surface, np.ones(surface.shape, bool), (scaling(width / ROI_SIZE, height / ROI_SIZE),))
    surface = np.nan_to_num(pixels.astype(np.float32) * np.float32(frame.geometry.depth_unit), posinf=0, neginf=0)
    skin = surface > 0
    if not skin.any():
        raise Refusal(Advice.NO_HAND, "the frame has no depth reading")
    scale = DEPTH_PITCH / (
        frame.geometry.pixel_pitch or float(np.median(surface[skin])) / (frame.geometry.focal_length or 1)
    )
    placement = scaling(scale, scale)
    placement[:2, 2] += (np.array([width, height]) - scale * ROI_SIZE) / 2
    return Hand(surface, skin, (placement,))
