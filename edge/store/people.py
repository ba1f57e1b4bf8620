"""Who is enrolled. Each person's record is encrypted whole, so a new field needs no new column."""

import logging
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date

import msgspec

from edge.core.errors import StoreFault
from edge.core.person import Person
from edge.core.rules import Rules
from edge.store.cipher import Cipher
from edge.store.database import PAGE_ROWS, Database

UNKNOWN_CARD = b""  # in place of the digest of a taken card whose number a restore has lost

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class Member:
    person: Person
    palms: int
    samples: int
    modalities: list[str]


class People:
    def __init__(self, database: Database, cipher: Cipher) -> None:
        self._database = database
        self._cipher = cipher

    def count(self) -> int:
        """From a tally that triggers keep, since counting would read every record."""
        return int(self._database.value("SELECT value FROM meta WHERE key = 'people'"))

    def get(self, person: str) -> Person | None:
        record = self._database.value("SELECT record FROM people WHERE id = ?", person)
        return None if record is None else self._read(person, record)

    def put(self, person: Person) -> None:
        """Add the person or change their record. Their palms stay, and so does an expiry unless it is put off."""
        record = self._cipher.seal(msgspec.msgpack.encode(person), ("person", person.id))
        with self._database.transaction():
            self._database.run(
                """INSERT INTO people (id, record, valid_until, card) VALUES (?1, ?2, ?3, ?4) ON CONFLICT (id) DO UPDATE
                   SET record = ?2, valid_until = ?3, card = ?4, expired = expired AND ifnull(?3 <= valid_until, 0)""",
                person.id,
                record,
                person.rules.valid_until and person.rules.valid_until.isoformat(),
                self.card_digest(person.card),
            )
            self._database.run("DELETE FROM memberships WHERE person = ?", person.id)
            for group in person.groups:
                self._database.run("INSERT OR IGNORE INTO memberships VALUES (?, ?)", group, person.id)

    def card_digest(self, card: str | None) -> bytes | None:
        """A panel sees only the number, so leading zeros do not make another card."""
        return self._cipher.digest(("card", str(int(card)))) if card else None

    def holders(self, card: str) -> list[str]:
        return [
            person for (person,) in self._database.run("SELECT id FROM people WHERE card = ?", self.card_digest(card))
        ]

    def taken_cards(self, person: str) -> set[bytes]:
        """The digest of each card that has ever been taken from them."""
        return {card for (card,) in self._database.run("SELECT card FROM taken_cards WHERE person = ?", person)}

    def note_taken_card(self, person: str, digest: bytes) -> None:
        """`put` does so by itself."""
        self._database.run("INSERT OR IGNORE INTO taken_cards VALUES (?, ?)", person, digest)

    def revision(self) -> int:
        """On a hub, a number that grows with every change to a record."""
        return self._database.value("SELECT max(revision) FROM people_changes") or 0

    def changed_since(self, revision: int) -> set[str] | None:
        """None if the hub's feed of changes no longer reaches back so far."""
        changes = self._database.run("SELECT * FROM people_changes WHERE revision > ? ORDER BY revision", revision)
        return {person for _, person in changes} if changes and changes[0][0] == revision + 1 else None

    def ids(self) -> list[str]:
        return [person for (person,) in self._database.run("SELECT id FROM people")]

    def is_suspended_by_table(self, person: str) -> bool:
        return bool(self._database.run("SELECT 1 FROM table_suspensions WHERE person = ?", person))

    def set_suspended_by_table(self, person: str, is_so: bool) -> None:
        insert, delete = (
            "INSERT OR IGNORE INTO table_suspensions VALUES (?)",
            "DELETE FROM table_suspensions WHERE person = ?",
        )
        self._database.run(insert if is_so else delete, person)

    def owner(self, palm: int) -> str | None:
        person: str | None = self._database.value("SELECT person FROM palms WHERE id = ?", palm)
        return person

    def expire(self, today: date) -> None:
        """Mark everyone whose last day was before `today`."""
        due = "WHERE valid_until < ? AND NOT expired"
        if self._database.run(f"SELECT 1 FROM people {due} LIMIT 1", today.isoformat()):
            with self._database.taking_access():
                self._database.run(f"UPDATE people SET expired = 1 {due}", today.isoformat())

    def ending_with_palms(self, last_day: date) -> list[str]:
        """Those who still have a palm, and whose last day is not after that one."""
        select = (
            "SELECT id FROM people WHERE valid_until <= ? AND EXISTS (SELECT 1 FROM palms WHERE person = people.id)"
        )
        return [person for (person,) in self._database.run(select, last_day.isoformat())]

    def has_expired(self, person: str) -> bool:
        return bool(self._database.value("SELECT expired FROM people WHERE id = ?", person))

    def remove(self, person: str) -> bool:
        """Erase the person and their palms. False if there is no such person."""
        return self._database.erase("DELETE FROM people WHERE id = ? RETURNING id", person) > 0

    def members(self) -> Iterator[Member]:
        """Everyone, in order of id. A damaged record is reported and listed as suspended, without its name."""
        after = ""
        while members := self._members("> ?", after):
            yield from members
            after = members[-1].person.id

    def members_among(self, people: Iterable[str]) -> Iterator[Member]:
        """Those of these who are here, as `members` lists them."""
        ids = sorted(set(people))
        for start in range(0, len(ids), PAGE_ROWS):
            page = msgspec.json.encode(ids[start : start + PAGE_ROWS]).decode()
            yield from self._members("IN (SELECT value FROM json_each(?))", page)

    def member(self, person: str) -> Member | None:
        """One person, as `members` lists them."""
        return next(iter(self._members("= ?", person)), None)

    def _members(self, comparison: str, value: str) -> list[Member]:
        rows = self._database.run(
            f"""SELECT people.id, record, count(palms.id), total(sample_count), group_concat(DISTINCT modality)
                FROM people LEFT JOIN palms ON palms.person = people.id
                WHERE people.id {comparison} GROUP BY people.id ORDER BY people.id LIMIT ?""",
            value,
            PAGE_ROWS,
        )
        return [
            Member(self._listed(each, record), palms, int(samples), sorted(kinds.split(",")) if kinds else [])
            for each, record, palms, samples, kinds in rows
        ]

    def _listed(self, person: str, record: bytes) -> Person:
        try:
            return self._read(person, record)
        except StoreFault as fault:
            log.warning("%s; remove this person and enrol them again", fault)
            return Person(person, rules=Rules(suspended=True))

    def _read(self, person: str, record: bytes) -> Person:
        return msgspec.msgpack.decode(self._cipher.unseal(record, ("person", person)), type=Person)
