"""The terminal as the control panel of one OSDP card reader, through libosdp.

Invariant: with a key, no card is taken from outside a secure channel.
"""

import time
from collections import deque
from collections.abc import Callable
from pathlib import Path
from typing import Self

import osdp

from firmware_bridge.door_io.card_reader import WAITING_CARDS, CardRead
from firmware_bridge.door_io.osdp_reader import Port


class _PanelPort(Port):
    """Only its one reader speaks to a panel, so a whole reply may be handed over at once."""

    chunk_bytes = 4096


class OsdpCardReader:
    """It polls the reader during its `with` block."""

    def __init__(
        self, port: Path, baud_rate: int, address: int, key: bytes | None, decode: Callable[[bytes, int], int | None]
    ) -> None:
        self.cards: deque[CardRead] = deque(maxlen=WAITING_CARDS)
        self._address, self._is_secure = address, key is not None
        self._decode = decode  # a card's number from its data and their length in bits
        self._port = _PanelPort(port, baud_rate)
        flags = [osdp.LibFlag.EnforceSecure] if key else []
        info = osdp.PDInfo(address, self._port, key, "palmgate", flags, baud_rate=baud_rate)
        self._panel = osdp.ControlPanel([info], osdp.LogLevel.Emergency, self._hear)

    @property
    def is_online(self) -> bool:
        return (self._panel.is_sc_active if self._is_secure else self._panel.is_online)(self._address)

    def __enter__(self) -> Self:
        self._panel.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._panel.stop()
        self._port.close()

    def _hear(self, address: int, event: osdp.Event) -> int:
        self._panel.get_event(address, timeout=-1)  # it keeps a copy of each, for ever
        if isinstance(event, osdp.events.CardRead) and self.is_online:
            number = self._decode(event.data, event.bits or 0)
            self.cards.append(CardRead(None if number is None else str(number), time.monotonic()))
        return 0
