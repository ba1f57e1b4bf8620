import numpy as np
import pytest

from edge.core.hardware import CameraSettings, StreamSettings
from edge.terminal.bridge import depth_as_framed
from firmware_bridge.cameras.paired import PairedCamera
from firmware_bridge.frame import Frame, Geometry
from firmware_bridge.source import BridgeError


class Stream:
    """Frames that come at these milliseconds. The first `come` of them are there from the start."""

    def __init__(self, times, geometry=None, values=None, come=0):
        self._frames = [
            Frame(np.full((16, 16), value, np.uint16), geometry, sequence=number, captured_ns=time * 10**6)
            for number, (time, value) in enumerate(zip(times, values or range(1, 99), strict=False), 1)
        ]
        self._come = come

    def read(self):
        self._come += 1
        return self._frames[self._come - 1]

    def recent(self, after=0):
        self._come = max(self._come, after + 1)
        return self._frames[: self._come]


def paired(pictures, depth, **options):
    frame = PairedCamera(Stream(pictures), Stream(depth, Geometry(1, 1), **options)).read()
    return frame.captured_ns // 10**6, frame.depth.captured_ns // 10**6


def test_a_picture_gets_the_nearest_depth_even_if_that_comes_after_it():
    assert paired([100], [30, 63, 96, 129], come=4) == (100, 96)
    assert paired([100], [70, 103]) == (100, 103)


def test_a_picture_with_no_depth_near_it_is_passed_over():
    assert paired([100, 166], [0, 200]) == (166, 200)
    with pytest.raises(BridgeError, match="no frame within"):
        paired([100, 133, 166, 200], [0, 900])


def test_depth_that_repeats_is_refused_at_once_unless_nothing_is_in_range():
    with pytest.raises(BridgeError, match="depth stream: it is frozen"):
        paired([100], [33, 66, 100], values=[5, 6, 5], come=3)
    assert paired([100], [66, 100], values=[0, 0], come=2) == (100, 100)


def test_aligned_depth_is_cut_and_mirrored_with_the_picture():
    depth = StreamSettings(format="z16", width=320, height=240, depth_unit=1, focal_length=200)
    framed = depth_as_framed(CameraSettings(crop=(80, 0, 480, 480), mirror=True, depth=depth))
    assert (framed.crop, framed.mirror) == ((40, 0, 240, 240), True)
