"""Disk, clock, temperature and power."""

import os
import re
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

import pytest

from edge.core.config import Config
from edge.store.store import Store
from edge.system.clock import RTC_AGREEMENT_SECONDS, RTC_EARLIEST, RTC_FOLDER, Clock
from edge.system.state_folder import StateFolder
from edge.terminal.health import THERMOMETER

LEAST_FREE_BYTES = 200_000_000
HOTTEST_C = 80.0  # a Raspberry Pi slows down from here

SYSFS = Path("/sys")
KERNEL_LOG = Path("/dev/kmsg")

_SINCE_LAST_POLL = 16  # the firmware repeats each flag this many bits up, until the kernel clears it 2 s later
_LOW_VOLTAGE, _SLOWED = 0b0001, 0b1110
_LOGGED_DIP = re.compile(rb"Under-?voltage detected")
_LONGEST_RECORD = 8192

Record = Callable[[str, str], None]


def test_disk(folder: StateFolder, record_property: Record) -> None:
    path = folder.path.absolute()
    place = next(each for each in (path, *path.parents) if each.exists())
    free = shutil.disk_usage(place).free
    needed = LEAST_FREE_BYTES + (folder.database.stat().st_size if folder.database.exists() else 0)  # a backup's copy
    record_property("free", f"{free // 10**6:,} MB free")
    if os.statvfs(place).f_flag & os.ST_RDONLY:
        pytest.fail(f"{place} is read-only, so nobody can be let in. See `dmesg`; a worn card needs replacing")
    if free < needed:
        pytest.fail(f"{place} has {free // 10**6:,} MB free and needs {needed // 10**6:,}. Delete what is not needed")


def test_clock_is_trusted(folder: StateFolder, settings: Config, request: pytest.FixtureRequest) -> None:
    if Clock(settings, folder, read_only=True).stamp().clock_trusted:
        return
    if not settings.door.schedule:
        store: Store | None = request.getfixturevalue("store") if folder.database.exists() else None
        if store is None or not any(member.person.rules.needs_time for member in store.people.members()):
            pytest.skip("there is no source of time, and no rule needs one")
    pytest.fail("rules need the time, and the clock is not trusted. Turn on NTP, set `rtc`, or start the hub")


def test_real_time_clock(settings: Config) -> None:
    if settings.rtc is None:
        pytest.skip("the config names no `rtc`")
    try:
        rtc = int((RTC_FOLDER / settings.rtc / "since_epoch").read_text())
    except (OSError, ValueError) as error:
        pytest.fail(f"{settings.rtc} cannot be read: {error}. Check its overlay and battery, then run `hwclock -w`")
    if rtc < RTC_EARLIEST or abs(rtc - time.time()) > RTC_AGREEMENT_SECONDS:
        shown = datetime.fromtimestamp(rtc, UTC)
        pytest.fail(f"{settings.rtc} says {shown}. Check its battery, set the system's time, then run `hwclock -w`")


def test_temperature(record_property: Record) -> None:
    try:
        celsius = int(THERMOMETER.read_text()) / 1000
    except (OSError, ValueError):
        pytest.skip("this machine has no thermometer")
    record_property("temperature", f"{celsius:.0f} °C")
    if celsius >= HOTTEST_C:
        pytest.fail(f"the processor is at {celsius:.0f} °C. Add a heat sink or a vent, and keep it out of the sun")


def test_supply_voltage() -> None:
    """Only the kernel's log remembers a dip: its voltage monitor clears the firmware's flag as it reads it."""
    monitors = [name.parent for name in SYSFS.glob("class/hwmon/*/name") if name.read_text().strip() == "rpi_volt"]
    flags = _firmware_flags()
    if not monitors and flags is None:
        pytest.skip("only a Raspberry Pi reports its supply")
    is_low = (flags or 0) & _LOW_VOLTAGE or any(int((each / "in0_lcrit_alarm").read_text()) for each in monitors)
    try:
        has_dipped = is_low or any(map(_LOGGED_DIP.search, _kernel_log()))
    except OSError as error:
        pytest.skip(f"it is good now, but {KERNEL_LOG}: {error.strerror}. For dips, run `sudo dmesg | grep -i voltage`")
    if has_dipped:
        pytest.fail("the supply voltage has dropped since boot. Use a stronger supply, and give the lock its own")


def test_throttling() -> None:
    if (flags := _firmware_flags()) is None:
        pytest.skip("only a Raspberry Pi's firmware reports throttling")
    if flags & _SLOWED:
        pytest.fail("the processor is being slowed. Add a heat sink or a vent, and check the supply")


def _firmware_flags() -> int | None:
    report = next(SYSFS.glob("devices/platform/soc*/*firmware/get_throttled"), None)
    if report is None:
        return None
    flags = int(report.read_text(), 16)
    return flags | flags >> _SINCE_LAST_POLL


def _kernel_log() -> Iterator[bytes]:
    """Each record that the kernel still holds."""
    with KERNEL_LOG.open("rb", buffering=0) as log:
        os.set_blocking(log.fileno(), False)
        while True:
            with suppress(BrokenPipeError):  # the oldest records were overwritten meanwhile
                if not (record := log.read(_LONGEST_RECORD)):
                    return
                yield record
