"""The hub's revisions. Triggers note who has changed, and the ledger numbers each change and signs each loss of access.

Invariants:
- One counter numbers everything, and a person's record always has a number at or after their last narrowing.
- Removals are numbered first, so none waits for an import.
- Whether a narrowing has been applied here is whether its (epoch, number) is in `narrowings`. A restore forgets both.
"""

import logging
import secrets
from datetime import UTC, datetime
from typing import Any

import msgspec

from edge.core.errors import StoreFault
from edge.core.rules import Rules
from edge.gallery.store import Store
from edge.gallery.sync_schema import REMOVED
from edge.hub.identity import Identity
from edge.link.envelope import Statement
from edge.link.narrowing import narrowed
from edge.link.protocol import NARROWING, AnyNarrowing, Removal, Restriction, Retirement, site_digest

URGENT, NARROWINGS = "urgent", "narrowings"  # the feeds, named as in a cursor
BATCH_PEOPLE = 200

log = logging.getLogger(__name__)


class Ledger:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._database = store.database

    def epoch(self) -> str:
        return str(self._store.meta.get("sync_epoch"))

    def revision(self) -> int:
        return int(self._store.meta.get("hub_revision"))

    def last(self, feed: str) -> int:
        return self._database.value("SELECT max(number) FROM narrowings WHERE feed = ?", feed) or 0

    def losses(self) -> list[AnyNarrowing]:
        """Every removal, suspension and retirement that this hub knows of, and all that was handed back."""
        rows = self._database.run("SELECT body FROM narrowings WHERE feed = ? OR feed IS NULL", URGENT)
        return [NARROWING.decode(body) for (body,) in rows]

    def begin_epoch(self) -> None:
        self._store.meta.put("sync_epoch", secrets.token_hex(8))

    def is_behind(self) -> bool:
        return bool(self._database.run("SELECT 1 FROM unshared LIMIT 1"))

    def rests_at(self, revision: int) -> bool:
        """Whether that is the last, with no change waiting for a number."""
        resting = "SELECT value FROM meta WHERE key = 'hub_revision' AND NOT EXISTS (SELECT 1 FROM unshared)"
        return bool(self._database.value(resting) == revision)

    def catch_up(self, person: str | None = None) -> None:
        """Number one person's change, or else the most urgent batch, and any change to the site's settings."""
        site = site_digest(self._store.site.get().named())
        if site == self._store.meta.get("hub_site") and not self.is_behind():
            return
        with self._database.transaction():
            if site != self._store.meta.get("hub_site"):
                self._store.meta.put("hub_site", site)
                self._next_number()
            which, value = (
                ("ORDER BY urgency DESC LIMIT ?", BATCH_PEOPLE) if person is None else ("WHERE person = ?", person)
            )
            for changed, urgency in self._database.run(f"SELECT person, urgency FROM unshared {which}", value):
                self._share(changed, was_removed=urgency == REMOVED)
                self._database.run("DELETE FROM unshared WHERE person = ?", changed)

    def retire(self, terminal: str, issued: datetime) -> None:
        self._issue(URGENT, Retirement, terminal, issued)

    def note(self, narrowing: AnyNarrowing, statement: Statement, feed: str | None = None) -> bool:
        """False if it was known."""
        values = (narrowing.epoch, narrowing.number, feed, statement.body, statement.signature)
        return bool(self._database.run("INSERT OR IGNORE INTO narrowings VALUES (?, ?, ?, ?, ?) RETURNING 1", *values))

    def _share(self, person_id: str, *, was_removed: bool) -> None:
        before = self._database.run("DELETE FROM shared WHERE person = ? RETURNING rules, digests", person_id)
        if was_removed:
            self._issue(URGENT, Removal, person_id)
            before = []
        try:
            person = self._store.people.get(person_id)
        except StoreFault as fault:
            log.warning("%s; the doors are told to keep this person out", fault)
            self._issue(URGENT, Restriction, person_id, Rules(suspended=True), ())
            return
        if person is None:
            return
        rules, digests = person.rules, [palm.digest for palm in self._store.palms.of(person_id)]
        old_rules = (
            msgspec.json.decode(before[0][0], type=Rules) if before else msgspec.structs.replace(rules, suspended=False)
        )
        erased = tuple(
            digest for digest in (msgspec.msgpack.decode(before[0][1]) if before else ()) if digest not in digests
        )
        if erased or old_rules not in (rules, narrowed(old_rules, rules)):
            feed = URGENT if rules.suspended and not old_rules.suspended else NARROWINGS
            self._issue(feed, Restriction, person_id, rules, erased)
        shared = (self._next_number(), person_id, msgspec.json.encode(rules), msgspec.msgpack.encode(digests))
        self._database.run("INSERT INTO shared VALUES (?, ?, ?, ?)", *shared)

    def _issue(self, feed: str, kind: type[AnyNarrowing], *fields: Any) -> None:
        narrowing = kind(self.epoch(), self._next_number(), datetime.now(UTC), *fields)
        self.note(narrowing, Identity.of(self._store).keys[0].state(narrowing), feed)

    def _next_number(self) -> int:
        return int(self._database.value("UPDATE meta SET value = value + 1 WHERE key = 'hub_revision' RETURNING value"))
