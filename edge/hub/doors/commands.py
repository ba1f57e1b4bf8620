"""Giving doors orders, and waiting for what comes of them. `hub serve` carries both ways, through the store."""

import time
from collections.abc import Callable, Iterator, Sequence

from edge.core import limits
from edge.core.commands import Enrol, Order, Release, Response, Unblock, Unlock
from edge.core.errors import PalmgateError
from edge.core.reasons import Audit
from edge.hub.doors.lockdown import has_signed_lockdown, order_lockdown, store_lockdowns
from edge.store.hub.commands import SEND_SECONDS
from edge.store.hub.terminals import PairedTerminal
from edge.store.store import Store

ANSWER_SECONDS = SEND_SECONDS + limits.NONCE_SECONDS  # for a first response
SILENCE_SECONDS = 120.0  # after one: longer than an enrolment or a self-test
SIGN_SECONDS = 2.0  # for which doors that are online are waited for
POLL_SECONDS = 0.02

_AUDITED = (Unlock, Release, Enrol, Unblock)


class DoorFailed(PalmgateError):
    """A door refused a command, or did not answer."""


class DoorCommands:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._queue = store.commands

    def ask(self, door: str, order: Order, by: str) -> list[Response]:
        """Send a command and wait for all its responses. Raises DoorFailed."""
        return list(self.follow(self.send(door, order, by)))

    def send(self, door: str, order: Order, by: str) -> str:
        """Queue it, and return the id that `follow` takes."""
        with self._store.database.transaction():
            command = self._queue.add(self._store.terminals.get(door).name, order, by)
            if isinstance(order, _AUDITED):
                what = f"{type(order).__name__.lower()} at {door}"
                self._store.audit_log.change(Audit.ORDERED, by, getattr(order, "person", None), what)
        return command

    def follow(self, command: str, is_abandoned: Callable[[], bool] = lambda: False) -> Iterator[Response]:
        """Each response up to `done`, as it comes. Raises DoorFailed on `failed` or on silence."""
        start, began = 0, self._queue.queued(command) or time.monotonic()
        deadline = began + ANSWER_SECONDS
        try:
            while (time.monotonic() < deadline or self._queue.responses(command, start)) and not is_abandoned():
                for response in self._queue.responses(command, start):
                    if response.step == "failed":
                        raise DoorFailed(response.text)
                    yield response
                    if response.step == "done":
                        return
                    start, deadline = response.index + 1, time.monotonic() + SILENCE_SECONDS
                if time.monotonic() - began > SEND_SECONDS and self._queue.is_unsent(command):
                    raise DoorFailed("it is offline, or `palmgate hub serve` is not running; nothing was sent")
                time.sleep(POLL_SECONDS)
            raise DoorFailed(
                "it was cancelled" if is_abandoned() else "it did not answer, and may or may not have obeyed"
            )
        except DoorFailed as failure:
            self._log_failure(command, failure)
            raise
        finally:
            self._queue.forget(command)

    def _log_failure(self, command: str, failure: DoorFailed) -> None:
        if (found := self._queue.find(command)) and isinstance(found[1].order, Unlock | Release | Unblock):
            why = "it was never sent" if self._queue.is_unsent(command) else failure
            what = f"{type(found[1].order).__name__.lower()} at {found[0]}: {why}"
            self._store.audit_log.change(Audit.ORDER_FAILED, found[1].by, what=what)

    def lock_down(self, doors: Sequence[str], by: str) -> list[PairedTerminal]:
        """Returns the doors that have not signed for it. The order stands until they do, and until it is released."""
        order_lockdown(self._store, doors, by)
        return await_doors(self._store, lambda door: door.name not in doors or has_signed_lockdown(self._store, door))

    def release(self, door: str, by: str) -> str:
        """A door that does not get this command stays in lockdown: an old release must never undo a later one."""
        store_lockdowns(self._store)
        with self._store.database.transaction():
            self._store.terminals.order_lockdown(door, None)
            return self.send(door, Release(), by)


def await_doors(store: Store, has_signed: Callable[[PairedTerminal], bool]) -> list[PairedTerminal]:
    """Those that have still not signed after a short wait. Only doors that are online are waited for."""
    deadline = time.monotonic() + SIGN_SECONDS
    while True:
        left = [door for door in store.terminals.all() if not has_signed(door)]
        if time.monotonic() >= deadline or not any(door.online for door in left):
            return left
        time.sleep(POLL_SECONDS)
