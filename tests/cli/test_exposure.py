"""Exposure for the palm, through a bridge and a daemon that are real processes."""

import struct

import numpy as np
import pytest

from firmware_bridge.cameras.videodev import CID_EXPOSURE_ABSOLUTE, CID_EXPOSURE_AUTO, CID_GAIN
from firmware_bridge.client import BridgeClient
from firmware_bridge.frame import Exposure, Frame, Modality, Region
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, SimulatedSensor, Visit
from firmware_bridge.simulator.sensor import USUAL
from firmware_bridge.transport import Exchange, connect
from tests.mosquitto import eventually

MANUAL, AUTOMATIC = 1, 3
AS_FOUND = (AUTOMATIC, 40, 0)
PALM = Region(8, 8, 32, 32)


@pytest.mark.parametrize("light", [5, 1 / 30], ids=["sun", "night"])
def test_a_member_whom_the_usual_exposure_hides_gets_in(state, palmgate, spawn, hands, light):
    assert palmgate("enroll", "ada", *hands.samples(1)).status == 0
    sensor = SimulatedSensor(light)
    camera = SimulatedCamera(sensor=sensor)
    with serving(state / "bridge.sock", camera):
        daemon = spawn("run").says("camera is working")
        over = camera.present(Visit(SimulatedHand(1), Modality.IMAGE, 3, hand_frames=25))
        assert eventually(lambda: daemon.out, 60).endswith("\taccept\tmatch\tada\n")
        assert sensor.setting != USUAL
        assert over.wait(60)
        eventually(lambda: sensor.setting.gain == 1 and sensor.setting.seconds >= USUAL.seconds)
        assert len(daemon.out.splitlines()) == 1


class Webcam:
    """Its picture stays as it is, whatever is set."""

    def __init__(self, device, state, spawn):
        self.device, self._state, self._spawn = device, state, spawn
        device.offer("GREY", 64, 48, 64)
        device.add_control(CID_EXPOSURE_AUTO, 0, 3, AUTOMATIC)
        device.add_control(CID_EXPOSURE_ABSOLUTE, 1, 5000, 40)
        device.add_control(CID_GAIN, 0, 100, 0)
        self.grey = 20
        state.mkdir()

    @property
    def controls(self):
        return tuple(map(self.device.control, (CID_EXPOSURE_AUTO, CID_EXPOSURE_ABSOLUTE, CID_GAIN)))

    def start(self, keys=""):
        table = f'[camera]\ndevice = "{self.device.path}"\nformat = "grey"\nwidth = 64\nheight = 48\n'
        (self._state / "config.toml").write_text(table + keys)
        self._show()
        self.bridge = self._spawn("bridge").says("Serving")
        self.client = BridgeClient(self._state / "bridge.sock")
        return eventually(self.read, 60)

    def read(self, palm=None):
        self._show()
        if palm:
            self.client.meter(palm)
        reply = self.client.read()
        return reply if isinstance(reply, Frame) else None

    def _show(self):
        self.device.show(np.random.default_rng().integers(self.grey, self.grey + 9, (48, 64), np.uint8).tobytes())


@pytest.fixture
def webcam(v4l2_device, state, spawn):
    webcam = Webcam(v4l2_device, state, spawn)
    yield webcam
    webcam.client.close()


def test_a_webcam_is_taken_over_for_a_palm_and_given_back_even_by_the_next_bridge(webcam):
    def take_over():
        eventually(lambda: webcam.read(PALM) and webcam.controls[2] > 0)
        assert webcam.controls[:2] == (MANUAL, 100)

    assert (webcam.start().exposure, webcam.controls) == (Exposure.AT_REST, AS_FOUND)
    take_over()
    eventually(lambda: webcam.read() and webcam.controls == AS_FOUND)
    take_over()
    webcam.bridge.popen.kill()
    webcam.bridge.popen.wait()
    webcam.client.close()
    assert (webcam.start().exposure, webcam.controls) == (Exposure.AT_REST, AS_FOUND)
    take_over()
    assert (webcam.bridge.stop(), webcam.controls) == (0, AS_FOUND)


@pytest.mark.parametrize(
    ("mode", "keys", "exposure"),
    [
        (MANUAL, "", Exposure.FIXED),
        (AUTOMATIC, 'exposure = "camera"', Exposure.FIXED),
        (MANUAL, 'exposure = "palm"', Exposure.AT_REST),
    ],
)
def test_what_the_installer_has_set_wins(webcam, mode, keys, exposure):
    webcam.device.add_control(CID_EXPOSURE_AUTO, 0, 3, AUTOMATIC, mode)
    assert webcam.start(keys).exposure is exposure
    webcam.read(PALM)
    assert (webcam.controls == (mode, 40, 0)) == (exposure is Exposure.FIXED)


def test_a_webcam_that_refuses_its_controls_goes_on_giving_frames(webcam):
    webcam.device.turn("locked")
    webcam.start()
    assert [webcam.read(PALM).exposure for _ in range(5)][-1] is Exposure.FIXED
    assert webcam.controls == AS_FOUND
    webcam.bridge.says("left to the camera")


def test_a_version_1_daemon_gets_its_frames_from_a_bridge_that_meters(tmp_path):
    with serving(tmp_path / "a", SimulatedCamera(sensor=SimulatedSensor())), connect(tmp_path / "a") as connection:
        exchange = Exchange(connection, 10)
        exchange.send(b"PALM" + struct.pack("<HHQQ", 1, 1, 0, 0))
        assert struct.unpack("<4sHH8xQ", exchange.receive(24)) == (b"PALM", 1, 2, 64 + 640 * 480)
        assert struct.unpack("<8xIIBBBB4x5d", exchange.receive(64)) == (640, 480, 1, 1, 0, 0, *[0] * 5)


def test_a_bridge_that_does_not_offer_to_meter_is_never_asked_to(tmp_path):
    class Fixed(SimulatedCamera):
        def meter(self, palm):
            assert palm is None

    with serving(tmp_path / "a", Fixed(frame_rate=100)), BridgeClient(tmp_path / "a") as client:
        for _ in range(3):
            client.meter(PALM)
            assert isinstance(client.read(), Frame)
