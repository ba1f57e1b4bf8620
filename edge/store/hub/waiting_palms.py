"""Palms taken at a door, which open nothing until the operator confirms them."""

import msgspec

from edge.core.palm import PackedPalm
from edge.core.person import Person
from edge.core.person_update import PersonUpdate
from edge.store.cipher import Cipher
from edge.store.database import Database


class PalmRequest(msgspec.Struct, frozen=True):
    """What confirming does besides storing the palm. With `replace`, it erases the person's earlier palms."""

    person: Person  # their id, and a new name if it is not empty
    replace: bool = False
    update: PersonUpdate = PersonUpdate()
    before: Person | None = None  # their record when the palm was asked for


class WaitingPalm(msgspec.Struct, frozen=True):
    command: str
    door: str
    request: PalmRequest
    palms: tuple[PackedPalm, ...]  # of one hand: a second is that of its paired depth


class WaitingPalms:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher

    def expect(self, command: str, door: str, request: PalmRequest) -> None:
        sealed = self._cipher.seal(msgspec.json.encode(request), ("newcomer", command))
        self._database.run("INSERT INTO newcomers VALUES (?, ?, ?, ?, NULL)", command, request.person.id, door, sealed)

    def is_expected(self, command: str) -> bool:
        return bool(self._database.run("SELECT 1 FROM newcomers WHERE command = ?", command))

    def arrive(self, command: str, *palms: PackedPalm) -> None:
        """Only the first hand counts, and only while it is expected."""
        sealed = self._cipher.seal(msgspec.msgpack.encode(palms), ("newcomer's palm", command))
        self._database.run("UPDATE newcomers SET palm = ? WHERE command = ? AND palm IS NULL", sealed, command)

    def all(self, person: str | None = None) -> list[WaitingPalm]:
        """Oldest first."""
        rows = self._database.run(
            """SELECT command, terminal, request, palm FROM newcomers
               WHERE palm IS NOT NULL AND person = ifnull(?, person) ORDER BY rowid""",
            person,
        )
        return [
            WaitingPalm(
                command,
                door,
                msgspec.json.decode(self._cipher.unseal(request, ("newcomer", command)), type=PalmRequest),
                _decoded(self._cipher.unseal(palm, ("newcomer's palm", command))),
            )
            for command, door, request, palm in rows
        ]

    def drop(self, command: str) -> bool:
        return self._database.erase("DELETE FROM newcomers WHERE command = ? RETURNING command", command) > 0

    def drop_person(self, person: str) -> bool:
        return self._database.erase("DELETE FROM newcomers WHERE person = ? RETURNING command", person) > 0

    def drop_door(self, door: str) -> None:
        self._database.erase("DELETE FROM newcomers WHERE terminal = ? RETURNING command", door)


def _decoded(stored: bytes) -> tuple[PackedPalm, ...]:
    """Release 0.1.0 stored a palm by itself."""
    palms: PackedPalm | tuple[PackedPalm, ...] = msgspec.msgpack.decode(
        stored, type=PackedPalm | tuple[PackedPalm, ...]
    )
    return palms if isinstance(palms, tuple) else (palms,)
