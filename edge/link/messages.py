"""The JSON payloads. Their published schemas are generated from these types.

`python -m edge.link.messages docs/schemas` writes them.
"""

import json
import sys
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import msgspec

from edge.core.event import Event
from edge.core.reasons import Reason
from edge.link import protocol
from edge.link.pairing import Pairing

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
    alarms: list[Reason] = []
    door_open: bool | None = None  # null without a door contact
    unlocked: bool | None = None  # null without GPIO
    lockdown: bool | None = None
    backup_age_seconds: int | None = None  # null if there has been none


def schemas() -> dict[str, dict[str, Any]]:
    """The JSON Schema of each payload, by the name of its file. `log` carries events too."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    payloads: dict[str, Any] = {"event": Event, "health": Health}
    payloads |= {"pull": protocol.Pull, "answer": protocol.Answer, "announce": protocol.Announce}
    payloads |= {"statement": protocol.AnyNarrowing | protocol.Voucher, "pairing": Pairing}
    status = {"description": "Sent as bare text, without quotes.", "enum": ["online", "offline"]}
    bodies = {name: msgspec.json.schema(payload) for name, payload in payloads.items()} | {"status": status}
    return {name: json.loads(json.dumps(dialect | body)) for name, body in bodies.items()}


if __name__ == "__main__":
    for name, schema in schemas().items():
        Path(sys.argv[1], f"{name}.json").write_text(json.dumps(schema, indent=2) + "\n")
