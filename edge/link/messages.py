"""The JSON payloads. Their published schemas are generated from these types."""

from datetime import datetime
from typing import Any, Literal

import msgspec

from edge.core.event import Event
from edge.core.reasons import Reason

Status = Literal["online", "offline"]
CameraState = Literal["starting", "ok", "fault"]


class Health(msgspec.Struct, frozen=True):
    """How a terminal is doing. A figure that cannot be read is null."""

    time: datetime
    clock_trusted: bool
    terminal: str
    camera: CameraState
    faults: list[Reason]
    people: int | None
    revision: int | None
    backlog: int | None
    decision_ms: float | None
    temperature_c: float | None
    disk_free_bytes: int | None


def schemas() -> dict[str, dict[str, Any]]:
    """The JSON Schema of each payload, by the name of its file. `log` carries events too."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    payloads = {"event": Event, "health": Health, "status": Status}
    return {name: dialect | msgspec.json.schema(payload) for name, payload in payloads.items()}
