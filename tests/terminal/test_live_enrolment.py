import pytest

from edge.core.commands import Command, Enrol
from edge.core.config import Config
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Advice
from edge.door.presentation import CapturedSample
from edge.gallery.gallery import Gallery
from edge.gallery.people_service import PeopleService
from edge.hub import setup
from edge.recognition.capture import acquire
from edge.store.store import Store
from edge.sync.client import ReceivedCommand
from edge.system.state_folder import StateFolder
from edge.terminal.enrolment.live import LiveEnrolment
from edge.terminal.requests import EnrolRequest
from edge.terminal.sync_adapter import HubRequester
from firmware_bridge.simulator import SimulatedHand

HAND, OTHER_HAND, PASSER_BY = 1, 2, 3


class RecordingRequester:
    def __init__(self):
        self.told = []
        self.cancelled = False

    def tell(self, progress):
        self.told.append(progress)

    def has_cancelled(self):
        return self.cancelled


@pytest.fixture
def start(terminal, stage):
    def start(replace=False):
        requester = RecordingRequester()
        request = EnrolRequest("ada", replace, "root", update=PersonUpdate("Ada"))
        enrolment = LiveEnrolment(request, requester, terminal.gallery, terminal.config, stage.now)
        stage.viewer = lambda acquired: enrolment.done or enrolment.see(stage.now, acquired)
        return requester

    return start


def stored(terminal):
    return [(m.person.id, m.palms, m.samples) for m in terminal.gallery.store.people.members()]


def give_samples(stage, hand=HAND):
    stage.clear()
    for pose in range(3):
        stage.visit(hand, pose)


def test_palm_is_stored_only_after_a_fresh_presentation_matches(terminal, stage, start):
    requester = start()
    stage.clear()
    stage.show(Advice.TOO_FAR, 1)
    give_samples(stage)
    assert stored(terminal) == []
    stage.visit(HAND)
    assert stored(terminal) == [("ada", 1, 3)]
    assert terminal.gallery.store.people.get("ada").name == "Ada"
    assert [progress.text for progress in requester.told if progress.step == "advice"] == ["move your hand closer"]
    assert requester.told[-1].step == "enrolled"


def test_hand_in_view_at_the_start_does_not_count(terminal, stage, start):
    start()
    stage.hold(PASSER_BY, seconds=5)
    give_samples(stage)
    stage.visit(HAND)
    assert stored(terminal) == [("ada", 1, 3)]


def test_hand_that_stays_gives_one_sample_and_time_runs_out(terminal, stage, start):
    requester = start()
    stage.clear()
    stage.hold(HAND, seconds=59)
    assert requester.told[-1].text == "Got it. Take your hand away."
    stage.show(None, 1)
    assert ("60 s" in requester.told[-1].text, stored(terminal)) == (True, [])


@pytest.mark.parametrize("turn", range(4))
def test_passer_by_at_any_turn_spoils_the_enrolment(terminal, stage, start, turn):
    requester = start()
    stage.clear()
    for pose in range(5):
        stage.visit(PASSER_BY if pose == turn else HAND, pose)
    assert ("samples_disagree" in requester.told[-1].text, stored(terminal)) == (True, [])


def test_cancelling_at_the_last_moment_stores_nothing(terminal, stage, start):
    requester = start()
    give_samples(stage)
    requester.has_cancelled = iter([False, True]).__next__
    stage.visit(HAND)
    assert (requester.told[-1].text, stored(terminal)) == ("it was cancelled", [])


def test_someone_elses_palm_is_refused(terminal, stage, start):
    stage.enrol("bo", HAND)
    requester = start()
    give_samples(stage)
    assert ("already_enrolled" in requester.told[-1].text, stored(terminal)) == (True, [("bo", 1, 3)])


@pytest.mark.parametrize(
    ("replace", "last_check", "palms"), [(False, HAND, [1, 2]), (True, HAND, [2]), (True, OTHER_HAND, [1])]
)
def test_earlier_palm_goes_only_on_a_passed_replacement(terminal, stage, start, replace, last_check, palms):
    stage.enrol("ada", OTHER_HAND)
    start(replace)
    give_samples(stage)
    stage.visit(last_check)
    assert [palm for (palm,) in terminal.gallery.store.database.run("SELECT id FROM palms ORDER BY id")] == palms


def test_a_hubs_store_records_who_asked_and_its_warnings_are_passed_on(tmp_path, stage):
    folder, requester = StateFolder(tmp_path / "hub"), RecordingRequester()
    setup.initialise(folder, "palmgate")
    with Store.open(folder) as store:
        request = EnrolRequest("ada", replace=False, by="root")
        enrolment = LiveEnrolment(request, requester, Gallery(store), Config(), stage.now)
        stage.viewer = lambda acquired: enrolment.done or enrolment.see(stage.now, acquired)
        give_samples(stage)
        stage.visit(HAND)
        assert "a palm, by root" in [event.detail for event in store.events.read()]
    assert [warning[:10] for warning in requester.told[-1].warnings] == ["no consent", "no door is"]


def test_a_hub_is_sent_the_depth_palm_with_the_picture(terminal, stage):
    sent = []
    requester = HubRequester(ReceivedCommand(Command("c", "me", Enrol("ada")), 0, sent.append))
    request = EnrolRequest("ada", replace=False)
    enrolment = LiveEnrolment(request, requester, terminal.gallery, terminal.config, stage.now, requester.take_palm)
    stage.viewer = lambda acquired: enrolment.done or enrolment.see(stage.now, acquired)
    for pose in range(4):
        stage.clear()
        stage.show(CapturedSample(acquire(SimulatedHand(HAND).paired(pose, coarseness=1)), 1.0, stage.now), 1)
    assert (sent[-1].palm.modality, sent[-1].depth_palm.modality, stored(terminal)) == ("image", "depth", [])


def test_a_removal_during_an_enrolment_is_not_undone(terminal, stage, start):
    stage.enrol("ada", OTHER_HAND)
    requester = start(replace=True)
    give_samples(stage)
    PeopleService(terminal.gallery.store, "root").erase("ada")
    stage.visit(HAND)
    assert (requester.told[-1].text, stored(terminal)) == ("they were removed meanwhile", [])


def test_a_second_hand_does_not_bring_back_someone_removed_since_the_first(terminal):
    requester = RecordingRequester()
    LiveEnrolment(EnrolRequest("ada", False, must_exist=True), requester, terminal.gallery, terminal.config, 0.0)
    assert [progress.step for progress in requester.told] == ["failed"]
