"""Letting a palm from a terminal into the hub's gallery, checked against the whole site."""

from collections.abc import Iterable

from edge.core.errors import PalmgateError, Refusal
from edge.core.palm import PackedPalm
from edge.core.person import Person
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Audit, Matching
from edge.gallery.duplicates import owners_of
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack, unpack
from edge.gallery.people_service import Receipt
from edge.hub.hub import Hub
from edge.store.hub.waiting_palms import WaitingPalm


def confirm(hub: Hub, gallery: Gallery, waiting: WaitingPalm, by: str) -> Receipt:
    """Raises Refusal, and leaves the palm waiting, if it is someone else's."""
    asked, replace, people = waiting.request.person, waiting.request.replace, hub.people(by)
    gallery.refresh()  # the long first read is made before other writers are shut out
    with hub.store.database.transaction():
        if others := [owner for owner in owners_of(unpack(waiting.palm), gallery) if owner != asked.id]:
            raise Refusal(Matching.ALREADY_ENROLLED, others[0])
        if not hub.store.waiting_palms.drop(waiting.command):
            raise PalmgateError(f"the palm of {asked.id} no longer waits: it was confirmed, rejected or removed")
        update, source = PersonUpdate.between(Person(asked.id), asked), f"taken at {waiting.door}"
        palms = new_palms([waiting.palm], () if replace else hub.store.palms.of(asked.id))
        change = people.enrol(asked.id, update, palms, source, replace=replace, reason=Audit.CONFIRMED)
        if change.problems:
            raise PalmgateError("; ".join(change.problems))
    return people.receipt([change])


def new_palms(offered: Iterable[PackedPalm], stored: Iterable[PackedPalm]) -> list[PackedPalm]:
    """Packed afresh, since no terminal's word is taken for a scan vector."""
    known = {palm.digest for palm in stored}
    return [
        pack(unpack(palm)) for digest, palm in {each.digest: each for each in offered}.items() if digest not in known
    ]
