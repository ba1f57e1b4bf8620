"""A picture that is left in view, a hand that stays, and a hand that the exposure hides: from frames to events."""

from dataclasses import replace
from functools import cache

import numpy as np
import pytest

from edge.core.reasons import Advice
from edge.door.presentation import CapturedSample
from edge.gallery.enrolment import Candidate, Enroller
from edge.recognition.background import Background
from edge.recognition.capture import acquire
from edge.terminal.decider import PresentationDecider
from edge.terminal.metering import Metering
from edge.terminal.palm_place import shift
from edge.terminal.recognition import acquire_sample
from edge.terminal.scene import Scene
from firmware_bridge.cameras.exposure import ExposureControl
from firmware_bridge.frame import Exposure, Frame, Modality, Region
from firmware_bridge.simulator import SimulatedHand, SimulatedSensor
from firmware_bridge.simulator.hand import GEOMETRY
from firmware_bridge.simulator.sensor import USUAL

MEMBER, STRANGER = SimulatedHand(1), SimulatedHand(3)
ACCEPTED, UNKNOWN, FORGED = ("accept", "match"), ("deny", "unknown_palm"), ("deny", "not_a_hand")
WIDTH, WALL = 1100, 18
LEFT, RIGHT = -60, 480
FOCAL_LENGTH = 900  # so that depth still resolves creases once the locator has halved so wide a frame


@cache
def layers(hand, pose):
    return hand.frame(Modality.IMAGE, pose).pixels, hand.frame(Modality.DEPTH, pose).pixels


def view(*hands, wall=WALL, coarseness=2):
    """Each is (hand, pose, pixels to the right), and in front of those before it."""
    pixels, depth = np.full((480, 3 * WIDTH), wall, np.uint8), np.zeros((480, 3 * WIDTH), np.uint16)
    for hand, pose, x in hands:
        grey, distance = layers(hand, pose)
        there = np.s_[:, WIDTH + x : WIDTH + x + 640]
        np.copyto(pixels[there], grey, where=grey > 45)
        np.copyto(depth[there], distance + np.uint16(4000 * bool(hand.sheet)) * (distance > 0), where=grey > 45)
    geometry = replace(GEOMETRY, focal_length=FOCAL_LENGTH / coarseness)
    shape = Frame(depth[::coarseness, WIDTH : 2 * WIDTH : coarseness].copy(), geometry)
    return Frame(pixels[:, WIDTH : 2 * WIDTH].copy(), depth=shape)


class Door:
    def __init__(self, terminal, stage):
        self.events, self.samples, self.sensor = [], [], None
        self.scene, self.decider = Scene(), PresentationDecider(terminal, lambda: stage.now)
        self._stage = stage
        stage.enrol("ada", MEMBER.seed)
        terminal.recorder.listeners.append(lambda event: self.events.append((event.event_type, event.reason)))

    def fit(self, sensor):
        self.sensor, self._exposure = sensor, ExposureControl(sensor, monotonic=lambda: self._stage.now)

    def show(self, frame, seconds, light=1, frame_rate=8):
        for _ in range(round(frame_rate * seconds)):
            self._stage.now += 1 / frame_rate
            taken = replace(frame, captured_ns=int(self._stage.now * 1e9))
            if self.sensor:
                pixels = self.sensor.expose(frame.pixels * light)
                taken = replace(taken, pixels=pixels, exposure=self._exposure.see(pixels))
            self.last = self.scene.see(taken, self._stage.now, self.decider.progress)
            self.decider.see(self.last)
            if isinstance(self.last, CapturedSample) and self.last not in self.samples[-1:]:
                self.samples.append(self.last)
            if self.sensor:
                self._exposure.meter(taken, self.scene.metering.region)
        self.frame = taken


@pytest.fixture
def door(terminal, stage):
    return Door(terminal, stage)


@pytest.mark.parametrize("sway", [0, 6], ids=["still", "swaying"])
@pytest.mark.parametrize(("picture", "denial"), [(STRANGER.printed(), UNKNOWN), (MEMBER.printed(), FORGED)])
def test_a_picture_left_in_view_is_denied_once_and_blocks_nobody(door, picture, denial, sway):
    def wait(seconds):
        for step in range(2 * seconds):
            door.show(view((picture, 3, LEFT + step % 2 * sway)), 0.5)

    door.show(view(), 1)
    wait(5)
    for place in (RIGHT, LEFT):
        door.show(view((picture, 3, LEFT), (MEMBER, 4, place)), 0.75)
        wait(3)
    assert door.events == [denial, ACCEPTED, ACCEPTED]


def test_a_hand_half_in_front_of_a_still_picture_gets_in(door):
    picture = (STRANGER.printed(), 3, LEFT)
    door.show(view(picture), 5)
    door.show(view(picture, (MEMBER, 4, LEFT + 130)), 1)
    assert door.events == [UNKNOWN, ACCEPTED]


def test_a_stranger_beside_a_members_picture_is_a_stranger(door):
    picture = (MEMBER.printed(), 3, LEFT)
    door.show(view(picture), 5)
    door.show(view(picture, (STRANGER, 4, RIGHT)), 2.5)
    door.show(view(picture), 3)
    assert door.events == [FORGED, UNKNOWN]


def test_a_picture_that_came_during_a_slow_down_blocks_nobody_after_it(door, stage):
    for _ in range(7):
        door.decider.slowdown.denied(stage.now)
    picture = (STRANGER.printed(), 3, LEFT)
    door.show(view(picture), 8.5)
    door.show(view(picture, (MEMBER, 4, LEFT)), 1)
    assert door.events == [("deny", "slowed_down"), ACCEPTED]


def test_a_hand_that_was_held_for_long_is_decided_again_once_it_has_been_away(door):
    door.show(view(), 1)
    for hand, seconds in ((STRANGER, 5), (STRANGER, 2.5), (MEMBER, 12), (MEMBER, 1)):
        door.show(view((hand, 3, 0)), seconds)
        door.show(view(), 0.5)
    assert door.events == [UNKNOWN, UNKNOWN, ACCEPTED, ACCEPTED]


def test_a_decided_palm_that_holds_still_is_not_searched_in_every_frame(door):
    door.show(view((MEMBER, 3, 0)), 2)
    assert (door.events, len(door.samples)) == ([ACCEPTED], 8)


def test_a_hand_as_white_as_its_backdrop_is_found_by_the_exposure_and_leaves_the_empty_scene_known(door):
    door.fit(SimulatedSensor(3))
    empty, hand = view(wall=70), view((MEMBER, 3, 0), wall=70)
    assert not isinstance(acquire_sample(Frame(SimulatedSensor(3).expose(hand.pixels))), CapturedSample)
    door.show(empty, 1)
    for visits in (1, 2):
        door.show(hand, 2)
        door.show(empty, 2)
        assert (door.events, door.sensor.setting) == ([ACCEPTED] * visits, USUAL)


def test_a_burnt_out_hand_that_takes_a_palms_place_at_once_is_exposed_for_too():
    metering, background, place = Metering(), Background(), Region(430, 120, 240, 240)
    empty, burnt = view(), replace(view(), exposure=Exposure.AT_REST)
    burnt.pixels[100:380, 410:690] = 255
    for now in (0, 1):
        background.learn(empty, now, Advice.NO_HAND)
    metering.see_palm(place)
    metering.see_thing(replace(empty, exposure=Exposure.FOR_PALM), 2, Advice.NO_HAND, background)
    assert metering.region is None
    for now in (3, 3.2):
        metering.see_thing(burnt, now, Advice.GLARE, background)
    assert shift(place, metering.region) < 0.3


def test_a_bright_thing_that_is_no_hand_gives_the_exposure_back(door):
    door.fit(SimulatedSensor())
    door.show(view(), 1)
    lamp = view()
    lamp.pixels[100:400, 200:500] = 255
    door.show(lamp, 0.75)
    assert door.sensor.setting != USUAL
    door.show(lamp, 4)
    for _ in range(15):
        door.show(lamp, 1)
        assert (door.last, door.frame.exposure) == (Advice.NO_HAND, Exposure.AT_REST)
    assert door.events == []


def with_coat(frame, step):
    """Its owner stands behind the hand, and never quite still."""
    pixels = frame.pixels.copy()
    np.copyto(pixels, WALL + 10 + 4 * (step % 3), where=(pixels == WALL) & (np.arange(WIDTH) < 500 + 20 * (step % 3)))
    return replace(frame, pixels=pixels)


def test_a_hand_that_was_held_after_its_denial_is_tried_again_though_its_owner_stays_in_view(door, stage):
    def show(frame, seconds):
        for step in range(round(8 * seconds)):
            door.show(with_coat(frame, step), 1 / 8)

    door.show(view(), 1)
    show(view((STRANGER, 3, 0)), 4.5)
    stage.enrol("bob", STRANGER.seed)
    show(view(), 0.75)
    show(view((STRANGER, 3, 0)), 1)
    assert door.events == [UNKNOWN, ACCEPTED]


@pytest.mark.parametrize("seconds", [4.25, 4.5, 5, 6])
def test_a_hand_that_was_held_after_its_denial_is_tried_again_in_the_sun(door, stage, seconds):
    door.fit(SimulatedSensor(3, delay=1))
    empty, hand = view(wall=40), view((STRANGER, 3, 0), wall=40)
    door.show(empty, 1)
    door.show(hand, seconds)
    stage.enrol("bob", STRANGER.seed)
    door.show(empty, 0.625)
    door.show(hand, 2)
    assert door.events == [UNKNOWN, ACCEPTED]


def test_a_picture_that_only_its_own_exposure_shows_is_denied_once(door):
    door.fit(SimulatedSensor(3, delay=1))
    door.show(view(wall=70), 1)
    for step in range(44):
        door.show(view((STRANGER.printed(), 3, step % 2 * 12), wall=70), 0.5)
    assert door.events == [UNKNOWN]


@pytest.mark.parametrize("light", [4, 0.04], ids=["burnt", "dark"])
def test_a_hidden_hand_beside_a_picture_is_exposed_for(door, light):
    door.fit(SimulatedSensor(delay=1))
    picture = view((STRANGER.printed(), 3, LEFT))
    both = view((STRANGER.printed(), 3, LEFT), (MEMBER, 4, RIGHT))
    door.show(view(), 1)
    door.show(picture, 5.5)
    door.show(both, 3, light=np.where(both.pixels != picture.pixels, np.float32(light), np.float32(1)))
    door.show(picture, 4)
    assert door.events == [UNKNOWN, ACCEPTED]


def test_a_thing_beside_a_picture_is_metered_though_the_picture_is_searched_for_less_often(door):
    door.fit(SimulatedSensor())
    picture, both = (view((STRANGER.printed(), 3, LEFT)) for _ in range(2))
    both.pixels[150:350, 750:950] = 255
    door.show(picture, 5.5)
    door.show(both, 0.5)
    assert door.sensor.setting != USUAL


def test_the_palm_in_fine_depth_is_the_hands_and_not_that_of_a_nearer_picture(door, terminal):
    other, picture = SimulatedHand(2), (STRANGER.printed(), 3, -110)
    samples = {str(pose): acquire(view((other, pose, 0), coarseness=1)) for pose in range(3)}
    Enroller(terminal.gallery, terminal.config.false_accept_rate).enrol(Candidate("bob", samples))
    assert terminal.gallery.count(Modality.DEPTH) == 1
    for frame, seconds in ((view(picture, coarseness=1), 5), (view(picture, (other, 4, 550), coarseness=1), 2.5)):
        half = frame.depth.pixels[:, : WIDTH // 2]
        half[half > 0] -= 8000
        door.show(frame, seconds)
    assert door.events == [UNKNOWN, ACCEPTED]


def test_a_stranger_whose_hand_lies_over_part_of_a_members_picture_stays_out(door):
    picture = (MEMBER.printed(), 3, LEFT)
    door.show(view(picture), 5)
    for overlap in range(0, 280, 40):
        door.show(view(picture, (STRANGER, 4, LEFT + overlap)), 0.5)
        door.show(view((STRANGER, 4, LEFT + overlap), picture), 0.5)
        door.decider.slowdown.accepted()
    assert set(door.events) == {FORGED, UNKNOWN}


def test_a_sample_that_is_handed_out_again_is_not_tried_again(door, terminal):
    tried, identify = [], terminal.identify
    terminal.identify = lambda sample, among: tried.append(sample.taken) or identify(sample, among)
    door.show(view((STRANGER, 3, 0)), 8, frame_rate=32)
    assert (len(tried), len(set(tried)), door.events) == (5, 5, [UNKNOWN])
