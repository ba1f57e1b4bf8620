"""The terminals that a hub has paired, and what each last signed for. A door is a terminal's name."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from edge.core import limits
from edge.core.commands import Check
from edge.core.errors import PalmgateError
from edge.core.terminal_status import Cursor, Status
from edge.store.database import Database
from edge.store.event_log import microseconds
from edge.store.hub.commands import SEND_SECONDS
from edge.store.hub.revisions import MUST_WAIT

SILENCE_SECONDS = 2.5 * limits.HEARTBEAT_SECONDS  # after which a door counts as offline

_COLUMNS = "name, issued, keys, lockdown, seen, online, hub_key, epoch, urgent, narrowings, records, status, selftest"
_ORIGIN = datetime.fromtimestamp(0, UTC)


class SelfTestResult(msgspec.Struct, frozen=True):
    time: datetime
    checks: tuple[Check, ...]


class PairedTerminal(msgspec.Struct, frozen=True):
    name: str
    issued: datetime
    keys: bytes  # its public keys, as JSON
    lockdown: str | None  # who ordered one, until it is released
    seen: datetime | None
    online: bool
    hub_key: bytes | None  # the id of the hub key that it last used
    cursor: Cursor
    status: Status
    selftest: SelfTestResult | None


class Terminals:
    def __init__(self, database: Database) -> None:
        self._database = database

    def all(self) -> list[PairedTerminal]:
        rows = self._database.run(f"SELECT {_COLUMNS} FROM terminals WHERE keys IS NOT NULL ORDER BY name")
        return [_terminal(row) for row in rows]

    def find(self, name: str) -> PairedTerminal | None:
        rows = self._database.run(f"SELECT {_COLUMNS} FROM terminals WHERE name = ? AND keys IS NOT NULL", name)
        return _terminal(rows[0]) if rows else None

    def get(self, name: str) -> PairedTerminal:
        door = self.find(name)
        if door is None:
            raise PalmgateError(f"no terminal is named {name}; `palmgate hub terminals` lists them")
        return door

    def next_issue(self, name: str) -> datetime:
        """Later than any voucher of that name, whatever the clock has done."""
        last = self._database.value("SELECT issued FROM terminals WHERE name = ?", name) or 0
        return max(datetime.now(UTC), _ORIGIN + timedelta(microseconds=last + 1))

    def admit(self, name: str, issued: datetime, keys: bytes) -> bool:
        """False unless it is the newest voucher of its name. A lockdown ordered for the door stays."""
        return self._supersede(name, issued, keys, "<")

    def retire(self, name: str, issued: datetime) -> bool:
        """Its keys are kept apart, so that it can be told."""
        with self._database.taking_access():
            self._database.run(
                """INSERT OR REPLACE INTO retired (name, keys, hub_key, seen)
                   SELECT name, keys, hub_key, seen FROM terminals
                   WHERE name = ? AND issued <= ? AND keys IS NOT NULL""",
                *(name, microseconds(issued)),
            )
            return self._supersede(name, issued, None, "<=")

    def is_superseded(self, name: str, issued: datetime) -> bool:
        """Whether the voucher of that time has been retired, or replaced by a later one."""
        later = "SELECT 1 FROM terminals WHERE name = ?1 AND (issued > ?2 OR (issued = ?2 AND keys IS NULL))"
        return bool(self._database.run(later, name, microseconds(issued)))

    def to_tell_of_retirement(self) -> list[tuple[str, bytes, bytes | None]]:
        """The name, keys and last hub key of those that have yet to erase their people, and may be listening."""
        select = "SELECT name, keys, hub_key FROM retired WHERE NOT has_erased AND seen > ?"
        return list(self._database.run(select, time.time() - SILENCE_SECONDS))

    def has_erased(self, name: str) -> bool:
        return bool(self._database.value("SELECT has_erased FROM retired WHERE name = ?", name))

    def note_erased(self, name: str, keys: bytes) -> bool:
        """False if that was known."""
        update = "UPDATE retired SET has_erased = 1 WHERE name = ? AND keys = ? AND NOT has_erased RETURNING 1"
        return bool(self._database.run(update, name, keys))

    def order_lockdown(self, name: str, by: str | None) -> None:
        with self._database.taking_access():
            self._database.run("UPDATE terminals SET lockdown = ? WHERE name = ?", by, name)

    def heard(self, name: str, cursor: Cursor, status: Status, hub_key: bytes) -> None:
        self._database.run(
            """UPDATE terminals SET seen = ?, online = 1, hub_key = ?, epoch = ?, urgent = ?, narrowings = ?,
               records = ?, locked = ?, status = ? WHERE name = ?""",
            *(time.time(), hub_key, cursor.epoch, cursor.urgent, cursor.narrowings, cursor.records - bool(cursor.part)),
            *(status.lockdown, msgspec.json.encode(status), name),
        )

    def went_offline(self, name: str) -> None:
        self._database.run("UPDATE terminals SET online = 0 WHERE name = ?", name)

    def tested(self, name: str, checks: tuple[Check, ...]) -> None:
        result = msgspec.json.encode(SelfTestResult(datetime.now(UTC), checks))
        self._database.run("UPDATE terminals SET selftest = ? WHERE name = ?", result, name)

    def wanted(self, epoch: str, revision: int, key: bytes) -> list[str]:
        """Those that have something to pull, and are likely to be listening."""
        rows = self._database.run(
            f"""SELECT name FROM terminals WHERE keys IS NOT NULL AND seen > ? AND (
                   epoch != ? OR iif({MUST_WAIT}, narrowings, records) < ?
                   OR hub_key != ? OR (lockdown IS NOT NULL AND NOT locked)
                   OR name IN (SELECT terminal FROM commands WHERE NOT sent AND queued > ?))""",
            *(time.time() - SILENCE_SECONDS, epoch, revision, key, time.monotonic() - SEND_SECONDS),
        )
        return [name for (name,) in rows]

    def _supersede(self, name: str, issued: datetime, keys: bytes | None, older: str) -> bool:
        return bool(
            self._database.run(
                f"""INSERT OR REPLACE INTO terminals (name, issued, keys, lockdown)
                    SELECT ?1, ?2, ?3, (SELECT lockdown FROM terminals WHERE name = ?1)
                    WHERE ifnull((SELECT issued FROM terminals WHERE name = ?1), -1) {older} ?2 RETURNING 1""",
                *(name, microseconds(issued), keys),
            )
        )


def _terminal(row: Sequence[Any]) -> PairedTerminal:
    name, issued, keys, lockdown, seen, online, hub_key, *cursor, status, selftest = row
    return PairedTerminal(
        name,
        _ORIGIN + timedelta(microseconds=issued),
        keys,
        lockdown,
        None if seen is None else datetime.fromtimestamp(seen, UTC),
        bool(online and time.time() - seen < SILENCE_SECONDS),
        hub_key,
        Cursor(*cursor),
        Status() if status is None else msgspec.json.decode(status, type=Status),
        None if selftest is None else msgspec.json.decode(selftest, type=SelfTestResult),
    )
