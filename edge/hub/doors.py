"""The terminals that a hub has paired, and what each last signed for. A door is a terminal's name."""

import time
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta
from typing import Any

import msgspec

from edge.core.errors import PalmgateError
from edge.gallery.event_log import microseconds
from edge.gallery.store import Store
from edge.hub import orders
from edge.link.conversation import HEARTBEAT_SECONDS
from edge.link.envelope import PublicKeys
from edge.link.protocol import Check, Cursor, Pull, Status, Voucher

SILENCE_SECONDS = 2.5 * HEARTBEAT_SECONDS  # after which a door counts as offline

_COLUMNS = "name, issued, keys, lockdown, seen, online, hub_key, epoch, urgent, narrowings, records, status, selftest"
_ORIGIN = datetime.fromtimestamp(0, UTC)


class SelfTestResult(msgspec.Struct, frozen=True):
    time: datetime
    checks: tuple[Check, ...]


class Door(msgspec.Struct, frozen=True):
    name: str
    issued: datetime
    keys: PublicKeys
    lockdown: str | None  # who ordered one, until it is released
    seen: datetime | None
    online: bool
    hub_key: bytes | None  # the id of the hub key that it last used
    cursor: Cursor
    status: Status
    selftest: SelfTestResult | None


class Doors:
    def __init__(self, store: Store) -> None:
        self._database = store.database

    def all(self) -> list[Door]:
        rows = self._database.run(f"SELECT {_COLUMNS} FROM terminals WHERE keys IS NOT NULL ORDER BY name")
        return [_door(row) for row in rows]

    def find(self, name: str) -> Door | None:
        rows = self._database.run(f"SELECT {_COLUMNS} FROM terminals WHERE name = ? AND keys IS NOT NULL", name)
        return _door(rows[0]) if rows else None

    def get(self, name: str) -> Door:
        door = self.find(name)
        if door is None:
            raise PalmgateError(f"no terminal is named {name}; `palmgate hub terminals` lists them")
        return door

    def next_issue(self, name: str) -> datetime:
        """Later than any voucher of that name, whatever the clock has done."""
        last = self._database.value("SELECT issued FROM terminals WHERE name = ?", name) or 0
        return max(datetime.now(UTC), _ORIGIN + timedelta(microseconds=last + 1))

    def admit(self, voucher: Voucher) -> bool:
        """False unless it is the newest voucher of its name. A lockdown ordered for the door stays."""
        return self._supersede(voucher.terminal, voucher.issued, msgspec.json.encode(voucher.keys), "<")

    def retire(self, name: str, issued: datetime) -> bool:
        return self._supersede(name, issued, None, "<=")

    def order_lockdown(self, name: str, by: str | None) -> None:
        self._database.run("UPDATE terminals SET lockdown = ? WHERE name = ?", by, name)

    def heard(self, name: str, pull: Pull, hub_key: bytes) -> None:
        cursor = pull.cursor
        self._database.run(
            """UPDATE terminals SET seen = ?, online = 1, hub_key = ?, epoch = ?, urgent = ?, narrowings = ?,
               records = ?, locked = ?, status = ? WHERE name = ?""",
            *(time.time(), hub_key, cursor.epoch, cursor.urgent, cursor.narrowings, cursor.records - bool(cursor.part)),
            *(pull.status.lockdown, msgspec.json.encode(pull.status), name),
        )

    def went_offline(self, name: str) -> None:
        self._database.run("UPDATE terminals SET online = 0 WHERE name = ?", name)

    def tested(self, name: str, checks: tuple[Check, ...]) -> None:
        result = msgspec.json.encode(SelfTestResult(datetime.now(UTC), checks))
        self._database.run("UPDATE terminals SET selftest = ? WHERE name = ?", result, name)

    def wanted(self, epoch: str, revision: int, key: bytes) -> list[str]:
        """Those that have something to pull, and are likely to be listening."""
        rows = self._database.run(
            """SELECT name FROM terminals WHERE keys IS NOT NULL AND seen > ? AND (
                   epoch != ? OR records < ? OR hub_key != ? OR (lockdown IS NOT NULL AND NOT locked)
                   OR name IN (SELECT terminal FROM commands WHERE NOT sent AND queued > ?))""",
            *(time.time() - SILENCE_SECONDS, epoch, revision, key, time.monotonic() - orders.SEND_SECONDS),
        )
        return [name for (name,) in rows]

    def gaps(self, name: str) -> int:
        return int(self._database.value("SELECT count(*) FROM events WHERE event_type = 'gap' AND terminal = ?", name))

    def _supersede(self, name: str, issued: datetime, keys: bytes | None, older: str) -> bool:
        return bool(
            self._database.run(
                f"""INSERT OR REPLACE INTO terminals (name, issued, keys, lockdown)
                    SELECT ?1, ?2, ?3, (SELECT lockdown FROM terminals WHERE name = ?1)
                    WHERE ifnull((SELECT issued FROM terminals WHERE name = ?1), -1) {older} ?2 RETURNING 1""",
                *(name, microseconds(issued), keys),
            )
        )


def _door(row: Sequence[Any]) -> Door:
    name, issued, keys, lockdown, seen, online, hub_key, *cursor, status, selftest = row
    return Door(
        name,
        _ORIGIN + timedelta(microseconds=issued),
        msgspec.json.decode(keys, type=PublicKeys),
        lockdown,
        None if seen is None else datetime.fromtimestamp(seen, UTC),
        bool(online and time.time() - seen < SILENCE_SECONDS),
        hub_key,
        Cursor(*cursor),
        Status() if status is None else msgspec.json.decode(status, type=Status),
        None if selftest is None else msgspec.json.decode(selftest, type=SelfTestResult),
    )
