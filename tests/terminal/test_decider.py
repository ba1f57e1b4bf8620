import pytest

from edge.core.reasons import Advice, Fault, Matching
from edge.recognition.matching import cascade
from edge.store.store import Store
from edge.terminal.decider import PresentationDecider

MEMBER, STRANGER = 1, 3
ACCEPTED, UNKNOWN = ("accept", "match", "ada"), ("deny", "unknown_palm", None)


@pytest.fixture
def decider(terminal, stage):
    stage.enrol("ada", MEMBER)
    decider = PresentationDecider(terminal, lambda: stage.now)
    stage.viewer = decider.see
    return decider


@pytest.fixture
def heard(terminal, decider):
    events = []
    terminal.recorder.listeners.append(lambda event: events.append((event.event_type, event.reason, event.person)))
    return events


def after_each_match(monkeypatch, action):
    identify = cascade.identify

    def identify_and_act(*arguments):
        verdict = identify(*arguments)
        action()
        return verdict

    monkeypatch.setattr(cascade, "identify", identify_and_act)


def test_member_is_accepted_on_the_first_frame_and_once(stage, heard):
    stage.hold(MEMBER, seconds=1 / 8)
    assert heard == [ACCEPTED]
    stage.hold(MEMBER, seconds=30)
    stage.clear()
    assert heard == [ACCEPTED]
    stage.visit(MEMBER)
    assert heard == [ACCEPTED, ACCEPTED]


def test_stranger_who_stays_gets_five_attempts_and_one_denial(stage, heard, monkeypatch):
    attempts = []
    after_each_match(monkeypatch, lambda: attempts.append(stage.now))
    for pose in (3, 0, 1, 2):
        stage.hold(STRANGER, pose, seconds=8)
    assert (heard, len(attempts)) == ([UNKNOWN], 5)


@pytest.mark.parametrize("gap", [0, 1 / 8, 2 / 8])
def test_each_hand_in_a_queue_gets_its_own_decision(stage, heard, gap):
    stage.enrol("grace", 2)
    for hand in (MEMBER, 2, STRANGER, MEMBER):
        stage.hold(hand, seconds=3)
        stage.clear(gap)
    assert heard == [ACCEPTED, ("accept", "match", "grace"), UNKNOWN, ACCEPTED]


def test_a_guess_that_follows_a_strangers_is_always_counted(stage, heard):
    stage.hold(STRANGER, seconds=3)
    stage.hold(2, seconds=3 / 8)
    stage.clear()
    assert heard == [UNKNOWN] * 2


def test_a_members_hand_that_turns_or_leaves_badly_gets_no_second_decision(stage, heard):
    for pose in (3, 0, 1, 2):
        stage.hold(MEMBER, pose)
    stage.hold(STRANGER, seconds=3 / 8)
    stage.clear()
    assert heard == [ACCEPTED]


def test_hand_with_no_usable_frame_is_denied_with_the_advice(stage, heard):
    stage.show(Advice.TOO_FAR, 1)
    stage.clear()
    assert heard == [("deny", "too_far", None)]


def test_error_is_a_denial_and_the_door_goes_on(stage, heard, monkeypatch):
    after_each_match(monkeypatch, lambda: 1 / 0)
    stage.visit(MEMBER)
    monkeypatch.undo()
    stage.visit(MEMBER)
    assert heard == [("deny", "error", None), ACCEPTED]


def test_removal_between_the_match_and_the_commit_keeps_the_door_shut(stage, heard, folder, monkeypatch):
    with Store.open(folder) as other:
        after_each_match(monkeypatch, lambda: other.people.remove("ada"))
        stage.visit(MEMBER)
    assert heard == [UNKNOWN]


def test_frame_that_went_stale_during_its_match_opens_nothing(stage, heard, monkeypatch):
    after_each_match(monkeypatch, lambda: setattr(stage, "now", stage.now + 3))
    stage.visit(MEMBER)
    assert heard == [("deny", "stale_frame", None)]


def test_frame_that_went_stale_waiting_for_the_store_opens_nothing(terminal, heard):
    terminal.decide(cascade.Verdict(Matching.MATCH, "ada", 1), is_fresh=lambda: False)
    assert heard == [("deny", "stale_frame", None)]


def test_accept_that_cannot_be_committed_is_never_announced(terminal, stage, heard):
    terminal.gallery.store.database.run("PRAGMA query_only=1")
    stage.visit(MEMBER)
    assert (heard, terminal.recorder.store_fault) == ([], Fault.STORE_UNUSABLE)


def test_listeners_hear_after_the_commit_and_cannot_stop_each_other(terminal, stage, heard, folder):
    logged = []
    with Store.open(folder) as other:
        terminal.recorder.listeners[:0] = [lambda _: logged.append(other.events.backlog()), lambda _: 1 / 0]
        stage.visit(MEMBER)
    assert (logged, heard) == ([1], [ACCEPTED])


def test_enrolment_denies_the_undecided_hand_and_the_one_left_in_view_opens_nothing(decider, stage, heard):
    stage.show(Advice.BLURRED, 1)
    decider.lend_camera()
    stage.hold(MEMBER, seconds=10)
    assert heard == [("deny", "enrolling", None)]
    stage.clear()
    stage.visit(MEMBER)
    assert heard[1:] == [ACCEPTED]


def test_fixed_pattern_raises_one_fault_that_an_accept_clears(stage, heard, monkeypatch):
    monkeypatch.setattr(cascade, "identify", lambda *_: cascade.Verdict(Fault.FIXED_PATTERN))
    stage.visit(STRANGER)
    stage.visit(STRANGER)
    monkeypatch.undo()
    stage.visit(MEMBER)
    denied, fault, cleared = ((kind, "fixed_pattern", None) for kind in ("deny", "fault", "fault_cleared"))
    assert heard == [denied, fault, denied, ACCEPTED, cleared]


def test_a_thing_that_only_ever_drew_advice_does_not_block_a_palm(stage, heard):
    stage.show(Advice.GLARE, 10)
    stage.hold(MEMBER)
    assert heard == [("deny", "glare", None), ACCEPTED]
