"""Whether an RoI is good enough to enrol, and what to tell the person if it is not."""

from dataclasses import dataclass

import cv2
import numpy as np

from edge.core.reasons import Reason
from edge.recognition.line_field import relief
from edge.recognition.roi import Roi, magnification
from firmware_bridge.frame import Modality


@dataclass(frozen=True, slots=True)
class Quality:
    score: float  # higher is better, among frames of one camera
    advice: Reason | None  # None if it may be enrolled
    is_matchable: bool


def assess(roi: Roi) -> Quality:
    usable = float(roi.usable.mean())
    if usable < 0.4:
        return Quality(0, Reason.NO_PALM, False)
    if relief(roi).std() < 1e-4:
        return Quality(0, Reason.NO_CREASES, False)
    return Quality(usable, None, True)
