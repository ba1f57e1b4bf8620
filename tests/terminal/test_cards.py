"""Card and palm, a card alone, and what follows a photograph, by the stage's clock."""

import pytest

from edge.core.config import Config
from edge.core.hardware import CardReaderSettings, DoorSettings
from edge.core.limits import CARD_PALM_SECONDS, FORGERY_SECONDS
from edge.core.person_update import PersonUpdate
from edge.door.presentation import CapturedSample
from edge.gallery.people_service import PeopleService
from edge.recognition.capture import acquire
from edge.terminal.decider import PresentationDecider
from edge.terminal.terminal import open_terminal
from firmware_bridge.door_io.card_reader import CardRead
from firmware_bridge.simulator import SimulatedHand

ADA, BO = 1, 2
ACCEPTED = ("accept", "match", "ada")


@pytest.fixture
def terminal(folder, request):
    door = DoorSettings(needs=getattr(request, "param", "card+palm"))
    with open_terminal(folder, Config(door=door, card_reader=CardReaderSettings(folder.path)), None) as terminal:
        yield terminal


class Door:
    def __init__(self, terminal, stage):
        self.people, self.stage, self.heard = PeopleService(terminal.store, "test"), stage, []
        for person, hand, card in (("ada", ADA, "0042"), ("bo", BO, "7")):
            stage.enrol(person, hand)
            self.people.change(person, PersonUpdate(card=card))
        self.decider = PresentationDecider(terminal, lambda: stage.now)
        stage.viewer = self.decider.see
        terminal.recorder.listeners.append(lambda each: self.heard.append((each.event_type, each.reason, each.person)))

    def card(self, number, age=0):
        self.decider.see_card(CardRead(number, self.stage.now - age))


@pytest.fixture
def door(terminal, stage):
    return Door(terminal, stage)


palm_door = pytest.mark.parametrize("terminal", ["palm"], indirect=True)


def test_a_card_serves_one_palm_and_only_its_holders(door, stage):
    stage.visit(ADA)
    door.card("42")
    stage.visit(BO)
    door.card("42")
    stage.visit(ADA)
    stage.visit(ADA)
    assert door.heard == [
        ("deny", "no_card", None),
        ("deny", "unknown_palm", None),
        ACCEPTED,
        ("deny", "no_card", None),
    ]


def test_the_card_may_come_while_the_hand_waits(door, stage):
    stage.hold(ADA)
    assert not door.decider.wants_a_palm
    door.card("42")
    stage.hold(ADA)
    assert door.heard == [ACCEPTED]


def test_a_card_is_forgotten_after_a_short_time(door, stage):
    door.card("42")
    stage.clear(CARD_PALM_SECONDS + 1)
    stage.visit(ADA)
    door.decider.forget_old_card()
    assert door.heard == [("deny", "no_card", None), ("deny", "palm_needed", "ada")]


def test_a_card_that_is_taken_away_before_the_palm_opens_nothing(door, stage):
    door.card("42")
    door.people.change("ada", PersonUpdate(card=None))
    stage.visit(ADA)
    assert door.heard == [("deny", "unknown_card", None)]


@pytest.mark.parametrize("terminal", ["palm", "card+palm"], indirect=True)
def test_a_card_alone_obeys_every_other_rule(door, terminal):
    door.people.add("cy", PersonUpdate(card="9", card_alone=True))
    door.card("9")
    door.card("9", age=3)
    door.people.change("cy", PersonUpdate(suspended=True))
    door.card("9")
    terminal.store.set_lockdown(True)
    door.card("9")
    assert [reason for _, reason, _ in door.heard] == ["match", "stale_frame", "suspended", "lockdown"]
    assert door.heard[0] == ("accept", "match", "cy")


@palm_door
def test_an_ordinary_card_opens_no_palm_door(door, stage):
    door.card("42")
    stage.visit(ADA)
    assert door.heard == [("deny", "palm_needed", "ada"), ACCEPTED]


def test_guessing_at_cards_is_slowed(door):
    door.people.change("ada", PersonUpdate(card_alone=True))
    for number in (None, "1", "2", "3", "4", "42"):
        door.card(number)
    assert [reason for _, reason, _ in door.heard] == ["unknown_card"] * 5 + ["slowed_down"]


def sample(hand):
    return CapturedSample(acquire(hand.paired(3)), 1.0, 0)


@palm_door
def test_a_photograph_is_denied_as_late_as_a_stranger_and_spoils_its_presentation(door, stage):
    def seconds_to_denial(*shown):
        began, before = stage.now, len(door.heard)
        for each in (*shown, *[shown[-1]] * 50):
            if len(door.heard) == before:
                stage.show(each, 1 / 8)
        ended = stage.now
        stage.clear()
        return ended - began

    stranger = seconds_to_denial(sample(SimulatedHand(5)))
    assert seconds_to_denial(sample(SimulatedHand(ADA).printed()), sample(SimulatedHand(ADA))) == stranger
    assert door.heard == [("deny", "unknown_palm", None), ("deny", "not_a_hand", "ada")]


@palm_door
def test_the_third_photograph_raises_an_alarm_that_no_accept_ends(door, stage):
    for _ in range(3):
        assert not door.decider.forgeries.holds(stage.now)
        stage.show(sample(SimulatedHand(ADA).printed()), 0.25)
        stage.clear()
    stage.visit(ADA)
    assert door.heard[-1] == ACCEPTED
    assert door.decider.forgeries.holds(stage.now)
    assert not door.decider.forgeries.holds(stage.now + FORGERY_SECONDS)
