"""Taking a card, or its use alone, is a loss of access like any other."""

import pytest
from msgspec.structs import replace

from edge.core.person_update import PersonUpdate
from edge.gallery.people_service import PeopleService
from edge.hub.doors.reports import door_reports
from edge.sync.protocol import Restriction


@pytest.mark.parametrize(
    ("update", "left"),
    [
        (PersonUpdate(card=None), (None, True)),
        (PersonUpdate(card="5551234"), (None, True)),
        (PersonUpdate(card_alone=False), ("4660", False)),
    ],
)
def test_it_is_urgent_is_signed_for_and_outlasts_a_restore(bench, update, left):
    door, people = bench.add("front"), PeopleService(bench.store, "test", await_doors=bench.hub.revisions.unsigned)
    people.add("cy", PersonUpdate(card="4660", card_alone=True, doors=None))
    bench.settle()
    before, image = door.store.people.get("cy"), bench.backup()
    assert (before.card, before.card_alone) == ("4660", True)

    assert [each.name for each in people.change("cy", update).unsigned] == ["front"]
    (loss,) = bench.hub.revisions.losses()
    assert isinstance(loss, Restriction)
    assert "5551234" not in repr(loss)
    bench.settle()
    assert door.store.people.get("cy") == update.applied_to(before)
    people.change("cy", PersonUpdate(doors=("front",)))  # a later restriction must not take its place
    bench.settle()

    bench.restore(image)
    bench.settle()
    for store in (bench.store, door.store):
        assert replace(store.people.get("cy"), rules=before.rules) == replace(before, card=left[0], card_alone=left[1])


def test_the_hub_shows_a_door_that_has_given_up_the_hand_check(bench):
    bench.add("front"), (lab := bench.add("lab"))
    lab.hand_check = "none"
    bench.settle()
    remarks = {door.terminal: door.remarks for door in door_reports(bench.hub)}
    assert remarks == {"front": [], "lab": ["no hand check: a photograph opens it"]}
