"""A door with simulated lamps and a simulated camera, in simulated time.

PALMGATE_LAMP_TRIES=1000 with `-s` is the long form, which prints the manual's figures.
"""

import os
from collections import Counter
from dataclasses import replace
from functools import cache
from itertools import permutations

import numpy as np
import pytest

from edge.core.reasons import Advice, Fault, Matching
from edge.recognition.capture import acquire
from edge.terminal.decider import PresentationDecider
from edge.terminal.enrolment.live import LiveEnrolment
from edge.terminal.live_shape import UNANSWERED_BURSTS, LiveShape
from edge.terminal.palm_place import palm_region
from edge.terminal.requests import EnrolRequest
from firmware_bridge.cameras import lamp_order
from firmware_bridge.cameras.exposure import FOR_LAMPS, ExposureControl
from firmware_bridge.cameras.lamp_timing import Burst, sighting_of
from firmware_bridge.cameras.lamps import LampCamera
from firmware_bridge.frame import Frame, LampFrames, LampLayout, Modality
from firmware_bridge.simulator import Sheet, SimulatedHand, SimulatedSensor, empty_scene
from firmware_bridge.simulator.lamp_rig import LampHistory, LampRig, Shutter
from tests.terminal.test_live_enrolment import RecordingRequester

TRIES = int(os.environ.get("PALMGATE_LAMP_TRIES", "6"))
MEMBERS, POSES, STRANGER = (1, 2), (3, 4, 5), 9
STEADY = 0.4  # the share of the light that is always on
SWAY_PIXELS, MARGIN = 6, 80
SWITCHES = lamp_order.STEPS + 1
SHUTTERS = [
    Shutter(),
    Shutter(readout=0, latency=0.01),
    Shutter(exposure=0.01, readout=0.03, latency=0.04, gamma=2.2),
]


@cache
def images(hand, pose):
    """Under each lamp and under none, with a margin to move in."""
    levels = STEADY + (1 - STEADY) * np.eye(4, 3)
    return [np.pad(hand.lit(each.tolist(), pose).pixels, MARGIN, "edge") for each in levels]


@cache
def palm_of(hand, pose):
    frame = Frame(held(hand, pose)(0).dark.copy())
    return palm_region(acquire(frame), frame)


def held(hand, pose, shift=(0, 0), speed=1):
    """A scene in which the hand sways by 2 mm, at up to 6 mm a second."""

    def scene(time):
        x, y = MARGIN - shift[0] + round(SWAY_PIXELS * speed * np.sin(3 * time)), MARGIN - shift[1]
        first, second, third, dark = (each[y : y + 480, x : x + 640] for each in images(hand, pose))
        return LampFrames((first, second, third), dark)

    return scene


@cache
def nobody(_=None):
    dark = empty_scene(Modality.IMAGE, 0).pixels
    return LampFrames((dark, dark, dark), dark)


class Recording(LampHistory):
    """It begins exactly as the lamps do, and keeps their pace, which is the best that a forger could do."""

    def __init__(self, lamps, change):
        self._lamps, self._change = lamps, change

    def shares(self, starts, exposure):
        self.switches = [
            (time, self._change(index % SWITCHES, state)) for index, (time, state) in enumerate(self._lamps.switches)
        ]
        return super().shares(starts, exposure)


class Exposed:
    """The rig's frames, through a sensor that obeys its exposure."""

    def __init__(self, rig, sensor):
        self.control = ExposureControl(sensor, FOR_LAMPS, rig.now)
        self._rig, self._sensor, self._frames = rig, sensor, {}

    def read(self):
        return self.recent(self._rig.read().sequence - 1)[-1]

    def recent(self, after=0):
        frames = self._rig.recent(after)
        for frame in frames:
            if frame.sequence not in self._frames:
                pixels = self._sensor.expose(frame.pixels)
                self._frames[frame.sequence] = replace(frame, pixels=pixels, exposure=self.control.see(pixels))
        return [self._frames[frame.sequence] for frame in frames]


class Door:
    def __init__(self, terminal, shutter, sensor=None):
        self.rig = rig = LampRig(lambda _: nobody(), shutter)
        camera = Exposed(rig, sensor) if sensor else rig
        self.events, self.waits = [], []
        self._camera = LampCamera(
            camera, rig, LampLayout(gamma=shutter.gamma), rig.now, rig.sleep, sensor and camera.control
        )
        self.shape = LiveShape(self._ask, checks_hands=True, monotonic=rig.now)
        self._decider = PresentationDecider(terminal, rig.now)
        terminal.recorder.listeners.append(self.events.append)

    def _ask(self, palm):
        if palm is None:
            return self._camera.read()
        asked, frame = self.rig.now(), self._camera.light(palm)
        if frame.lamps:
            self.waits.append(self.rig.now() - asked)
        return frame

    def watch(self, scene, frames=1, gap=0.0):
        self.rig.scene = scene
        for _ in range(frames):
            self._last = self.shape.acquire(is_wanted=self._decider.wants_a_palm)
            self._decider.see(self._last)
            self.rig.sleep(gap)

    def present(self, scene, frames=1, gap=0.0):
        """The reason and person of the decision, long after the last. With none, the advice that was given."""
        self.rig.sleep(100)
        self.rig.lamps.switches.clear()
        self.events.clear()
        self.watch(lambda _: nobody())
        self.began = self.rig.now()
        self.watch(scene, frames, gap)
        for _ in range(2):
            self._decider.see(Advice.NO_HAND)
            self.rig.sleep(0.3)
        decisions = [(event.reason, event.person) for event in self.events if event.event_type in ("accept", "deny")]
        (decision,) = decisions or [(self._last, None)]
        return decision


@pytest.fixture
def doors(terminal, stage):
    terminal.store.database.give_up_durability()
    for member in MEMBERS:
        stage.enrol(str(member), member)
    return [Door(terminal, shutter) for shutter in SHUTTERS]


@pytest.fixture
def door(doors):
    return doors[0]


def tally(name, doors, attempt):
    """`attempt` gives the scene of each try, with every camera, member and pose in turn."""
    chance, reasons = np.random.default_rng(0), Counter()
    for number in range(TRIES):
        door, member, pose = doors[number % 3], MEMBERS[number % 2], POSES[number // 6 % 3]
        reason, person = door.present(attempt(door, SimulatedHand(member), pose, chance))
        assert person in (None, str(member))
        reasons[reason.value] += 1
    print(f"\n{name}: {dict(reasons)}")
    return reasons


def test_members_get_in_at_the_first_burst_and_wait_little(doors):
    reasons = tally("hands", doors, lambda door, hand, pose, chance: held(hand, pose))
    for door in doors:
        over = sum(wait > 0.4 for wait in door.waits)
        print(f"waits: median {np.median(door.waits):.3f} s, longest {max(door.waits):.3f} s, {over} over 0.4 s")
    assert TRIES - reasons["match"] <= max(0.02 * TRIES, 1)
    assert np.percentile([wait for door in doors for wait in door.waits], 80) <= 0.4  # simulated seconds


@pytest.mark.parametrize("light", [0.3, 2])
def test_the_lamps_wait_for_the_palms_exposure_and_the_member_gets_in_at_the_first_burst(terminal, stage, light):
    stage.enrol("1", 1)
    door = Door(terminal, Shutter(), SimulatedSensor(light))
    assert door.present(held(SimulatedHand(1), 3), frames=12) == (Matching.MATCH, "1")
    assert len(door.waits) == 1
    assert door.rig.lamps.switches[0][0] - door.began > 3 * Shutter().period


def test_a_recording_of_an_earlier_order_opens_nothing(doors):
    def replay(door, hand, pose, chance):
        earlier = [*map(tuple, lamp_order.lit(chance.choice(lamp_order.orders()))), (0, 0, 0)]
        door.rig.shown = Recording(door.rig.lamps, lambda step, _: earlier[step])
        return held(hand, pose)

    assert "match" not in tally("recordings", doors, replay)


def test_a_recording_that_is_wrong_in_one_lamp_at_one_step_opens_nothing(doors):
    """The manual's odds count on it: an order has 27 such neighbours."""

    def replay(door, hand, pose, chance):
        wrong = chance.integers(lamp_order.STEPS), chance.integers(3)
        door.rig.shown = Recording(
            door.rig.lamps, lambda step, state: tuple(on != ((step, lamp) == wrong) for lamp, on in enumerate(state))
        )
        return held(hand, pose)

    assert "match" not in tally("near misses", doors, replay)


@pytest.mark.parametrize(
    ("order", "step"),
    [((4, 4, 4, 4, 7, 1, 1, 2, 2), 4), ((2, 2, 1, 4, 4, 7, 0, 1, 1), 5), ((4, 4, 0, 2, 2, 1, 1, 1, 7), 8)],
)
@pytest.mark.parametrize("shown", [7, 6, 5, 3])
def test_two_lamps_do_not_pass_for_three_by_another_tone_curve_or_timing(order, step, shown):
    """The hardest near misses, of a linear camera whose frames may end at any point of the last step."""
    period, recorded = 1 / 30, np.array(order, np.uint8)
    recorded[step] = shown
    gains = np.random.default_rng(0).normal((32, 25, 25), 0.5, (8, 8, 3))
    switched = 1.02 * period * np.arange(SWITCHES)
    light = 78 + np.moveaxis(gains @ lamp_order.lit(np.pad(recorded, (3, 0))).T, -1, 0)
    cells = light + np.random.default_rng(1).normal(0, 0.05, light.shape)
    for phase in np.linspace(0.25, 0.9, 6):
        came = period * (np.arange(-3, lamp_order.STEPS) + phase) + 0.02
        burst = Burst(np.array(order, np.uint8), switched, came, cells, 0.4)
        assert (sighting_of(burst, 0.02) is not None) == (shown == 7), phase


def test_a_recording_with_the_right_timing_and_the_lamps_exchanged_opens_nothing(doors):
    def replay(door, hand, pose, chance):
        exchange = [*permutations(range(3))][1 + len(door.waits) % 5]  # never alike twice, which would be a fault
        door.rig.shown = Recording(door.rig.lamps, lambda _, state: tuple(state[lamp] for lamp in exchange))
        return held(hand, pose)

    assert "match" not in tally("exchanged lamps", doors, replay)


def test_a_print_swapped_with_a_hand_in_the_same_place_opens_nothing(doors):
    def swap(door, hand, pose, chance):
        other = SimulatedHand(STRANGER + hand.seed % 2 + 1)
        shift = np.subtract(palm_of(hand, pose), palm_of(other, pose))[:2].tolist()
        scenes = [held(hand.printed(), pose), held(other, pose, shift)][:: chance.choice([1, -1])]
        after = chance.uniform(-0.03, 0.33)
        return lambda time: scenes[int(time > door.began + after)](time)

    assert "match" not in tally("swaps", doors, swap)


def test_a_dead_lamp_opens_nothing(doors):
    def kill(door, hand, pose, chance):
        door.rig.power[:] = np.arange(3) != chance.integers(3)
        return held(hand, pose)

    reasons = tally("dead lamps", doors, kill)
    assert "match" not in reasons
    assert reasons["dead_lamp"] >= 0.8 * TRIES


def test_dead_lamps_are_a_fault_until_they_work_again(door):
    hand = held(SimulatedHand(1), 3, speed=0)
    door.rig.power[:] = 0
    for _ in range(UNANSWERED_BURSTS):
        assert door.shape.fault is None
        assert door.present(hand) == (Matching.NOT_A_HAND, "1")
    assert door.shape.fault is Fault.DEAD_LAMP
    door.rig.power[:] = 1
    assert door.present(hand) == (Matching.MATCH, "1")
    assert door.shape.fault is None


@pytest.mark.parametrize("sheet", Sheet)
def test_a_photograph_is_logged_with_the_person_whose_it_is(door, sheet):
    assert door.present(held(SimulatedHand(2).printed(sheet), 3, speed=0)) == (Matching.NOT_A_HAND, "2")


def test_a_slow_camera_with_a_tone_curve_is_followed_too(terminal, doors):
    door = Door(terminal, Shutter(period=1 / 15, latency=0.15, gamma=2.2))
    assert door.present(held(SimulatedHand(2), 3)) == (Matching.MATCH, "2")


@pytest.mark.parametrize(("sheet", "ending"), [(None, "Enrolled new with 3"), (Sheet.FLAT, "not_a_hand")])
def test_enrolment_under_lamps_takes_a_hand_and_refuses_its_print(door, terminal, sheet, ending):
    requester, rig = RecordingRequester(), door.rig
    enrolment = LiveEnrolment(EnrolRequest("new", False, "test"), requester, terminal.gallery, terminal.config, 0)
    for pose in range(4):
        for scene, frames in ((nobody, 3), (held(SimulatedHand(4, sheet=sheet), pose, speed=0), 8)):
            rig.scene = scene
            for _ in range(frames):
                if not enrolment.done:
                    acquired = door.shape.acquire(is_wanted=enrolment.wants_a_palm)
                    enrolment.see(rig.now(), acquired)
                    rig.sleep(0.25)
    assert ending in requester.told[-1].text


def test_lamps_rest_for_an_empty_scene_and_after_a_decision(door):
    door.rig.sleep(2)
    door.watch(lambda _: nobody(), 5, gap=0.5)
    assert door.rig.lamps.switches == []
    assert door.present(held(SimulatedHand(1), 3), 6, gap=0.5) == (Matching.MATCH, "1")
    assert len(door.rig.lamps.switches) == SWITCHES
    assert not any(door.rig.lamps.switches[-1][1])


def test_a_second_passes_between_bursts_however_long_a_stranger_stays(door):
    assert door.present(held(SimulatedHand(STRANGER), 3), 40, gap=0.1) == (Matching.UNKNOWN_PALM, None)
    bursts = np.array([time for time, _ in door.rig.lamps.switches]).reshape(-1, SWITCHES)
    assert 1 < len(bursts) <= 4
    assert (bursts[1:, 0] - bursts[:-1, -1]).min() >= 1


@pytest.mark.parametrize("power", [(1, 0, 0), (0, 1, 0), (0, 0, 1), (1, 1, 1), (1, 0.6, 0.3)])
def test_no_order_has_more_than_three_flashes_from_wherever_it_is_seen(power):
    assert len(lamp_order.orders()) == 43_362
    light = np.pad(lamp_order.lit(lamp_order.orders()) @ power, ((0, 0), (1, 1)))
    flashes, was_rising = np.zeros(len(light)), np.zeros(len(light), bool)
    for change in np.diff(light).T:
        flashes += was_rising & (change < 0)
        was_rising = np.where(change == 0, was_rising, change > 0)
    assert flashes.max() == 3
