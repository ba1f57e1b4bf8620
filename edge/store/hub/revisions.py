"""The tables behind a hub's feeds: who has changed, each person as last shared, and the signed losses of access."""

import secrets
from collections.abc import Iterator
from datetime import time
from typing import NamedTuple

import msgspec

from edge.core.rules import Rules
from edge.store import format_1
from edge.store.database import Database
from edge.store.groups import GROUPS
from edge.store.meta import Meta

URGENT, NARROWINGS = "urgent", "narrowings"  # the feeds of statements, named as in a cursor

MUST_WAIT = """EXISTS (SELECT 1 FROM recovery WHERE NOT has_handed_back)
    AND name NOT IN (SELECT terminal FROM recovery WHERE was_in_step)"""  # of a row of `terminals`

_PAGE_ROWS = 128
_RULES = msgspec.json.Decoder(Rules)
_NAMES = msgspec.json.Decoder(tuple[str, ...])


class Route(NamedTuple):
    """Where a statement goes. One that a terminal handed back is in no feed."""

    feed: str | None = None
    person: str | None = None
    doors: tuple[str, ...] | None = None  # None is every door


class Shared(NamedTuple):
    """As much of a person as shows what they lose by their next change."""

    rules: Rules
    digests: list[bytes]  # of their palms
    card: bytes | None = None  # its digest
    card_alone: bool = False
    groups: tuple[str, ...] = ()
    until_time: time | None = None


class RevisionTables:
    def __init__(self, database: Database, meta: Meta) -> None:
        self._database = database
        self._meta = meta

    def begin(self) -> None:
        """Make this a hub's store. Its people are the first to be shared."""
        self._meta.put("hub_revision", 0)
        self._database.run("INSERT INTO unshared SELECT id, ? FROM people", format_1.ADDED)
        self._database.run("INSERT INTO unshared SELECT ?, ? FROM groups LIMIT 1", GROUPS, format_1.CHANGED)
        self.begin_epoch()
        for index in format_1.EVENT_INDEXES:
            self._database.run(index)

    def begin_epoch(self) -> None:
        """As after a restore. Every terminal that has ever pulled may hold losses of access that are not here."""
        self._database.run(
            """INSERT INTO recovery (terminal, was_in_step)
               SELECT name, epoch = ? AND records = ? AND NOT EXISTS (SELECT 1 FROM unshared)
               FROM terminals WHERE keys IS NOT NULL AND seen IS NOT NULL
               ON CONFLICT DO UPDATE SET has_handed_back = 0, was_in_step = was_in_step OR excluded.was_in_step""",
            *(self.epoch(), self.latest()),
        )
        self._meta.put("sync_epoch", secrets.token_hex(8))

    def awaited(self) -> list[str]:
        """The terminals that have yet to hand back what they hold."""
        return [name for (name,) in self._database.run("SELECT terminal FROM recovery WHERE NOT has_handed_back")]

    def must_wait(self, terminal: str) -> bool:
        """Whether it may be sent no people yet. One that had them all at the backup can gain nobody by them."""
        return bool(self._database.run(f"SELECT 1 FROM terminals WHERE name = ? AND {MUST_WAIT}", terminal))

    def stop_awaiting(self, terminal: str) -> None:
        if terminal in (awaited := self.awaited()):
            self._database.run("UPDATE recovery SET has_handed_back = 1 WHERE terminal = ?", terminal)
            if awaited == [terminal]:
                self._database.run("DELETE FROM recovery")

    def hurry(self, person: str) -> None:
        self._database.run("INSERT OR IGNORE INTO urgent VALUES (?)", person)

    def epoch(self) -> str:
        return str(self._meta.get("sync_epoch"))

    def latest(self) -> int:
        return int(self._meta.get("hub_revision"))

    def next_number(self) -> int:
        return int(self._database.value("UPDATE meta SET value = value + 1 WHERE key = 'hub_revision' RETURNING value"))

    def is_behind(self) -> bool:
        """Whether a change waits for its number."""
        return bool(self._database.run("SELECT 1 FROM unshared LIMIT 1"))

    def is_unshared(self, person: str) -> bool:
        return bool(self._database.run("SELECT 1 FROM unshared WHERE person = ?", person))

    def rests_at(self, revision: int) -> bool:
        """Whether that is the latest, with no change waiting for a number."""
        resting = "SELECT value FROM meta WHERE key = 'hub_revision' AND NOT EXISTS (SELECT 1 FROM unshared)"
        return bool(self._database.value(resting) == revision)

    def take_changed(self, most: int) -> list[tuple[str, bool, bool]]:
        """Those who were hurried and then the most urgent, each with whether they were removed, and hurried."""
        hurried = {person for (person,) in self._database.run("DELETE FROM urgent RETURNING person")}
        others = self._database.run("SELECT person FROM unshared ORDER BY urgency DESC LIMIT ?", most)
        return [
            (person, urgency == format_1.REMOVED, person in hurried)
            for person in [*hurried, *(person for (person,) in others)]
            for (urgency,) in self._database.run("DELETE FROM unshared WHERE person = ? RETURNING urgency", person)
        ]

    def unshare(self, person: str) -> Shared | None:
        """Returns what was last shared."""
        delete = "DELETE FROM shared WHERE person = ? RETURNING rules, digests, card, card_alone, groups, until_time"
        for rules, digests, card, card_alone, groups, until in self._database.run(delete, person):
            rest = card, bool(card_alone), _NAMES.decode(groups), until and time.fromisoformat(until)
            return Shared(_RULES.decode(rules), msgspec.msgpack.decode(digests), *rest)
        return None

    def share(self, person: str, shared: Shared) -> None:
        rules, digests = msgspec.json.encode(shared.rules), msgspec.msgpack.encode(shared.digests)
        values = (self.next_number(), person, rules, digests, shared.card, shared.card_alone)
        groups, until = msgspec.json.encode(shared.groups), shared.until_time and shared.until_time.isoformat()
        self._database.run("INSERT INTO shared VALUES (?, ?, ?, ?, ?, ?, ?, ?)", *values, groups, until)

    def shared(self, after: int, last: int, most: int) -> list[tuple[int, str, Rules, tuple[str, ...]]]:
        select = (
            "SELECT number, person, rules, groups FROM shared WHERE number > ? AND number <= ? ORDER BY number LIMIT ?"
        )
        rows = self._database.run(select, after, last, most)
        return [(number, person, _RULES.decode(rules), _NAMES.decode(groups)) for number, person, rules, groups in rows]

    def may_have_door(self, door: str) -> list[str]:
        """Everyone whose own rules allow it, among some whose rules do not. No record is decrypted."""
        select = """SELECT person FROM shared WHERE NOT instr(rules, ?) OR instr(rules, ?)
                    UNION ALL SELECT person FROM unshared"""
        return [person for (person,) in self._database.run(select, b'"doors":', msgspec.json.encode(door))]

    def share_timed_people_again(self) -> None:
        insert = "INSERT OR IGNORE INTO unshared SELECT person, ? FROM shared WHERE until_time IS NOT NULL"
        self._database.run(insert, format_1.ADDED)

    def add_statement(self, epoch: str, number: int, body: bytes, signature: bytes, route: Route) -> bool:
        """False if it was known."""
        insert = "INSERT OR IGNORE INTO narrowings VALUES (?, ?, ?, ?, ?, ?, ?) RETURNING 1"
        doors = None if route.doors is None else msgspec.json.encode(route.doors)
        return bool(self._database.run(insert, epoch, number, route.feed, body, signature, route.person, doors))

    def last_about(self, person: str) -> tuple[str, int]:
        """The feed and number of the person's latest statement."""
        select = (
            "SELECT feed, number FROM narrowings INDEXED BY narrowings_by_person WHERE person = ? AND feed IS NOT NULL"
        )
        return next(iter(self._database.run(f"{select} ORDER BY number DESC LIMIT 1", person)), (URGENT, 0))

    def number_of(self, person: str) -> int | None:
        """Under which their record is shared."""
        number: int | None = self._database.value("SELECT number FROM shared WHERE person = ?", person)
        return number

    def erased_after(self, number: int, most: int) -> list[str]:
        """The latest people in the urgent feed who are no longer here."""
        select = """SELECT person FROM narrowings WHERE feed = ? AND number > ? AND person != ''
                    AND person NOT IN (SELECT id FROM people) ORDER BY number DESC LIMIT ?"""
        return [person for (person,) in self._database.run(select, URGENT, number, most)]

    def last_statement(self, feed: str) -> int:
        return self._database.value("SELECT max(number) FROM narrowings WHERE feed = ?", feed) or 0

    def statements(self, feed: str, after: int, last: int, door: str | None) -> Iterator[tuple[int, bytes, bytes]]:
        """The number, body and signature of those for `door`, or of all. One for other doors has an empty body."""
        select = "SELECT number, body, signature, doors FROM narrowings WHERE feed = ? AND number > ? AND number <= ?"
        while rows := self._database.run(f"{select} ORDER BY number LIMIT ?", feed, after, last, _PAGE_ROWS):
            after = rows[-1][0]
            for number, body, signature, doors in rows:
                is_wanted = door is None or doors is None or door in msgspec.json.decode(doors)
                yield number, body if is_wanted else b"", signature

    def all_statements(self) -> list[tuple[bytes, bytes]]:
        """Each one's body and signature."""
        return list(self._database.run("SELECT body, signature FROM narrowings ORDER BY rowid"))

    def urgent_bodies(self) -> list[bytes]:
        """Of the urgent feed, and of all that was handed back."""
        rows = self._database.run("SELECT body FROM narrowings WHERE feed = ? OR feed IS NULL", URGENT)
        return [body for (body,) in rows]
