"""A real gallery with a door's two operations, and RoI frames that a test can spoil."""

from functools import cache

import cv2
import numpy as np

from edge.core.errors import Refusal
from edge.gallery.enrolment import Candidate, Enroller
from edge.recognition.arrays import DEPTH_PITCH
from edge.recognition.capture import acquire
from edge.recognition.matching import cascade
from edge.recognition.roi import cut
from firmware_bridge.frame import Frame, Geometry, Modality
from tests import hands

RATE = 1e-5


class Door:
    def __init__(self, gallery):
        self.gallery = gallery

    def enrol(self, **people):
        candidates = [
            Candidate(person, {str(index): acquire(frame) for index, frame in enumerate(frames)})
            for person, frames in people.items()
        ]
        return list(Enroller(self.gallery, RATE).enrol_all(candidates))

    def present(self, frame):
        try:
            return cascade.identify(acquire(frame), self.gallery, RATE)
        except Refusal as refusal:
            return cascade.Verdict(refusal.reason)


@cache
def palm(hand, pose=hands.PROBE_POSE, modality=Modality.IMAGE):
    """The values of a simulated hand's RoI, cut a few pixels differently in each pose, as a real locator would."""
    found = hands.capture(hand, pose, modality).hand
    slip = np.eye(3)
    slip[:2, 2] = np.random.default_rng([hand, pose]).uniform(-5, 5, 2)
    return cut(found, modality, found.placements[0] @ slip).values


def roi(values, modality=Modality.IMAGE):
    if modality is Modality.DEPTH:
        return Frame(values.astype(np.float32), Geometry(1, DEPTH_PITCH), is_roi=True)
    return Frame(np.rint(np.clip(values, 0, 255)).astype(np.uint8), is_roi=True)


def samples(hand, modality=Modality.IMAGE):
    return [roi(palm(hand, pose, modality), modality) for pose in hands.ENROL_POSES]


def noise(sigma, shape=(128, 128), seed=0):
    """Blurred noise with unit deviation."""
    values = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), (0, 0), sigma)
    return values / values.std()
