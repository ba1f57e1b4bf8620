from datetime import date, datetime

import pytest

from edge.core.event import Stamp
from edge.core.rules import Rules, Site
from edge.core.schedule import parse_schedule
from edge.door.access import decide

BERLIN = Site("Europe/Berlin", (date(2027, 3, 26),))  # Good Friday; the clocks change on 28 March and 31 October


def at(time, trusted=True):
    return Stamp("front", datetime.fromisoformat(time), trusted)


@pytest.mark.parametrize(
    ("schedule", "time", "reason"),
    [
        ("Mon-Fri 08:00-18:00", "2027-03-01T06:59:59Z", "outside_hours"),
        ("Mon-Fri 08:00-18:00", "2027-03-01T07:00Z", "match"),
        ("Mon-Fri 08:00-18:00", "2027-03-01T16:59:59Z", "match"),
        ("Mon-Fri 08:00-18:00", "2027-03-01T17:00Z", "outside_hours"),
        ("Mon-Fri 08:00-18:00", "2027-03-29T06:00Z", "match"),
        ("Mon-Fri 08:00-18:00", "2027-03-29T16:00Z", "outside_hours"),
        ("Mon-Fri 08:00-18:00", "2027-03-26T10:00Z", "holiday"),
        ("Hol 10:00-12:00", "2027-03-26T10:00Z", "match"),
        ("Sun 22:00-06:00", "2027-03-01T05:59+01:00", "match"),
        ("Sun 22:00-06:00", "2027-03-01T06:00+01:00", "outside_hours"),
        ("Sun 22:00-06:00", "2027-02-28T05:00+01:00", "outside_hours"),
        ("Thu-Fri 22:00-06:00", "2027-03-26T05:00+01:00", "match"),
        ("Thu-Fri 22:00-06:00", "2027-03-27T05:00+01:00", "outside_hours"),
        ("Sat 22:00-06:00", "2027-03-28T03:59Z", "match"),
        ("Sat 22:00-06:00", "2027-03-28T04:00Z", "outside_hours"),
        ("Sun 02:00-03:00", "2027-03-28T01:00Z", "outside_hours"),
        ("Sun 02:00-03:00", "2027-10-31T00:30Z", "match"),
        ("Sun 02:00-03:00", "2027-10-31T01:30Z", "match"),
        ("Sun 02:00-03:00", "2027-10-31T02:00Z", "outside_hours"),
    ],
)
def test_hours_are_those_on_the_sites_walls(schedule, time, reason):
    assert decide(Rules(schedule=parse_schedule(schedule)), BERLIN, at(time)) == reason


@pytest.mark.parametrize(
    ("time", "reason"),
    [
        ("2027-02-28T22:59:59Z", "not_yet_valid"),
        ("2027-02-28T23:00Z", "match"),
        ("2027-03-26T12:00Z", "match"),
        ("2027-03-31T21:59:59Z", "match"),
        ("2027-03-31T22:00Z", "expired"),
    ],
)
def test_first_and_last_days_are_whole(time, reason):
    assert decide(Rules(valid_from=date(2027, 3, 1), valid_until=date(2027, 3, 31)), BERLIN, at(time)) == reason


@pytest.mark.parametrize(
    ("rules", "bars", "reason"),
    [
        (Rules(), {}, "match"),
        (Rules(doors=("front", "lab")), {}, "match"),
        (Rules(doors=("lab",)), {}, "wrong_door"),
        (Rules(doors=()), {}, "wrong_door"),
        (Rules(suspended=True), {}, "suspended"),
        (Rules(), {"lockdown": True}, "lockdown"),
        (Rules(), {"blocked": True}, "blocked"),
        (Rules(valid_until=date(2027, 1, 1)), {"expired": True}, "expired"),
        (Rules(valid_until=date(2027, 1, 1)), {}, "clock_untrusted"),
        (Rules(valid_from=date(1960, 1, 1)), {}, "clock_untrusted"),
        (Rules(schedule=parse_schedule("daily")), {}, "clock_untrusted"),
    ],
)
def test_with_a_clock_at_1970(rules, bars, reason):
    assert decide(rules, BERLIN, at("1970-01-01T00:00Z", trusted=False), **bars) == reason
