"""Raising and clearing alerts, from the log and from the state of the doors and the backups.

Invariant: an alert, its notices and the place reached in the log are one commit, so a restart repeats and loses none.
"""

import time
from collections.abc import Sequence
from datetime import UTC, datetime

from edge.core import limits
from edge.core.config import Config
from edge.core.event import Event, EventType
from edge.core.reasons import REASONS, Alarm, Fault, Matching, Reason
from edge.store.alerts import Notice
from edge.store.hub.audit_log import HUB_NAME
from edge.store.store import Store

_FROM_DOORS = (Alarm.FORCED_OPEN, Alarm.HELD_OPEN, Alarm.TAMPER, Fault.NO_CAMERA, Matching.NOT_A_HAND)
_CLEARINGS = (EventType.ALARM_CLEARED, EventType.FAULT_CLEARED)


class Watcher:
    """`places` are where its notices go."""

    def __init__(self, store: Store, config: Config, places: Sequence[str]) -> None:
        self._store, self._settings, self._places = store, config.alerts, places
        self._own_name = HUB_NAME if store.is_hub() else config.terminal
        self._seen = 0  # past the stored place, where there was nothing to commit
        self._silent_since: dict[str, float] = {}

    def look(self, now: float) -> None:
        """`now` is monotonic."""
        store = self._store
        if store.meta.get("alerts_seen") is None:
            with store.database.transaction():
                store.meta.put("alerts_seen", store.events.last_seq())
                store.meta.put("alerts_began", time.time())
        last = store.events.last_seq()
        while found := store.alerts.events_for(_FROM_DOORS, max(self._seen, store.meta.get("alerts_seen")), last):
            with store.database.transaction():
                for _, event in sorted(store.events.at(found).items()):
                    self._hear(event)
                store.meta.put("alerts_seen", found[-1])
        self._seen = last
        active = store.alerts.active()
        for (terminal, reason), holds in self._conditions(now).items():
            if holds != ((terminal, reason) in active):
                with store.database.transaction():
                    self._set(terminal, reason, holds, datetime.now(UTC))
                    if store.is_hub() and isinstance(reason, Alarm) and reason not in _FROM_DOORS:
                        kind = EventType.ALARM if holds else EventType.ALARM_CLEARED
                        store.audit_log.append(kind, reason, detail=terminal)

    def _hear(self, event: Event) -> None:
        """One that is raised again long after counts anew, since a terminal that restarts sends no all-clear."""
        raised, holds = (
            self._store.alerts.active().get((event.terminal, event.reason)),
            event.event_type not in _CLEARINGS,
        )
        is_recent = raised is not None and abs(time.time() - raised) < limits.ALERT_REPEAT_SECONDS
        if event.event_type is EventType.DENY and event.reason is not Matching.NOT_A_HAND:
            return
        if (holds and not is_recent) or (not holds and raised is not None):
            self._set(event.terminal, event.reason, holds, event.time if event.clock_trusted else datetime.now(UTC))

    def _conditions(self, now: float) -> dict[tuple[str, Reason], bool]:
        """Those that no event tells of. One that is left out stays as it is."""
        store, doors = self._store, {door.name: door for door in self._store.terminals.all()}
        silent = [name for name, door in doors.items() if door.seen and not door.online]
        self._silent_since = {name: self._silent_since.get(name, now) for name in silent}
        conditions: dict[tuple[str, Reason], bool] = {
            (name, Alarm.OFFLINE): True
            for name, since in self._silent_since.items()
            if now - since >= self._settings.offline_seconds
        }
        for (terminal, reason), raised in store.alerts.active().items():
            door = doors.get(terminal)
            has_ended = {
                Alarm.OFFLINE: door and door.online,
                Fault.NO_CAMERA: door and door.online and door.status.camera == "ok",
                Matching.NOT_A_HAND: abs(time.time() - raised) >= limits.ALERT_REPEAT_SECONDS,
            }
            if has_ended.get(REASONS[reason]) or not (door or terminal == self._own_name):
                conditions[terminal, REASONS[reason]] = False
        age = time.time() - (store.meta.get("last_backup") or store.meta.get("alerts_began"))
        return conditions | {(self._own_name, Alarm.BACKUP_OVERDUE): age > 3600 * self._settings.backup_hours}

    def _set(self, terminal: str, reason: Reason, holds: bool, when: datetime) -> None:
        self._store.alerts.set_raised(terminal, reason, time.time() if holds else None)
        title = f"{terminal}: {reason.replace('_', ' ')}" + ("" if holds else ", all clear")
        body = f"{terminal}, at {self._store.site.get().local(when):%Y-%m-%d %H:%M:%S %Z}. "
        body += f"{'Alert' if holds else 'No longer so'}: {reason.explanation}."
        for place in self._places:
            self._store.alerts.queue(place, Notice(title, body, not holds))
