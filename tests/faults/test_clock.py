"""A wall clock that jumps. libfaketime moves it for the daemon and its controller alone."""

import time
from datetime import UTC, date, datetime
from pathlib import Path

import pytest

from edge.core.person import Person
from edge.core.rules import Rules, Site
from edge.store.event_log import EventFilter
from tests.faults import palms
from tests.faults.door import Door
from tests.hub.site import kill
from tests.mosquitto import eventually
from tests.needs import missing
from tests.processes import PALMGATE

PULSE_SECONDS = 0.6
LAST_DAY = date(2030, 10, 26)  # Berlin's clocks go back in the night after it, at 01:00 UTC


class WallClock:
    def __init__(self, file):
        library = next(Path("/usr/lib").glob("*/faketime/libfaketimeMT.so.1"), None) or missing("libfaketime")
        self._file = file
        settings = {"LD_PRELOAD": library, "FAKETIME_TIMESTAMP_FILE": file, "FAKETIME_NO_CACHE": 1}
        settings |= {"FAKETIME_DONT_FAKE_MONOTONIC": 1, "TZ": "Europe/Berlin"}
        self.program = ["env", *(f"{name}={value}" for name, value in settings.items()), PALMGATE]

    def set(self, utc):
        draft = self._file.with_suffix(".new")
        draft.write_text(f"{datetime.fromisoformat(utc).replace(tzinfo=UTC).timestamp() - time.time():+.0f}\n")
        draft.replace(self._file)


@pytest.fixture
def clock(tmp_path):
    return WallClock(tmp_path / "faketime")


@pytest.fixture
def door(tmp_path, clock):
    """It believes the wall clock, as with a time server that lies. Bob has a last day."""
    with Door(tmp_path, tmp_path / "state", program=clock.program, pulse=PULSE_SECONDS) as door:
        config = door.state / "config.toml"
        config.write_text(f"trust_system_clock = true\n{config.read_text()}")
        with door.store() as store:
            palms.enrol(store)
            store.site.put(Site(time_zone="Europe/Berlin"))
            store.people.put(Person("bob", rules=Rules(valid_until=LAST_DAY)))
        yield door
    for pid in door.pids:  # libfaketime leaves these behind a process that is killed
        for name in (f"faketime_shm_{pid}", f"sem.faketime_sem_{pid}"):
            Path("/dev/shm", name).unlink(missing_ok=True)


def test_1970_is_never_trusted_and_an_expiry_survives_every_jump_back(door, clock):
    clock.set("1970-01-01 00:00:30")
    door.run()
    assert (door.decide("bob"), door.decide("ada")) == ("clock_untrusted", "match")
    clock.set("2030-10-26 21:50:00")
    assert door.decide("bob") == "match"

    clock.set("2030-10-26 22:00:01")  # midnight passes with nobody at the door
    with door.store() as store:
        eventually(lambda: store.people.has_expired("bob"), 20)
        assert [each.time.year for each in store.events.read(EventFilter(event_type="accept"))] == [1970, 2030]
    for moment in ("2030-10-26 12:00:00", "1970-01-01 00:00:30"):
        clock.set(moment)
        assert door.decide("bob") == "expired"

    kill(door.daemon.popen)
    (door.state / "clock.json").unlink()  # as a reboot voids it
    clock.set("2030-10-26 12:00:00")
    door.run()
    assert door.decide("bob") == "expired"


def test_jumps_and_daylight_saving_change_no_pulse_and_no_timeout(door, clock):
    jumps = [
        ("2030-06-01 12:00:00", "2099-01-01 00:00:00"),
        ("2099-01-01 00:00:00", "1970-01-01 00:00:30"),
        ("2030-03-31 00:59:58", "2030-03-31 01:00:01"),
        ("2030-10-27 00:59:58", "2030-10-27 01:00:01"),
    ]
    clock.set(jumps[0][0])
    door.run()
    for number, (before, after) in enumerate(jumps, 1):
        clock.set(before)
        door.camera.show("ada")
        eventually(lambda number=number: door.pulses() == number)
        clock.set(after)
        door.rests()
        (_, released), (_, locked) = door.board.history("relay")[-2:]
        assert PULSE_SECONDS - 0.1 < locked - released < PULSE_SECONDS + 2  # the least jump is 3 s
        print(f"\n{before} to {after}: a pulse of {locked - released:.2f} s")
    assert door.announced() == [("accept", "match", "ada")] * len(jumps)  # no lease, camera or controller timed out
