"""The door's GPIO lines, as the config wires them."""

import errno
import time
from collections.abc import Collection

from edge.core.errors import PalmgateError
from edge.core.hardware import INPUTS, OUTPUTS, DoorSettings
from firmware_bridge.door_io.chips import find_chip
from firmware_bridge.door_io.pins import FilePins, GpioPins, Line, Pins

BUSY_SECONDS = 1.0  # a process that is ending still holds its lines for a moment
RETRY_SECONDS = 0.02
LINES_BUSY = "another program, such as the daemon, holds the door's lines"


def open_pins(
    settings: DoorSettings, names: Collection[str] = (*OUTPUTS, *INPUTS), busy_seconds: float = BUSY_SECONDS
) -> Pins:
    """An output is active when high, and a switch when it pulls its line to ground, unless inverted."""
    lines = {
        name: Line(offset, name in OUTPUTS, active_low=(name in INPUTS) != (name in settings.invert))
        for name, offset in settings.lines.items()
        if name in names
    }
    deadline = time.monotonic() + busy_seconds
    while True:
        try:
            if settings.simulate:
                return FilePins(settings.simulate, lines)
            return GpioPins(find_chip(settings.chip), lines)
        except (OSError, ValueError) as error:
            if getattr(error, "errno", None) != errno.EBUSY:
                cause = error if settings.simulate else getattr(error, "strerror", error)
                raise PalmgateError(f"cannot use the door's GPIO lines: {cause}") from error
            if time.monotonic() >= deadline:
                raise PalmgateError(LINES_BUSY) from error
        time.sleep(RETRY_SECONDS)


def lock_relay(settings: DoorSettings) -> None:
    """Whatever level a dead process left on the relay's line."""
    open_pins(settings, ["relay"]).close()
