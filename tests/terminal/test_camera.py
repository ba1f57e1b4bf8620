import threading
import time
from dataclasses import replace

import pytest

from edge.core.reasons import Reason
from edge.terminal.camera import Camera
from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedHand


@pytest.mark.parametrize("age", [3, -60])
def test_palm_captured_long_ago_or_in_the_future_is_not_usable(tmp_path, age):
    class Lagging:
        live = True

        def read(self):
            frame = SimulatedHand(1).frame(Modality.IMAGE, 0)
            return replace(frame, sequence=1, captured_ns=time.monotonic_ns() - age * 10**9)

    stop = threading.Event()
    with serving(tmp_path / "bridge.sock", Lagging()):
        assert Camera(tmp_path / "bridge.sock", stop).look() is Reason.STALE_FRAME
        stop.set()
