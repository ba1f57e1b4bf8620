"""The tables that a paired terminal keeps beside its copy of the hub's people."""

from edge.store.database import Database


class ReplicaTables:
    """`unadopted` people were enrolled here before the pairing. `unswept` ones have yet to be named by the snapshot
    under way, and are erased if it ends without them. `held` statements are the hub's signed losses of access.
    """

    def __init__(self, database: Database) -> None:
        self._database = database

    def forget_hub(self) -> None:
        for table in ("unadopted", "unswept", "held"):
            self._database.run(f"DELETE FROM {table}")
        self._database.run("DELETE FROM meta WHERE key = 'position'")

    def begin_with_new_hub(self) -> None:
        self.forget_hub()
        self._database.run("INSERT INTO unadopted SELECT id FROM people")

    def count_unadopted(self) -> int:
        return int(self._database.value("SELECT count(*) FROM unadopted"))

    def is_unadopted(self, person: str) -> bool:
        return bool(self._database.run("SELECT 1 FROM unadopted WHERE person = ?", person))

    def unadopted(self, after: str, most: int) -> list[str]:
        rows = self._database.run("SELECT person FROM unadopted WHERE person > ? ORDER BY person LIMIT ?", after, most)
        return [person for (person,) in rows]

    def end_adoption(self) -> None:
        self._database.run("INSERT OR IGNORE INTO unswept SELECT person FROM unadopted")
        self._database.run("DELETE FROM unadopted")

    def begin_snapshot(self) -> None:
        self._database.run("INSERT OR IGNORE INTO unswept SELECT id FROM people EXCEPT SELECT person FROM unadopted")

    def note_in_snapshot(self, person: str) -> None:
        self._database.run("DELETE FROM unswept WHERE person = ?", person)

    def erase_left_out(self, most: int) -> bool:
        """Whether the snapshot had left anyone out."""
        if not self._database.run("SELECT 1 FROM unswept LIMIT 1"):  # far cheaper than a DELETE that finds nothing
            return False
        left_out = "SELECT person FROM unswept LIMIT ?"
        return self._database.erase(f"DELETE FROM people WHERE id IN ({left_out}) RETURNING id", most) > 0

    def note_regrouped(self, group: str) -> None:
        """The group has lost this door, so its members may have no more business here."""
        self._database.run("INSERT OR IGNORE INTO regrouped SELECT person FROM memberships WHERE name = ?", group)

    def take_regrouped(self, most: int) -> list[str]:
        some = self._database.run("SELECT person FROM regrouped LIMIT ?", most)
        for (person,) in some:
            self._database.run("DELETE FROM regrouped WHERE person = ?", person)
        return [person for (person,) in some]

    def hold(self, epoch: str, number: int, body: bytes, signature: bytes, subject: str | None) -> bool:
        """False if it was held already. Of those with one `subject` and epoch, only the latest is kept."""
        insert = "INSERT OR IGNORE INTO held VALUES (NULL, ?, ?, ?, ?, ?) RETURNING id"
        is_new = bool(self._database.run(insert, epoch, number, body, signature, subject))
        alike = "FROM held INDEXED BY held_by_subject WHERE subject = ?1 AND epoch = ?2"
        self._database.run(f"DELETE {alike} AND number < (SELECT max(number) {alike})", subject, epoch)
        return is_new

    def hold_all_of(self, other: "ReplicaTables") -> None:
        for row in other._database.run("SELECT epoch, number, body, signature, subject FROM held ORDER BY id"):
            self.hold(*row)

    def erase_site(self) -> None:
        """Every person, and all that was noted of them."""
        self._database.erase("DELETE FROM people RETURNING 1")
        for table in ("blocked", "erasures", "groups"):
            self._database.run(f"DELETE FROM {table}")

    def last_held(self) -> int:
        return self._database.value("SELECT max(id) FROM held") or 0

    def held(self, after: int, last: int, most: int) -> list[tuple[int, bytes, bytes]]:
        """Each one's row, body and signature."""
        select = "SELECT id, body, signature FROM held WHERE id > ? AND id <= ? ORDER BY id LIMIT ?"
        return list(self._database.run(select, after, last, most))
