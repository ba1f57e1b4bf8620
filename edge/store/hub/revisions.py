"""The tables behind a hub's feeds: who has changed, each person as last shared, and the signed losses of access."""

import secrets

import msgspec

from edge.core.rules import Rules
from edge.store import format_1
from edge.store.database import Database
from edge.store.meta import Meta

URGENT, NARROWINGS = "urgent", "narrowings"  # the feeds of statements, named as in a cursor

_RULES = msgspec.json.Decoder(Rules)


class RevisionTables:
    def __init__(self, database: Database, meta: Meta) -> None:
        self._database = database
        self._meta = meta

    def begin(self) -> None:
        """Make this a hub's store. Its people are the first to be shared."""
        self._meta.put("hub_revision", 0)
        self._database.run("INSERT INTO unshared SELECT id, ? FROM people", format_1.ADDED)
        self.begin_epoch()
        for index in format_1.EVENT_INDEXES:
            self._database.run(index)

    def begin_epoch(self) -> None:
        self._meta.put("sync_epoch", secrets.token_hex(8))

    def epoch(self) -> str:
        return str(self._meta.get("sync_epoch"))

    def latest(self) -> int:
        return int(self._meta.get("hub_revision"))

    def next_number(self) -> int:
        return int(self._database.value("UPDATE meta SET value = value + 1 WHERE key = 'hub_revision' RETURNING value"))

    def is_behind(self) -> bool:
        """Whether a change waits for its number."""
        return bool(self._database.run("SELECT 1 FROM unshared LIMIT 1"))

    def rests_at(self, revision: int) -> bool:
        """Whether that is the latest, with no change waiting for a number."""
        resting = "SELECT value FROM meta WHERE key = 'hub_revision' AND NOT EXISTS (SELECT 1 FROM unshared)"
        return bool(self._database.value(resting) == revision)

    def take_changed(self, most: int, person: str | None = None) -> list[tuple[str, bool]]:
        """One person, or else the most urgent, each with whether they have been removed."""
        which, value = ("ORDER BY urgency DESC LIMIT ?", most) if person is None else ("WHERE person = ?", person)
        rows = self._database.run(f"SELECT person, urgency FROM unshared {which}", value)
        for changed, _ in rows:
            self._database.run("DELETE FROM unshared WHERE person = ?", changed)
        return [(changed, urgency == format_1.REMOVED) for changed, urgency in rows]

    def unshare(self, person: str) -> tuple[Rules, list[bytes]] | None:
        """Returns the rules, and the digests of the palms, that were last shared."""
        rows = self._database.run("DELETE FROM shared WHERE person = ? RETURNING rules, digests", person)
        return (_RULES.decode(rows[0][0]), msgspec.msgpack.decode(rows[0][1])) if rows else None

    def share(self, person: str, rules: Rules, digests: list[bytes]) -> None:
        values = (self.next_number(), person, msgspec.json.encode(rules), msgspec.msgpack.encode(digests))
        self._database.run("INSERT INTO shared VALUES (?, ?, ?, ?)", *values)

    def shared(self, after: int, last: int, most: int) -> list[tuple[int, str, Rules]]:
        select = "SELECT number, person, rules FROM shared WHERE number > ? AND number <= ? ORDER BY number LIMIT ?"
        rows = self._database.run(select, after, last, most)
        return [(number, person, _RULES.decode(rules)) for number, person, rules in rows]

    def add_statement(self, epoch: str, number: int, feed: str | None, body: bytes, signature: bytes) -> bool:
        """False if it was known. One that a terminal handed back is in no feed."""
        insert = "INSERT OR IGNORE INTO narrowings VALUES (?, ?, ?, ?, ?) RETURNING 1"
        return bool(self._database.run(insert, epoch, number, feed, body, signature))

    def last_statement(self, feed: str) -> int:
        return self._database.value("SELECT max(number) FROM narrowings WHERE feed = ?", feed) or 0

    def statements(self, feed: str, after: int, last: int, most: int) -> list[tuple[int, bytes, bytes]]:
        """Each one's number, body and signature."""
        select = "SELECT number, body, signature FROM narrowings WHERE feed = ? AND number > ? AND number <= ?"
        return list(self._database.run(f"{select} ORDER BY number LIMIT ?", feed, after, last, most))

    def urgent_bodies(self) -> list[bytes]:
        """Of the urgent feed, and of all that was handed back."""
        rows = self._database.run("SELECT body FROM narrowings WHERE feed = ? OR feed IS NULL", URGENT)
        return [body for (body,) in rows]
