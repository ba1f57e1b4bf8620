"""All that can open the door. A replay and the demo have none of it."""

from dataclasses import dataclass

from edge.terminal.panel import Panel
from edge.terminal.wired_door import WiredDoor


@dataclass(frozen=True, slots=True)
class Hardware:
    door: WiredDoor | None = None
    panel: Panel | None = None
