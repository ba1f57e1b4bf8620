"""Taking a palm from a terminal into the hub's gallery, checked against the whole site."""

from msgspec.structs import replace

from edge.core.errors import PalmgateError, Refusal
from edge.core.event import EventType
from edge.core.reasons import Reason
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack, unpack
from edge.gallery.palms import PackedPalm
from edge.hub.hub import Hub
from edge.hub.identity import record
from edge.hub.lookalike import lookalikes
from edge.hub.newcomers import Newcomer


class Intake:
    """It holds the site's scan vectors in memory, so keep one for many palms."""

    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._gallery = Gallery(hub.store)

    def owners(self, palm: PackedPalm) -> list[str]:
        """Who on the site has this palm already, likeliest first. Raises PalmgateError if it is damaged."""
        return lookalikes(unpack(palm), self._gallery)

    def store(self, person: str, palm: PackedPalm) -> None:
        """No terminal's word is taken for the scan vector."""
        if palm.digest not in {stored.digest for stored in self._hub.store.palms.of(person)}:
            self._hub.store.palms.add(person, pack(unpack(palm)))

    def confirm(self, newcomer: Newcomer, by: str) -> None:
        """Let it open doors. Raises Refusal, and leaves it waiting, if it is someone else's palm."""
        store, asked = self._hub.store, newcomer.request.person
        self._gallery.refresh()  # the long first read is made before other writers are shut out
        with store.database.transaction():
            if others := [owner for owner in self.owners(newcomer.palm) if owner != asked.id]:
                raise Refusal(Reason.ALREADY_ENROLLED, others[0])
            if not self._hub.newcomers.drop(newcomer.command):
                raise PalmgateError(f"the palm of {asked.id} no longer waits: it was confirmed, rejected or removed")
            person = store.people.get(asked.id) or asked
            store.people.put(replace(person, name=asked.name or person.name))
            if newcomer.request.replace:
                self._gallery.erase_palms(person.id)
            self.store(person.id, newcomer.palm)
            record(store, EventType.CHANGE, Reason.CONFIRMED, person.id, f"taken at {newcomer.door}, by {by}")
