"""Simulated palms, already cut: the cheapest frames that pass through all of the cascade."""

import threading
import time
from dataclasses import replace
from functools import cache
from queue import Empty, SimpleQueue

import numpy as np
from PIL import Image

from edge.core.person_update import PersonUpdate
from edge.door.presence import LEAVING_SECONDS
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.gallery import Gallery
from edge.recognition.capture import acquire
from firmware_bridge.frame import Frame, Geometry
from tests.hands import ENROL_POSES, PROBE_POSE
from tests.recognition import rois

MEMBERS = {"ada": 1, "bob": 2}
HANDS = MEMBERS | {"stranger": 3}
NOTHING = Frame(np.zeros((32, 32), np.uint16), Geometry(1, 1), is_roi=True)


def enrol(store, people=MEMBERS):
    for person in people:
        captures = {str(pose): acquire(frame) for pose, frame in enumerate(rois.samples(HANDS[person]))}
        candidate = Candidate(person, captures, PersonUpdate(doors=None))
        assert Enroller(Gallery(store), rois.RATE).enrol(candidate).refusal is None


@cache
def capture(who):
    return acquire(rois.roi(rois.palm(HANDS[who])))


def picture(folder, who, pose=PROBE_POSE):
    """A file of someone's palm. For None, one of a blank wall."""
    path = folder / f"{who}-{pose}.png"
    if not path.exists():
        pixels = np.full((128, 128), 128, np.uint8) if who is None else rois.roi(rois.palm(HANDS[who], pose)).pixels
        Image.fromarray(pixels).save(path, compress_level=0)
    return path


def samples(folder, who):
    return [picture(folder, who, pose) for pose in ENROL_POSES]


def film(folder, files):
    """A folder for `--replay` that shows these files in turn."""
    folder.mkdir()
    for number, file in enumerate(files):
        (folder / f"{number:06}.png").symlink_to(file)
    return folder


class Camera:
    """A live source that shows each palm for one frame, with an empty scene in between."""

    live = True

    def __init__(self):
        self.shown = None  # when the last palm was
        self._waiting = SimpleQueue()
        self._sequence = 0
        self._empty = []  # when each frame since the last palm was asked for

    def show(self, who):
        """Returns once the frame is on its way."""
        taken = threading.Event()
        self._waiting.put((rois.roi(rois.palm(HANDS[who])), taken))
        assert taken.wait(60)

    def read(self):
        self._empty = [*self._empty[:2], time.monotonic()]
        self._sequence += 1
        frame = NOTHING
        if len(self._empty) < 3 or self._empty[2] - self._empty[1] < LEAVING_SECONDS:
            time.sleep(0.03)
        elif self._empty[0] is not None:  # one more, which the daemon is sure to see after the wait
            self._empty[0] = None
        else:
            try:
                frame, taken = self._waiting.get(timeout=0.05)
            except Empty:
                pass
            else:
                self._empty, self.shown = [], time.monotonic()
                taken.set()
        return replace(frame, sequence=self._sequence, captured_ns=time.monotonic_ns())
