import pytest

from edge.core.errors import PalmgateError, Refusal
from edge.core.person import Person
from edge.core.rules import Rules
from edge.gallery.enrolment import Enroller
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack
from edge.hub.enrolment import at_door
from edge.hub.enrolment.confirmation import confirm
from edge.recognition.matching.probe import Probe
from edge.store.hub.waiting_palms import PalmRequest
from firmware_bridge.frame import Modality
from tests.hands import candidate, capture


def taken(bench, request, palm, depth_palm=None):
    at_door.begin(bench.hub, "front", request, "me")
    bench.settle()
    bench.doors["front"].commands[-1].answer("done", palm=palm, depth_palm=depth_palm)
    bench.settle()
    return bench.hub.store.waiting_palms.all(request.person.id)[-1]


def palm_of(hand, modality=Modality.IMAGE):
    return pack([Probe(capture(hand, pose, modality), None).template() for pose in (3, 4)])


@pytest.mark.parametrize("modality", Modality)
def test_a_palm_is_checked_against_people_whom_its_door_does_not_have(bench, modality):
    bench.add("front")
    Enroller(Gallery(bench.store), 1e-5).enrol(candidate("ada", 1, modality))
    bench.store.people.put(Person("ada", rules=Rules(doors=("lab",))))
    with pytest.raises(Refusal, match="ada"):
        confirm(bench.hub, Gallery(bench.store), taken(bench, PalmRequest(Person("eve")), palm_of(1, modality)), "me")
    confirm(bench.hub, Gallery(bench.store), taken(bench, PalmRequest(Person("bo", "Bo")), palm_of(2, modality)), "me")
    confirm(
        bench.hub,
        Gallery(bench.store),
        taken(bench, PalmRequest(Person("ada"), replace=True), palm_of(1, modality)),
        "me",
    )
    assert [(each.person, each.palms) for each in bench.store.people.members()] == [
        (Person("ada", rules=Rules(doors=("lab",))), 1),
        (Person("bo", "Bo", rules=Rules(doors=("front",))), 1),
    ]


def test_removing_a_person_erases_their_waiting_palm(bench):
    bench.add("front")
    waiting = taken(bench, PalmRequest(Person("ada")), palm_of(1))
    sealed = bench.store.database.value("SELECT palm FROM newcomers")[12:60]
    assert bench.store.remove_person("ada")
    assert not any(sealed in path.read_bytes() for path in bench.folder.path.glob("gallery.db*"))
    with pytest.raises(PalmgateError, match="no longer waits"):
        confirm(bench.hub, Gallery(bench.store), waiting, "me")


def test_a_hands_picture_and_depth_are_confirmed_together_and_both_are_checked(bench):
    bench.add("front")
    both = palm_of(1), palm_of(1, Modality.DEPTH)
    confirm(bench.hub, Gallery(bench.store), taken(bench, PalmRequest(Person("ada")), *both), "me")
    bench.settle()
    assert {*bench.doors["front"].store.palms.of("ada")} == {*both}
    with pytest.raises(Refusal, match="ada"):
        confirm(bench.hub, Gallery(bench.store), taken(bench, PalmRequest(Person("eve")), palm_of(2), both[1]), "me")


def test_a_damaged_palm_is_not_confirmed(bench):
    bench.add("front")
    palm = palm_of(1)
    cut = type(palm)(palm.modality, palm.vector, tuple(sample[:-100] for sample in palm.samples))
    with pytest.raises(PalmgateError, match="damaged"):
        confirm(bench.hub, Gallery(bench.store), taken(bench, PalmRequest(Person("ada")), cut), "me")
    assert bench.store.people.count() == 0


def test_taking_a_palm_again_erases_the_one_that_waited(bench):
    bench.add("front")
    taken(bench, PalmRequest(Person("ada")), palm_of(1))
    second = taken(bench, PalmRequest(Person("ada")), palm_of(2))
    assert bench.hub.store.waiting_palms.all() == [second]


def test_a_restore_brings_back_no_waiting_palm_of_someone_removed_since(bench):
    bench.add("front")
    waiting, image = taken(bench, PalmRequest(Person("ada")), palm_of(1)), bench.backup()
    confirm(bench.hub, Gallery(bench.store), waiting, "me")
    bench.store.remove_person("ada")
    bench.settle()
    bench.restore(image)
    assert bench.hub.store.waiting_palms.all() == [waiting]
    bench.settle()
    assert bench.hub.store.waiting_palms.all() == []
