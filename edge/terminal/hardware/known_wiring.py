"""The door's wiring when no daemon gives it: the config's, or else the last that a daemon used."""

import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import TypeVar

import msgspec

from edge.core.errors import PalmgateError
from edge.core.hardware import DoorSettings
from edge.system.config_file import load_config
from edge.system.files import write_private
from edge.system.state_folder import StateFolder
from edge.terminal.hardware.controller_protocol import decoder, encode

T = TypeVar("T")

_SETTINGS: msgspec.json.Decoder[DoorSettings] = decoder(DoorSettings)

log = logging.getLogger(__name__)


def remember_wiring(folder: StateFolder, settings: DoorSettings) -> None:
    """The old one is removed first: after a failed write, no wiring is safer than an outdated one."""
    if encode(_last_good(folder) or DoorSettings()) == encode(settings):
        return
    try:
        folder.wiring.unlink(missing_ok=True)
        write_private(folder.wiring, encode(settings))
    except OSError as error:
        log.warning("The door's wiring could not be remembered: %s", error)


def with_known_wiring(folder: StateFolder, config: Path | None, use: Callable[[DoorSettings], T]) -> T:
    """`use` the config's wiring. If reading or using that raises PalmgateError, `use` the last good wiring."""
    configured = None
    try:
        configured = load_config(config or folder.own_config()).door
        return use(configured)
    except PalmgateError as error:
        last = _last_good(folder)
        if last is None or not last.lines or last == configured:
            raise
        result = use(last)
        log.warning("Using the last good wiring: %s.", error)
        return result


def _last_good(folder: StateFolder) -> DoorSettings | None:
    with suppress(OSError, ValueError, msgspec.DecodeError):
        return _SETTINGS.decode(folder.wiring.read_bytes())
    return None
