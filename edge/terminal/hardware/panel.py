"""An access panel on the OSDP bus, which is given the card number of each person accepted."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.hardware import OsdpSettings
from edge.core.wiegand import CARD_FORMATS
from edge.system.files import read_text

if TYPE_CHECKING:
    from firmware_bridge.door_io.osdp_reader import Reader

INSTALLATION_KEY = bytes(range(0x30, 0x40))  # the standard publishes it


class Panel:
    def __init__(self, settings: OsdpSettings, reader: "Reader") -> None:
        self.reader = reader
        self._format = CARD_FORMATS[settings.card_format]
        self._facility = settings.facility_code
        self._refused: list[tuple[str, str]] = []

    def offer(self, person: str, card: str | None) -> bool:
        """Whether the card now waits for the panel's next poll."""
        if why := self._present(person, card):
            self._refused.append((person, why))
        return why is None

    def failures(self) -> list[tuple[str, str]]:
        """Each person whose card has not reached the panel since the last call, and why."""
        failures, self._refused = self._refused, []
        while self.reader.lost:
            failures.append((self.reader.lost.popleft(), "the panel did not fetch it in time"))
        return failures

    def _present(self, person: str, card: str | None) -> str | None:
        """Why the card could not be offered, if it could not. No reason shows the number."""
        if card is None:
            return "the person has no card number"
        try:
            data = self._format.encode(int(card), self._facility)
        except ValueError as error:
            return str(error)
        return None if self.reader.present(data, self._format.length, person) else "the panel is not connected"


@contextmanager
def open_panel(settings: OsdpSettings) -> Iterator[Panel]:
    key = None if settings.key_file is None else read_key(settings.key_file)
    try:
        CARD_FORMATS[settings.card_format].encode(0, settings.facility_code)
        from firmware_bridge.door_io.osdp_reader import Reader

        reader = Reader(settings.port, settings.baud_rate, settings.address, key)
    except ImportError as error:
        raise PalmgateError("[osdp] needs libosdp and pyserial: install palmgate[osdp]") from error
    except (OSError, ValueError) as error:
        raise PalmgateError(f"[osdp]: {error}") from error
    with reader:
        yield Panel(settings, reader)


def read_key(path: Path) -> bytes:
    digits = "".join(read_text(path, limits.PASSWORD_BYTES).split())
    if not re.fullmatch(r"[0-9a-fA-F]{32}", digits):
        raise PalmgateError(f"{path}: an OSDP key is 32 hexadecimal digits; make one with `openssl rand -hex 16`")
    key = bytes.fromhex(digits)
    if key == INSTALLATION_KEY or len(set(key)) == 1:
        raise PalmgateError(f"{path}: everyone knows this key; make one with `openssl rand -hex 16`")
    return key
