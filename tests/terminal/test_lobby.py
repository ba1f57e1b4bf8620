"""A fixed camera's frames, through its background and both locators, to the door's events."""

import cv2
import numpy as np
import pytest

from edge.core.reasons import Advice
from edge.gallery.enrolment import Candidate, Enroller
from edge.recognition.capture import acquire
from edge.terminal.decider import PresentationDecider
from edge.terminal.recognition import acquire_sample
from edge.terminal.scene import Scene
from firmware_bridge.files import read_frame
from firmware_bridge.frame import Frame, Modality
from firmware_bridge.simulator import SimulatedHand
from palmgate_models import locator
from palmgate_models.training.clutter import random_clutter

MEMBER = 1
ACCEPTED, ADVISED = ("accept", "match"), ("deny", "spread_fingers")
LOBBY = cv2.resize(random_clutter(np.random.default_rng([7, 1])), (640, 480), interpolation=cv2.INTER_CUBIC)
WALL = np.full((480, 640), 18, np.uint8)
VASE = cv2.ellipse(WALL.copy(), (420, 240), (45, 115), 0, 0, 360, 150, cv2.FILLED)


def with_hand(scene):
    hand = SimulatedHand(MEMBER).frame(Modality.IMAGE, 3).pixels
    return np.where(hand > 45, hand, scene)


def with_walker(scene, x):
    """A head, a body and two legs."""
    scene = cv2.circle(scene.copy(), (x, 90), 35, 120, cv2.FILLED)
    cv2.rectangle(scene, (x - 60, 125), (x + 60, 320), 90, cv2.FILLED)
    for side in (-1, 1):
        cv2.line(scene, (x + 30 * side, 320), (x + 50 * side, 480), 70, 44)
    return scene


class Lobby:
    def __init__(self, terminal, stage):
        self.events = []
        self._stage, self._scene = stage, Scene()
        stage.enrol("ada", MEMBER)
        self._decider = PresentationDecider(terminal, lambda: stage.now)
        stage.viewer = self._decider.see
        terminal.recorder.listeners.append(lambda event: self.events.append((event.event_type, event.reason)))

    def show(self, pixels, seconds=1 / 8):
        for _ in range(round(8 * seconds)):
            self._stage.show(self._scene.see(Frame(pixels), self._stage.now, self._decider.progress), 1 / 8)

    def walk_past(self, scene):
        for x in range(-60, 700, 50):
            self.show(with_walker(scene, x))
        self.show(scene, 1)


@pytest.fixture
def lobby(terminal, stage):
    return Lobby(terminal, stage)


def test_cluttered_scene_starts_nothing_and_soon_runs_no_network_even_after_a_lamp_comes_on(lobby, monkeypatch):
    runs, run = [], locator.run
    monkeypatch.setattr(locator, "run", lambda name, **inputs: runs.append(name) or run(name, **inputs))
    lit = (LOBBY * np.linspace(0.6, 1.5, 640)).clip(0, 255).astype(np.uint8)
    for scene in (LOBBY, lit):
        lobby.show(scene, 1)
        assert runs
        runs.clear()
        lobby.show(scene, 10)
        assert (runs, lobby.events) == ([], [])


@pytest.mark.parametrize("scene", [LOBBY, WALL], ids=["clutter", "wall"])
def test_passer_by_starts_nothing_and_a_hand_that_waits_gets_one_decision(lobby, scene):
    lobby.show(scene, 1)
    lobby.walk_past(scene)
    assert lobby.events == []
    lobby.show(with_hand(scene), 8)
    lobby.show(scene, 1)
    assert lobby.events == [ACCEPTED]


def test_object_that_draws_advice_is_denied_once_and_blocks_nobody(lobby):
    assert acquire_sample(Frame(VASE)) is Advice.SPREAD_FINGERS
    lobby.show(VASE, 20)
    for _ in range(2):
        lobby.walk_past(VASE)
        lobby.show(with_hand(VASE))
        lobby.show(VASE, 0.5)
    assert lobby.events == [ADVISED, ACCEPTED, ACCEPTED]


def test_a_real_palm_too_dim_for_one_frame_gets_in_on_several(terminal, stage, real_palms):
    folder, random = real_palms / "polyu-ccd-hand", np.random.default_rng(0)
    samples = {path.name: acquire(read_frame(path)) for path in folder.glob("0001_1_*")}
    Enroller(terminal.gallery, terminal.config.false_accept_rate).enrol(Candidate("bea", samples))
    lobby, pixels = Lobby(terminal, stage), read_frame(folder / "0001_2_01.png").pixels
    for number in range(24):
        photons = random.poisson(0.15 * np.roll(pixels, number % 5, axis=1))
        lobby.show((4.5 * photons).clip(0, 255).astype(np.uint8))
        assert number or not lobby.events
    assert lobby.events == [ACCEPTED]
