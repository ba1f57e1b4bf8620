"""Letting a palm from a terminal into the hub's gallery, checked against the whole site."""

from collections.abc import Iterable

from msgspec import UNSET
from msgspec.structs import replace as with_fields

from edge.core.errors import PalmgateError, Refusal
from edge.core.palm import PackedPalm
from edge.core.person import Person
from edge.core.reasons import Audit, Matching
from edge.core.rules import Rules
from edge.gallery.duplicates import owners_of
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack, unpack
from edge.gallery.people_service import Receipt
from edge.gallery.person_change import PersonChange
from edge.hub.hub import Hub
from edge.store.hub.waiting_palms import WaitingPalm


def confirm(hub: Hub, gallery: Gallery, waiting: WaitingPalm, by: str) -> Receipt:
    """Raises Refusal, and leaves the palm waiting, if it is someone else's."""
    asked, replace, people = waiting.request.person, waiting.request.replace, hub.people(by)
    gallery.refresh()  # the long first read is made before other writers are shut out
    with hub.store.database.transaction():
        owners = [owner for palm in waiting.palms for owner in owners_of(unpack(palm), gallery)]
        if others := [owner for owner in owners if owner != asked.id]:
            raise Refusal(Matching.ALREADY_ENROLLED, others[0])
        if not hub.store.waiting_palms.drop(waiting.command):
            raise PalmgateError(f"the palm of {asked.id} no longer waits: it was confirmed, rejected or removed")
        palms = new_palms(waiting.palms, () if replace else hub.store.palms.of(asked.id))
        source = f"taken at {waiting.door}"
        change = people.enrol(_planned(hub, waiting), palms, source, replace=replace, reason=Audit.CONFIRMED)
        if change.problems:
            raise PalmgateError("; ".join(change.problems))
    return people.receipt([change])


def _planned(hub: Hub, waiting: WaitingPalm) -> PersonChange:
    """Someone new gets the door at which they stood, unless others were asked for."""
    request = waiting.request
    update = with_fields(request.update, name=request.person.name or request.update.name)
    if update.doors is UNSET and not update.groups and hub.store.people.member(request.person.id) is None:
        update = with_fields(update, doors=(waiting.door,))
    was = request.before or Person(request.person.id, rules=Rules(doors=()))
    return PersonChange(update, request.before, update.applied_to(was), erasures=hub.store.erasures.latest())


def new_palms(offered: Iterable[PackedPalm], stored: Iterable[PackedPalm]) -> list[PackedPalm]:
    """Packed afresh, since no terminal's word is taken for a scan vector."""
    known = {palm.digest for palm in stored}
    return [
        pack(unpack(palm)) for digest, palm in {each.digest: each for each in offered}.items() if digest not in known
    ]
