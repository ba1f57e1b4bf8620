"""What `health` reports."""

import shutil
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from edge.core.errors import StoreFault
from edge.core.event import Event, EventType
from edge.core.reasons import Fault, Reason
from edge.door.door import DoorState
from edge.link.messages import CameraState, Health
from edge.store.store import Store
from edge.system.clock import Clock

THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")  # thousandths of a degree Celsius


@dataclass(slots=True)
class Vitals:
    """The decision loop writes these, and the link's thread reads them."""

    camera: CameraState = "starting"
    store_fault: Reason | None = None  # until the store is next written
    damaged_palms: bool = False
    fixed_pattern: bool = False  # from a denial that it caused until the next accept
    sync_stale: bool = False  # the link's thread writes this one
    door: DoorState | None = None  # None without a working controller
    alarms: frozenset[Reason] = frozenset()
    hardware_faults: frozenset[Reason] = frozenset()
    decision_ms: float | None = None  # from the capture of the frame last matched to its verdict

    def note_sync(self, event: Event) -> None:
        if event.reason is Fault.SYNC_STALE:
            self.sync_stale = event.event_type is EventType.FAULT

    def faults(self) -> set[Reason]:
        holds = {
            Fault.STORE_DAMAGED: self.damaged_palms,
            self.store_fault: True,
            Fault.NO_CAMERA: self.camera == "fault",
            Fault.FIXED_PATTERN: self.fixed_pattern,
            Fault.SYNC_STALE: self.sync_stale,
        }
        return {fault for fault, is_held in holds.items() if fault and is_held} | self.hardware_faults

    def health(self, store: Store, clock: Clock) -> Health:
        faults, door = self.faults(), self.door
        people = revision = backlog = temperature = disk_free = lockdown = last_backup = None
        try:
            people, revision, backlog = store.people.count(), store.palms.revision(), store.events.backlog()
            lockdown, last_backup = store.is_locked_down(), store.meta.get("last_backup")
        except StoreFault as fault:
            faults.add(fault.reason)
        with suppress(OSError, ValueError):
            temperature = int(THERMOMETER.read_text()) / 1000
        with suppress(OSError):
            disk_free = shutil.disk_usage(store.database.path.parent).free
        stamp = clock.stamp()
        return Health(
            time=stamp.time,
            clock_trusted=stamp.clock_trusted,
            terminal=stamp.terminal,
            camera=self.camera,
            faults=sorted(faults),
            people=people,
            revision=revision,
            backlog=backlog,
            decision_ms=self.decision_ms,
            temperature_c=temperature,
            disk_free_bytes=disk_free,
            alarms=sorted(self.alarms),
            door_open=door.is_open if door else None,
            unlocked=door.is_released if door else None,
            lockdown=lockdown,
            backup_age_seconds=None if last_backup is None else max(0, round(stamp.time.timestamp() - last_backup)),
        )
