"""Telling terminals that there is something to pull. No socket, and time is passed in."""

import secrets
from collections.abc import Sequence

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
        return self._announce(doors, now)

    def nudge(self, now: float) -> list[tuple[str, bytes]]:
        revisions, key = self._hub.store.revisions, Identity.of(self._hub.store).keys[0].public.id
        wanted = self._hub.terminals.wanted(revisions.epoch(), revisions.latest(), key)
        due = (self._hub.terminals.find(name) for name in wanted if now >= self._quiet_until.get(name, now))
        return self._announce([door for door in due if door is not None], now)

    def answered(self, name: str, now: float, *, will_return: bool) -> None:
        """A terminal that `will_return` asks again by itself, and repeats that pull if it is lost."""
        self._waits.pop(name, None)
        self._quiet_until[name] = now + LEAST_PATIENCE_SECONDS if will_return else now

    def _announce(self, doors: Sequence[PairedTerminal], now: float) -> list[tuple[str, bytes]]:
        identity, revisions = Identity.of(self._hub.store), self._hub.store.revisions
        epoch, revision = revisions.epoch(), revisions.latest()
        payloads = []
        for door in doors:
            count = self._counts[door.name] = self._counts.get(door.name, 0) + 1
            wait = self._waits.get(door.name, REPEAT_SECONDS[0])
            self._quiet_until[door.name], self._waits[door.name] = now + wait, min(2 * wait, REPEAT_SECONDS[1])
            keys = identity.find_keys(door.hub_key) or identity.keys[0]
            payload = seal(
                Announce(self._run, count, epoch, revision),
                Sender.HUB,
                door.name,
                keys,
                PublicKeys.from_json(door.keys),
            )
            payloads.append((f"{identity.prefix}/{door.name}/{protocol.ANNOUNCE}", payload))
        return payloads
