"""The control of exposure, on a simulated sensor and by a clock of its own."""

import errno

import numpy as np
import pytest

from firmware_bridge.cameras.exposure import FOR_LAMPS, FOR_MATCHING, ExposureControl, Setting
from firmware_bridge.frame import Exposure, Frame, Region
from firmware_bridge.simulator.sensor import USUAL, SimulatedSensor

PALM = Region(16, 8, 32, 32)
WALL = np.full((48, 64), 60, np.float32)
HAND = WALL.copy()
HAND[8:40, 16:48] = np.random.default_rng(0).uniform(110, 150, (32, 32))


class Rig:
    def __init__(self, sensor, aim=FOR_MATCHING):
        self.now, self.sensor, self.settings = 0.0, sensor, []
        self.control = ExposureControl(sensor, aim, lambda: self.now)

    def show(self, scene, frames, palm=None, is_read=True):
        for _ in range(frames):
            self.now += 1 / 15
            pixels = self.sensor.expose(scene)
            self.frame = Frame(pixels, exposure=self.control.see(pixels))
            self.settings.append(self.sensor.setting)
            if is_read:
                self.control.meter(self.frame, palm)
        return np.median(pixels[8:40, 16:48])


def test_a_palm_that_is_well_exposed_changes_nothing():
    rig = Rig(SimulatedSensor())
    rig.show(HAND, 20, PALM)
    assert (set(rig.settings), rig.frame.exposure) == ({USUAL}, Exposure.AT_REST)


@pytest.mark.parametrize("light", [1 / 16, 1 / 8, 3, 30])
@pytest.mark.parametrize(("delay", "gamma"), [(1, 1), (3, 2.2), (6, 1)])
def test_a_palm_is_brought_into_range_and_kept_there(light, delay, gamma):
    rig = Rig(SimulatedSensor(light, delay=delay, gamma=gamma))
    assert 55 <= rig.show(HAND, 45, PALM) <= FOR_MATCHING.brightest
    assert (len(set(rig.settings[-15:])), rig.frame.exposure) == (1, Exposure.FOR_PALM)


def test_gain_rises_only_once_the_time_is_at_its_limit():
    rig = Rig(SimulatedSensor(1 / 12))
    rig.show(HAND, 30, PALM)
    assert rig.sensor.setting.gain > 2
    assert all(seconds <= 0.01 and (gain == 1 or seconds == 0.01) for seconds, gain in rig.settings)


def test_the_camera_is_given_back_when_the_palm_has_gone():
    rig = Rig(SimulatedSensor(3))
    rig.show(HAND, 20, PALM)
    assert rig.sensor.setting != USUAL
    assert rig.show(WALL, 20) == 180
    assert (rig.sensor.setting, rig.frame.exposure) == (USUAL, Exposure.AT_REST)


def test_a_black_backdrop_is_not_brightened_but_a_far_too_short_time_is_lengthened():
    rig = Rig(SimulatedSensor())
    rig.show(0 * WALL, 30)
    assert set(rig.settings) == {USUAL}
    rig.sensor.set(Setting(0.0001, 1))
    rig.show(WALL / 2, 30)
    assert rig.sensor.setting.seconds > 0.0005


def test_an_empty_scene_that_is_all_white_is_darkened_until_the_light_returns():
    rig = Rig(SimulatedSensor(20))
    assert 1 <= rig.show(WALL, 60) < 230
    assert (rig.frame.exposure, rig.sensor.setting.gain) == (Exposure.AT_REST, 1)
    assert rig.sensor.setting != USUAL
    rig.sensor.light = 1
    assert (rig.show(WALL, 30), rig.sensor.setting) == (60, USUAL)


def test_a_palm_gets_back_the_light_that_was_taken_for_a_white_backdrop():
    rig = Rig(SimulatedSensor())
    assert rig.show(0 * WALL + 255, 20) < 130
    assert 170 <= rig.show(1.4 * HAND, 30, PALM) <= FOR_MATCHING.brightest
    assert len(set(rig.settings[-20:])) == 1


def test_a_burst_waits_for_the_exposure_and_then_nothing_changes():
    rig, waits = Rig(SimulatedSensor(1.5), FOR_LAMPS), 0
    while waits < 30:
        grey = rig.show(HAND, 1)
        with rig.control.fixed(rig.frame, PALM) as is_settled:
            if is_settled:
                rig.settings.clear()
                rig.show(HAND * 3, 30)
                break
        waits += 1
    assert 3 < waits < 30
    assert FOR_LAMPS.darkest <= grey <= FOR_LAMPS.brightest
    assert len(set(rig.settings)) == 1


def test_a_camera_that_refuses_is_left_alone_until_its_next_start():
    class Refusing(SimulatedSensor):
        refusals = 0

        def set(self, setting):
            self.refusals += 1
            raise OSError(errno.EIO, "Input/output error")

    rig = Rig(Refusing(3))
    for starts in (1, 2):
        rig.show(HAND, 20, PALM)
        assert (rig.sensor.refusals, rig.frame.exposure) == (starts, Exposure.FIXED)
        rig.control.release()


def test_a_palm_keeps_its_exposure_while_the_daemon_is_busy_but_not_when_it_has_gone():
    rig = Rig(SimulatedSensor(3))
    rig.show(HAND, 20, PALM)
    rig.show(HAND, 15, is_read=False)
    rig.show(HAND, 5, PALM)
    assert len(set(rig.settings[-21:])) == 1
    rig.show(HAND, 30, is_read=False)
    assert rig.sensor.setting == USUAL
