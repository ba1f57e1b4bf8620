"""Groups. One that was removed is kept, with no doors, so that every door and any restore comes to hear of that."""

from collections.abc import Iterator

import msgspec

from edge.core.dates import folded
from edge.core.group import Group
from edge.core.person import Person
from edge.store import format_1
from edge.store.cipher import Cipher
from edge.store.database import Database

GROUPS = ""  # in the place of an id, among a hub's changes to people


class Groups:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher

    def get(self, name: str) -> Group | None:
        return next(self._read("WHERE key = ? AND NOT is_removed", folded(name)), None)

    def has_had(self, name: str) -> bool:
        """Whether it is here, or was removed."""
        return bool(self._database.run("SELECT 1 FROM groups WHERE key = ?", folded(name)))

    def of(self, person: Person) -> list[Group]:
        return [group for name in person.groups if (group := self.get(name))]

    def all(self) -> list[Group]:
        return list(self._read("WHERE NOT is_removed ORDER BY key"))

    def count(self) -> int:
        return int(self._database.value("SELECT count(*) FROM groups WHERE NOT is_removed"))

    def put(self, group: Group, *, is_removed: bool = False) -> None:
        key = folded(group.name)
        with self._database.transaction():
            self._database.run(
                """INSERT INTO groups (key, record, is_removed) VALUES (?1, ?2, ?3)
                   ON CONFLICT DO UPDATE SET record = ?2, is_removed = ?3, number = NULL""",
                *(key, self._cipher.seal(msgspec.msgpack.encode(group), ("group", key)), is_removed),
            )
            self._hurry()

    def erase_all(self) -> None:
        self._database.run("DELETE FROM groups")

    def members(self, name: str, most: int = -1) -> list[str]:
        rows = self._database.run("SELECT person FROM memberships WHERE name = ? LIMIT ?", name, most)
        return [person for (person,) in rows]

    def size(self, name: str) -> int:
        return int(self._database.value("SELECT count(*) FROM memberships WHERE name = ?", name))

    def unshared(self) -> list[tuple[Group, Group]]:
        """A hub's groups that have changed: each as last shared, and as it is."""
        changed = list(self._read("WHERE number IS NULL"))
        shared = (
            self._database.value("SELECT shared FROM groups WHERE key = ?", folded(each.name)) for each in changed
        )
        return [
            (msgspec.msgpack.decode(before, type=Group) if before else Group(group.name), group)
            for before, group in zip(shared, changed, strict=True)
        ]

    def share(self, group: Group, number: int) -> None:
        update = "UPDATE groups SET shared = ?, number = ? WHERE key = ?"
        self._database.run(update, msgspec.msgpack.encode(group), number, folded(group.name))

    def shared(self, after: int, last: int, most: int) -> list[tuple[int, Group]]:
        select = "SELECT number, shared FROM groups WHERE number > ? AND number <= ? ORDER BY number LIMIT ?"
        rows = self._database.run(select, after, last, most)
        return [(number, msgspec.msgpack.decode(shared, type=Group)) for number, shared in rows]

    def share_members_again(self, name: str) -> None:
        insert = "INSERT OR IGNORE INTO unshared SELECT person, ? FROM memberships WHERE name = ?"
        self._database.run(insert, format_1.ADDED, name)

    def _hurry(self) -> None:
        if self._database.run("SELECT 1 FROM meta WHERE key = 'hub_revision'"):
            self._database.run("INSERT OR IGNORE INTO unshared VALUES (?, ?)", GROUPS, format_1.CHANGED)
            self._database.run("INSERT OR IGNORE INTO urgent VALUES (?)", GROUPS)

    def _read(self, condition: str, *values: object) -> Iterator[Group]:
        for key, record in self._database.run(f"SELECT key, record FROM groups {condition}", *values):
            yield msgspec.msgpack.decode(self._cipher.unseal(record, ("group", key)), type=Group)
