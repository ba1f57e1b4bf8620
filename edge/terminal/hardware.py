"""All that can open the door. It is held from before the store is opened, so the exit button never depends on that."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass

from edge.core.config import Config
from edge.terminal.panel import Panel, open_panel
from edge.terminal.wired_door import WiredDoor


@dataclass(frozen=True, slots=True)
class Hardware:
    door: WiredDoor | None = None
    panel: Panel | None = None


@contextmanager
def open_hardware(config: Config) -> Iterator[Hardware]:
    """Raises PalmgateError if something is configured but missing."""
    with ExitStack() as stack:
        door = stack.enter_context(WiredDoor(config.door)) if config.door.lines else None
        yield Hardware(door, stack.enter_context(open_panel(config.osdp)) if config.osdp else None)
