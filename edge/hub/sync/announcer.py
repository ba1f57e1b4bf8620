"""Telling terminals that there is something to pull. No socket, and time is passed in."""

import secrets
from collections.abc import Iterable

from edge.hub.doors.lockdown import unstored_and_unsigned
from edge.hub.hub import Hub
from edge.hub.identity import Identity
from edge.store.hub.terminals import PairedTerminal
from edge.sync import protocol
from edge.sync.conversation import LEAST_PATIENCE_SECONDS
from edge.sync.envelope import PublicKeys, Sender, seal
from edge.sync.protocol import Announce

# Before announcing again to a terminal that has not pulled: the first wait, doubling up to the second.
# Each repeat costs a terminal that is only slow another pull, and that slows a busy site further.
REPEAT_SECONDS = (1.0, 4.0)


_Address = tuple[str, bytes, bytes | None]  # a terminal's name, its keys, and the id of the hub key that it knows


class Announcer:
    def __init__(self, hub: Hub) -> None:
        self._hub = hub
        self._run = ""
        self._counts: dict[str, int] = {}
        self._quiet_until: dict[str, float] = {}
        self._waits: dict[str, float] = {}

    def greet(self, now: float) -> list[tuple[str, bytes]]:
        self._run, self._waits = secrets.token_hex(8), {}
        doors = self._hub.terminals.all()
        self._counts = {door.name: -1 for door in doors}  # only a greeting has the count 0
        return self._announce(map(_address, doors), now)

    def nudge(self, now: float) -> list[tuple[str, bytes]]:
        revisions, key = self._hub.store.revisions, Identity.of(self._hub.store).keys[0].public.id

        def is_due(name: str) -> bool:
            return now >= self._quiet_until.get(name, now)

        wanted = self._hub.terminals.wanted(revisions.epoch(), revisions.latest(), key)
        due = (
            self._hub.terminals.find(name)
            for name in {*wanted, *unstored_and_unsigned(self._hub.store)}
            if is_due(name)
        )
        retired = [each for each in self._hub.terminals.to_tell_of_retirement() if is_due(each[0])]
        return self._announce([*(_address(door) for door in due if door), *retired], now)

    def answered(self, name: str, now: float, *, will_return: bool) -> None:
        """A terminal that `will_return` asks again by itself, and repeats that pull if it is lost."""
        self._waits.pop(name, None)
        self._quiet_until[name] = now + LEAST_PATIENCE_SECONDS if will_return else now

    def _announce(self, doors: Iterable[_Address], now: float) -> list[tuple[str, bytes]]:
        identity, revisions = Identity.of(self._hub.store), self._hub.store.revisions
        epoch, revision = revisions.epoch(), revisions.latest()
        payloads = []
        for name, terminal_keys, hub_key in doors:
            count = self._counts[name] = self._counts.get(name, 0) + 1
            wait = self._waits.get(name, REPEAT_SECONDS[0])
            self._quiet_until[name], self._waits[name] = now + wait, min(2 * wait, REPEAT_SECONDS[1])
            keys = identity.find_keys(hub_key) or identity.keys[0]
            payload = seal(
                Announce(self._run, count, epoch, revision),
                Sender.HUB,
                name,
                keys,
                PublicKeys.from_json(terminal_keys),
            )
            payloads.append((f"{identity.prefix}/{name}/{protocol.ANNOUNCE}", payload))
        return payloads


def _address(door: PairedTerminal) -> _Address:
    return door.name, door.keys, door.hub_key
