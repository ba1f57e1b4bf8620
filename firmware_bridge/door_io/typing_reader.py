"""A USB card reader that types each card's number and Enter, read as a Linux input device.

It is grabbed, so that the numbers reach no login prompt, and it is opened again after it has been unplugged.
"""

import errno
import fcntl
import os
import select
import struct
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from typing import Self

from firmware_bridge.door_io.card_reader import WAITING_CARDS, CardRead
from firmware_bridge.limits import CARD_KEY_S, MAX_CARD_KEYS, READER_REOPEN_S

EVENT = struct.Struct("llHHi")  # struct input_event: seconds, microseconds, type, code, value
EV_KEY, PRESSED = 1, 1
EVIOCGRAB = 0x40044590
ENTER_KEYS = {28, 96}
MODIFIER_KEYS = {42, 54, 58, 69}  # both shifts, caps lock and num lock
CHARACTERS = {
    **dict(zip(range(2, 12), "1234567890", strict=True)),
    **dict(zip((82, 79, 80, 81, 75, 76, 77, 71, 72, 73), "0123456789", strict=True)),  # the keypad
    **dict(zip((30, 48, 46, 32, 18, 33), "abcdef", strict=True)),
}
POLL_S = 0.1


class TypingReader:
    """It listens during its `with` block. `base` is 10, or 16 for a reader that types hexadecimal."""

    def __init__(self, device: Path, base: int = 10) -> None:
        self.cards: deque[CardRead] = deque(maxlen=WAITING_CARDS)
        self.is_online = False
        self._device, self._base = device, base
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, name="card reader", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stop.set()
        self._thread.join()

    def _run(self) -> None:
        while not self._stop.is_set():
            with suppress(OSError), os.fdopen(os.open(self._device, os.O_RDONLY | os.O_NONBLOCK), "rb", 0) as device:
                fcntl.ioctl(device, EVIOCGRAB, 1)
                self.is_online = True
                self._listen(device.fileno())
            self.is_online = False
            self._stop.wait(READER_REOPEN_S)

    def _listen(self, device: int) -> None:
        """A pause within a number spoils it: the rest of it could be somebody else's card."""
        typed, last_key = "", 0.0
        while not self._stop.is_set():
            if not select.select([device], [], [], POLL_S)[0]:
                continue
            data = os.read(device, 64 * EVENT.size)
            if not data or len(data) % EVENT.size:
                raise OSError(errno.ENODEV, "not an input device")
            for _, _, kind, key, value in EVENT.iter_unpack(data):
                if (kind, value) != (EV_KEY, PRESSED) or key in MODIFIER_KEYS:
                    continue
                now = time.monotonic()
                typed, last_key = typed + "?" * (bool(typed) and now - last_key > CARD_KEY_S), now
                if key not in ENTER_KEYS:
                    typed = (typed + CHARACTERS.get(key, "?"))[: MAX_CARD_KEYS + 1]
                elif typed:
                    self.cards.append(CardRead(self._number(typed), now))
                    typed = ""

    def _number(self, typed: str) -> str | None:
        digits = "0123456789abcdef"[: self._base]
        return str(int(typed, self._base)) if len(typed) <= MAX_CARD_KEYS and {*typed} <= {*digits} else None
