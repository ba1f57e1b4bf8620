"""Simulated hands as captures and as files. Each is rendered once a process."""

from functools import cache

from msgspec import UNSET
from PIL import Image

from edge.core.person_update import PersonUpdate
from edge.gallery.enrolment import Candidate
from edge.recognition.capture import acquire
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand
from firmware_bridge.simulator.hand import GEOMETRY

ENROL_POSES = (0, 1, 2)
PROBE_POSE = 3
INPUT_OPTIONS = {
    Modality.IMAGE: (),
    Modality.DEPTH: ("--depth", "--depth-unit", GEOMETRY.depth_unit, "--focal-length", GEOMETRY.focal_length),
}


@cache
def frame(hand, pose, modality):
    return SimulatedHand(hand).frame(modality, pose)


@cache
def capture(hand, pose=PROBE_POSE, modality=Modality.IMAGE):
    return acquire(frame(hand, pose, modality))


def candidate(person, hand, modality=Modality.IMAGE, name=""):
    return Candidate(
        person, {str(pose): capture(hand, pose, modality) for pose in ENROL_POSES}, PersonUpdate(name or UNSET)
    )


class HandFiles:
    def __init__(self, folder):
        self.folder = folder

    def probe(self, hand, modality=Modality.IMAGE, pose=PROBE_POSE):
        path = self.folder / f"{modality}-{hand}-{pose}.png"
        if not path.exists():
            Image.fromarray(frame(hand, pose, modality).pixels).save(path, compress_level=1)
        return path

    def samples(self, hand, modality=Modality.IMAGE, poses=ENROL_POSES):
        return [self.probe(hand, modality, pose) for pose in poses]
