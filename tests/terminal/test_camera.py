import threading
import time
from dataclasses import replace

import pytest

from edge.core.reasons import Advice, Denial
from edge.door.presentation import CapturedSample
from edge.terminal import recognition
from edge.terminal.camera import Camera
from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit
from tests.mosquitto import eventually


@pytest.mark.parametrize("age", [3, -60])
def test_palm_captured_long_ago_or_in_the_future_is_not_usable(tmp_path, age):
    class Lagging:
        live = True

        def read(self):
            frame = SimulatedHand(1).paired(0)
            return replace(frame, sequence=1, captured_ns=time.monotonic_ns() - age * 10**9)

    stop = threading.Event()
    with serving(tmp_path / "bridge.sock", Lagging()):
        assert Camera(tmp_path / "bridge.sock", stop).acquire() is Denial.STALE_FRAME
        stop.set()


def test_empty_scene_is_searched_only_until_it_is_known_and_a_hand_is_still_seen(tmp_path, monkeypatch):
    searched, acquire = [], recognition.acquire
    monkeypatch.setattr(recognition, "acquire", lambda frame: searched.append(frame) or acquire(frame))
    stop, source = threading.Event(), SimulatedCamera(frame_rate=50)
    with serving(tmp_path / "bridge.sock", source):
        camera = Camera(tmp_path / "bridge.sock", stop)

        def is_left_unsearched():
            searched.clear()
            assert camera.acquire() is Advice.NO_HAND
            return not searched

        assert not is_left_unsearched()
        eventually(is_left_unsearched)
        assert all(is_left_unsearched() for _ in range(5))
        source.present(Visit(SimulatedHand(1), Modality.IMAGE, 0, hand_frames=20, empty_frames=0))
        assert any(isinstance(camera.acquire(), CapturedSample) for _ in range(10))
        stop.set()
