import pytest

from edge.core.errors import PalmgateError, Refusal
from edge.core.person import Person
from edge.core.rules import Rules
from edge.gallery.enrolment import Enrolment
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack
from edge.hub.intake import Intake
from edge.hub.newcomers import Request, remove_person
from edge.recognition.probe import Probe
from firmware_bridge.frame import Modality
from tests.hands import candidate, capture


def taken(bench, request, palm):
    bench.hub.enrol("front", request, "me")
    bench.settle()
    bench.doors["front"].errands[-1].answer("done", palm=palm)
    bench.settle()
    return bench.hub.newcomers.waiting(request.person.id)[-1]


def palm_of(hand, modality=Modality.IMAGE):
    return pack([Probe(capture(hand, pose, modality), None).template() for pose in (3, 4)])


@pytest.mark.parametrize("modality", Modality)
def test_a_palm_is_checked_against_people_whom_its_door_does_not_have(bench, modality):
    bench.add("front")
    Enrolment(Gallery(bench.store), 1e-5).enrol(candidate("ada", 1, modality))
    bench.store.people.put(Person("ada", rules=Rules(doors=("lab",))))
    intake = Intake(bench.hub)
    with pytest.raises(Refusal, match="ada"):
        intake.confirm(taken(bench, Request(Person("eve")), palm_of(1, modality)), "me")
    intake.confirm(taken(bench, Request(Person("bo", "Bo")), palm_of(2, modality)), "me")
    intake.confirm(taken(bench, Request(Person("ada"), replace=True), palm_of(1, modality)), "me")
    assert [(each.person, each.palms) for each in bench.store.people.members()] == [
        (Person("ada", rules=Rules(doors=("lab",))), 1),
        (Person("bo", "Bo"), 1),
    ]


def test_removing_a_person_erases_their_waiting_palm(bench):
    bench.add("front")
    newcomer = taken(bench, Request(Person("ada")), palm_of(1))
    sealed = bench.store.database.value("SELECT palm FROM newcomers")[12:60]
    assert remove_person(bench.store, "ada")
    assert not any(sealed in path.read_bytes() for path in bench.folder.path.glob("gallery.db*"))
    with pytest.raises(PalmgateError, match="no longer waits"):
        Intake(bench.hub).confirm(newcomer, "me")


def test_a_damaged_palm_is_not_confirmed(bench):
    bench.add("front")
    palm = palm_of(1)
    cut = type(palm)(palm.modality, palm.vector, tuple(sample[:-100] for sample in palm.samples))
    with pytest.raises(PalmgateError, match="damaged"):
        Intake(bench.hub).confirm(taken(bench, Request(Person("ada")), cut), "me")
    assert bench.store.people.count() == 0


def test_taking_a_palm_again_erases_the_one_that_waited(bench):
    bench.add("front")
    taken(bench, Request(Person("ada")), palm_of(1))
    second = taken(bench, Request(Person("ada")), palm_of(2))
    assert bench.hub.newcomers.waiting() == [second]


def test_a_restore_brings_back_no_waiting_palm_of_someone_removed_since(bench):
    bench.add("front")
    newcomer, image = taken(bench, Request(Person("ada")), palm_of(1)), bench.backup()
    Intake(bench.hub).confirm(newcomer, "me")
    remove_person(bench.store, "ada")
    bench.settle()
    bench.restore(image)
    assert bench.hub.newcomers.waiting() == [newcomer]
    bench.settle()
    assert bench.hub.newcomers.waiting() == []
