"""An open hub. Commands and the console work through it, in any process, whether or not the server is running."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Self

from edge.core.errors import PalmgateError
from edge.core.reasons import Reason
from edge.core.state import StateFolder
from edge.gallery.store import Store
from edge.hub.doors import Door, Doors
from edge.hub.ledger import NARROWINGS, URGENT, Ledger
from edge.hub.newcomers import Newcomers, Request
from edge.hub.orders import POLL_SECONDS, DoorFailed, Orders
from edge.hub.roll import audit
from edge.link import protocol
from edge.link.protocol import Order, Response

SIGN_SECONDS = 2.0  # for which doors that are online are waited for

_AUDITED = (protocol.Unlock, protocol.Release, protocol.Enrol, protocol.Unblock)


class Hub:
    """For one thread, as its store is."""

    def __init__(self, store: Store, folder: StateFolder) -> None:
        self.store = store
        self.folder = folder
        self.doors = Doors(store)
        self.ledger = Ledger(store)
        self.orders = Orders(store)
        self.newcomers = Newcomers(store)

    @classmethod
    @contextmanager
    def open(cls, folder: StateFolder) -> Iterator[Self]:
        store = Store.find(folder, read_only=False)
        if store is not None:
            with store:
                if store.is_hub():
                    yield cls(store, folder)
                    return
        raise PalmgateError(f"there is no hub in {folder.path}; `palmgate hub init` makes one")

    def unsigned(self, person: str | None = None, wait: float = SIGN_SECONDS) -> list[Door]:
        """The doors that have not signed for every loss of access so far, `person`'s latest included."""
        if person is not None:
            self.ledger.catch_up(person)
        while person is None and self.ledger.is_behind():
            self.ledger.catch_up()
        return self._await(self.signed_so_far(), wait)

    def signed_so_far(self) -> Callable[[Door], bool]:
        """A test of whether a door has signed for every loss of access that the ledger has numbered by now."""
        epoch, urgent, narrowings = self.ledger.epoch(), self.ledger.last(URGENT), self.ledger.last(NARROWINGS)

        def has_signed(door: Door) -> bool:
            cursor = door.cursor
            has_all = cursor.urgent >= urgent and cursor.narrowings >= narrowings
            return (cursor.epoch == epoch and has_all) or not (urgent or narrowings)

        return has_signed

    def lag(self, door: Door) -> int:
        """How many revisions it has yet to sign for."""
        return self.ledger.revision() - (door.cursor.records if door.cursor.epoch == self.ledger.epoch() else 0)

    def lock_down(self, names: Sequence[str], by: str, wait: float = SIGN_SECONDS) -> list[Door]:
        """Returns the doors that have not signed for it. The order stands until they do, and until it is released."""
        with self.store.database.transaction():
            for name in names:
                self.doors.order_lockdown(self.doors.get(name).name, by)
                self.orders.withdraw(name, protocol.Release)
                audit(self.store, Reason.ORDERED, by, what=f"lockdown at {name}")
        return self._await(lambda door: door.name not in names or door.status.lockdown, wait)

    def release(self, name: str, by: str) -> str:
        """A door that does not get this command stays in lockdown: an old release must never undo a later one."""
        with self.store.database.transaction():
            self.doors.order_lockdown(name, None)
            return self.command(name, protocol.Release(), by)

    def enrol(self, name: str, request: Request, by: str) -> str:
        """An earlier palm that still waits for this person is erased, so one confirmation never lets in two."""
        with self.store.database.transaction():
            self.newcomers.drop_person(request.person.id)
            command = self.command(name, protocol.Enrol(request.person.id), by)
            self.newcomers.expect(command, name, request)
        return command

    def prompts(self, name: str, command: str, by: str, is_abandoned: Callable[[], bool]) -> Iterator[str]:
        """What the door says during an enrolment, until the palm waits here. Raises DoorFailed."""
        try:
            yield from (response.text for response in self.orders.follow(command, is_abandoned) if response.text)
        except DoorFailed:
            self.cancel(name, command, by)
            raise

    def cancel(self, name: str, command: str, by: str) -> None:
        """Give up an enrolment, and give the door its camera back."""
        self.newcomers.drop(command)
        self.command(name, protocol.Cancel(command), by)

    def command(self, name: str, order: Order, by: str) -> str:
        """Queue it, and return the id that `orders.follow` and `orders.responses` take."""
        with self.store.database.transaction():
            command = self.orders.queue(self.doors.get(name).name, order, by)
            if isinstance(order, _AUDITED):
                what = f"{type(order).__name__.lower()} at {name}"
                audit(self.store, Reason.ORDERED, by, getattr(order, "person", None), what)
        return command

    def ask(self, name: str, order: Order, by: str) -> list[Response]:
        """Send a command and wait for all its responses. Raises DoorFailed."""
        return list(self.orders.follow(self.command(name, order, by)))

    def _await(self, is_done: Callable[[Door], bool], wait: float) -> list[Door]:
        deadline = time.monotonic() + wait
        while True:
            left = [door for door in self.doors.all() if not is_done(door)]
            if time.monotonic() >= deadline or not any(door.online for door in left):
                return left
            time.sleep(POLL_SECONDS)
