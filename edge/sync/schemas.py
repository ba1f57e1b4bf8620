"""The published JSON Schemas of every payload. `python -m edge.link.messages docs/schemas` writes them."""

import json
from pathlib import Path
from typing import Any

import msgspec

from edge.core.event import Event
from edge.link.messages import Health
from edge.sync import protocol
from edge.sync.pairing import Pairing


def schemas() -> dict[str, dict[str, Any]]:
    """The JSON Schema of each payload, by the name of its file. `log` carries events too."""
    dialect = {"$schema": "https://json-schema.org/draft/2020-12/schema"}
    payloads: dict[str, Any] = {"event": Event, "health": Health}
    payloads |= {"pull": protocol.Pull, "answer": protocol.Answer, "announce": protocol.Announce}
    payloads |= {"statement": protocol.AnyNarrowing | protocol.Voucher, "pairing": Pairing}
    status = {"description": "Sent as bare text, without quotes.", "enum": ["online", "offline"]}
    bodies = {name: msgspec.json.schema(payload) for name, payload in payloads.items()} | {"status": status}
    return {name: json.loads(json.dumps(dialect | body)) for name, body in bodies.items()}


def write_schemas(folder: Path) -> None:
    for name, schema in schemas().items():
        (folder / f"{name}.json").write_text(json.dumps(schema, indent=2) + "\n")
