"""The JSON payload of `health`. That of `event` and `log` is `edge.core.event.Event`.

`python -m edge.link.messages docs/schemas` writes the schemas of every payload.
"""

import sys
from datetime import datetime
from pathlib import Path
from typing import Literal

import msgspec

from edge.core.config import HandCheck
from edge.core.event import AnyReason

CameraState = Literal["starting", "ok", "fault"]


class Health(msgspec.Struct, frozen=True):
    """How a terminal is doing. A figure that cannot be read is null."""

    time: datetime
    clock_trusted: bool
    terminal: str
    camera: CameraState
    faults: list[AnyReason]
    people: int | None
    revision: int | None
    backlog: int | None
    decision_ms: float | None
    temperature_c: float | None
    disk_free_bytes: int | None
    alarms: list[AnyReason] = []
    door_open: bool | None = None  # null without a door contact
    unlocked: bool | None = None  # null without GPIO
    lockdown: bool | None = None
    backup_age_seconds: int | None = None  # null if there has been none
    hand_check: HandCheck = "none"  # with "none", a photograph opens the door
    version: str = ""  # of palmgate


if __name__ == "__main__":
    from edge.sync.schemas import write_schemas

    write_schemas(Path(sys.argv[1]))
