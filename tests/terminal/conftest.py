from dataclasses import replace

import pytest

from edge.core.config import Config
from edge.core.reasons import Advice, Reason
from edge.door.presentation import CapturedSample
from edge.gallery.enrolment import Enroller
from edge.system.state_folder import StateFolder
from edge.terminal.terminal import open_terminal
from tests.hands import candidate, capture


class Stage:
    """Shows simulated hands to `viewer` at 8 frames a second, by a clock of its own."""

    def __init__(self, terminal):
        self.now = 100.0
        self.viewer = None
        self._terminal = terminal

    def enrol(self, person, hand):
        enrolment = Enroller(self._terminal.gallery, self._terminal.config.false_accept_rate)
        assert enrolment.enrol(candidate(person, hand)).samples == 3

    def show(self, acquired, seconds):
        for _ in range(round(8 * seconds)):
            self.now += 1 / 8
            self.viewer(acquired if isinstance(acquired, Reason | None) else replace(acquired, taken=self.now))

    def hold(self, hand, pose=3, seconds=1):
        self.show(CapturedSample(capture(hand, pose), 1.0, self.now), seconds)

    def clear(self, seconds=0.5):
        self.show(Advice.NO_HAND, seconds)

    def visit(self, hand, pose=3):
        self.hold(hand, pose)
        self.clear()


@pytest.fixture
def folder(tmp_path):
    return StateFolder(tmp_path / "state")


@pytest.fixture
def terminal(folder):
    with open_terminal(folder, Config(), None) as terminal:
        yield terminal


@pytest.fixture
def stage(terminal):
    return Stage(terminal)
