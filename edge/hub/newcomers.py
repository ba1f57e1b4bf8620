"""Palms taken at a door, which open nothing until the operator confirms them."""

import msgspec

from edge.core.person import Person
from edge.gallery.palms import PackedPalm
from edge.gallery.store import Store


class Request(msgspec.Struct, frozen=True):
    """An empty name leaves the stored one. With `replace`, the person's earlier palms are erased on confirming."""

    person: Person
    replace: bool = False


class Newcomer(msgspec.Struct, frozen=True):
    command: str
    door: str
    request: Request
    palm: PackedPalm


class Newcomers:
    def __init__(self, store: Store) -> None:
        self._database = store.database
        self._cipher = store.cipher

    def expect(self, command: str, door: str, request: Request) -> None:
        sealed = self._cipher.seal(msgspec.json.encode(request), ("newcomer", command))
        self._database.run("INSERT INTO newcomers VALUES (?, ?, ?, ?, NULL)", command, request.person.id, door, sealed)

    def arrive(self, command: str, palm: PackedPalm) -> None:
        """Only the first palm counts, and only while it is expected."""
        sealed = self._cipher.seal(msgspec.msgpack.encode(palm), ("newcomer's palm", command))
        self._database.run("UPDATE newcomers SET palm = ? WHERE command = ? AND palm IS NULL", sealed, command)

    def waiting(self, person: str | None = None) -> list[Newcomer]:
        """Oldest first."""
        rows = self._database.run(
            """SELECT command, terminal, request, palm FROM newcomers
               WHERE palm IS NOT NULL AND person = ifnull(?, person) ORDER BY rowid""",
            person,
        )
        return [
            Newcomer(
                command,
                door,
                msgspec.json.decode(self._cipher.unseal(request, ("newcomer", command)), type=Request),
                msgspec.msgpack.decode(self._cipher.unseal(palm, ("newcomer's palm", command)), type=PackedPalm),
            )
            for command, door, request, palm in rows
        ]

    def drop(self, command: str) -> bool:
        return self._database.erase("DELETE FROM newcomers WHERE command = ? RETURNING command", command) > 0

    def drop_person(self, person: str) -> bool:
        return self._database.erase("DELETE FROM newcomers WHERE person = ? RETURNING command", person) > 0

    def drop_door(self, door: str) -> None:
        self._database.erase("DELETE FROM newcomers WHERE terminal = ? RETURNING command", door)


def remove_person(store: Store, person: str) -> bool:
    """Erase a person, and any palm of theirs that waits to be confirmed. False if there was neither."""
    with store.database.transaction():
        return Newcomers(store).drop_person(person) | store.people.remove(person)
