"""The time of day, and whether it can be believed. No timeout uses it.

A trusted time is kept as an offset from the kernel's boot clock, which nobody can set. So it holds for the rest of
this boot, in every process, whatever happens to the wall clock or to its source.
"""

import ctypes
import logging
import threading
import time
from contextlib import suppress
from datetime import UTC, date, datetime
from functools import partial
from pathlib import Path

import msgspec

from edge.core.config import Config
from edge.core.event import Stamp
from edge.system.state_folder import StateFolder

BOOT_ID = Path("/proc/sys/kernel/random/boot_id")
RTC_FOLDER = Path("/sys/class/rtc")
RTC_EARLIEST = datetime(2026, 1, 1, tzinfo=UTC).timestamp()  # a flat battery restarts a clock at 1970 or 2000
RTC_AGREEMENT_SECONDS = 60.0
SAVE_STEP_SECONDS = 1.0  # a smaller correction is not worth a write to the card

_TIMEX_BYTES = 512  # more than any `struct timex`. All zeros asks the kernel to change nothing
_SYNCHRONISED = range(5)  # TIME_OK to TIME_WAIT; 5 is TIME_ERROR, and -1 a call that was not allowed

_libc = ctypes.CDLL(None)
log = logging.getLogger(__name__)


def kernel_clock_state() -> int:
    return int(_libc.adjtimex(ctypes.create_string_buffer(_TIMEX_BYTES)))


class _Anchor(msgspec.Struct, frozen=True):
    boot: str
    offset: float  # Unix time less the boot clock, in seconds
    from_hub: bool


class Clock:
    """For any thread. With `read_only` it knows what the daemon has learnt, and writes nothing."""

    def __init__(self, config: Config, folder: StateFolder, *, replay: bool = False, read_only: bool = False) -> None:
        self._config = config
        self._file = folder.clock
        self._replay = replay
        self._read_only = read_only
        self._lock = threading.Lock()
        self._boot = BOOT_ID.read_text().strip()
        self._anchor = self._saved = self._load()

    def __reduce__(self) -> tuple[object, ...]:
        """Another process gets a reader."""
        return partial(Clock, replay=self._replay, read_only=True), (self._config, StateFolder(self._file.parent))

    def stamp(self) -> Stamp:
        with self._lock:
            if not (self._anchor and self._anchor.from_hub) and self._wall_is_right():
                self._trust(time.time(), from_hub=False)
            now = time.time() if self._anchor is None else self._anchor.offset + _since_boot()
            return Stamp(self._config.terminal, datetime.fromtimestamp(now, UTC), bool(self._anchor), self._replay)

    def trusted_time(self) -> datetime | None:
        stamp = self.stamp()
        return stamp.time if stamp.clock_trusted else None

    def set_from_hub(self, now: datetime) -> None:
        """Take a time that the hub has just signed against our nonce. It outranks the other sources."""
        with self._lock:
            self._trust(now.timestamp(), from_hub=True)

    def _wall_is_right(self) -> bool:
        if time.time() < RTC_EARLIEST:
            return False
        if self._config.trust_system_clock or kernel_clock_state() in _SYNCHRONISED:
            return True
        if self._config.rtc is not None:
            with suppress(OSError, ValueError):  # a driver refuses the read once its oscillator has stopped
                rtc = int((RTC_FOLDER / self._config.rtc / "since_epoch").read_text())
                return abs(rtc - time.time()) <= RTC_AGREEMENT_SECONDS
        return False

    def _trust(self, now: float, *, from_hub: bool) -> None:
        anchor = self._anchor = _Anchor(self._boot, now - _since_boot(), from_hub)
        saved = self._saved
        is_saved = saved and saved.from_hub == from_hub and abs(saved.offset - anchor.offset) < SAVE_STEP_SECONDS
        if self._read_only or is_saved:
            return
        self._saved = anchor
        draft = self._file.with_suffix(".new")
        try:  # no fsync: a power cut ends the boot that the file speaks for
            draft.write_bytes(msgspec.json.encode(anchor))
            draft.replace(self._file)
        except OSError as error:
            log.warning("A restart will forget that the clock is trusted: %s", error)

    def _load(self) -> _Anchor | None:
        try:
            anchor = msgspec.json.decode(self._file.read_bytes(), type=_Anchor)
        except (OSError, ValueError, msgspec.DecodeError):
            return None
        return anchor if anchor.boot == self._boot else None


def days_ahead(day: date) -> int:
    """By the system's clock. 0 if that is plainly wrong."""
    return (day - datetime.now(UTC).date()).days if time.time() >= RTC_EARLIEST else 0


def _since_boot() -> float:
    return time.clock_gettime(time.CLOCK_BOOTTIME)
