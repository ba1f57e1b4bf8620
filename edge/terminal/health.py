"""The terminal's faults and alarms, and the `health` message that reports them."""

import shutil
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from edge.core.config import HandCheck
from edge.core.errors import StoreFault
from edge.core.event import EventType
from edge.core.reasons import Alarm, Fault, Reason
from edge.door.door import DoorState
from edge.link.messages import CameraState, Health
from edge.store.store import Store
from edge.sync.client import SyncClient
from edge.system.version import own_version
from edge.terminal.recorder import EventRecorder

THERMOMETER = Path("/sys/class/thermal/thermal_zone0/temp")  # thousandths of a degree Celsius


class HealthMonitor:
    """Only the decision loop changes it, through these methods. The link's thread reads it."""

    def __init__(self, recorder: EventRecorder, hand_check: HandCheck) -> None:
        self.hand_check = hand_check
        self.on_change: Callable[[], None] = lambda: None
        self.conditions: frozenset[Reason] = frozenset()  # the faults and alarms that `set_condition` has raised
        self._recorder = recorder
        self._has_seen_frames = False
        self._door: DoorState | None = None
        self._decision_ms: float | None = None
        recorder.on_store_fault_change = lambda: self.on_change()

    def set_condition(self, reason: Reason, holds: bool) -> None:
        """Raise or clear a fault or an alarm. A change is logged and published."""
        if holds == (reason in self.conditions):
            return
        self.conditions ^= {reason}
        if isinstance(reason, Alarm):
            self._recorder.record(EventType.ALARM if holds else EventType.ALARM_CLEARED, reason)
        else:
            self._recorder.record(EventType.FAULT if holds else EventType.FAULT_CLEARED, reason)
        self.on_change()

    def note_camera(self, *, is_working: bool) -> None:
        self._has_seen_frames |= is_working
        self.set_condition(Fault.NO_CAMERA, not is_working)
        self.on_change()

    def note_door(self, state: DoorState | None) -> None:
        """None while the door controller is not working."""
        self._door = state
        self.set_condition(Fault.NO_GPIO, state is None)
        self.on_change()

    def note_decision(self, seconds: float) -> None:
        """From the capture of the frame last matched to its verdict."""
        self._decision_ms = round(1000 * seconds, 1)

    @property
    def camera(self) -> CameraState:
        return "fault" if Fault.NO_CAMERA in self.conditions else "ok" if self._has_seen_frames else "starting"

    def faults(self) -> set[Reason]:
        return {each for each in (*self.conditions, self._recorder.store_fault) if each and not isinstance(each, Alarm)}

    def report(self, store: Store, sync: SyncClient | None = None) -> Health:
        """`store` is the calling thread's own."""
        faults, door = sync.faults() if sync else self.faults(), self._door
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
        stamp = self._recorder.clock.stamp()
        return Health(
            time=stamp.time,
            clock_trusted=stamp.clock_trusted,
            terminal=stamp.terminal,
            camera=self.camera,
            faults=sorted(faults),
            people=people,
            revision=revision,
            backlog=backlog,
            decision_ms=self._decision_ms,
            temperature_c=temperature,
            disk_free_bytes=disk_free,
            alarms=sorted(each for each in self.conditions if isinstance(each, Alarm)),
            door_open=door.is_open if door else None,
            unlocked=door.is_released if door else None,
            lockdown=lockdown,
            hand_check=self.hand_check,
            version=own_version(),
            backup_age_seconds=None if last_backup is None else max(0, round(stamp.time.timestamp() - last_backup)),
        )
