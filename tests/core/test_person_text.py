from contextlib import suppress
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from edge.core.dates import DateOrder, parse_date
from edge.core.errors import PalmgateError
from edge.core.person_text import FIELDS, parse_detail
from edge.core.rules import Hours
from edge.core.schedule import parse_schedule, schedule_text


@pytest.mark.parametrize(
    "text",
    [
        *("2027-03-31", "2027/3/31", "20270331", "31/03/2027", "3/31/2027", "31.3.2027", "31-Mar-2027"),
        *("March 31st, 2027", "Wed, 31 March 2027", "2027-03-31 00:00:00", "3/31/2027 12:00 AM", "２０２７－03－31"),
    ],
)
def test_dates_as_people_write_them(text):
    assert parse_date(text) == date(2027, 3, 31)


def test_an_ambiguous_date_needs_an_order():
    with pytest.raises(PalmgateError, match="2027-01-02 or 2027-02-01"):
        parse_date("01/02/2027")
    assert parse_date("01/02/2027", DateOrder.DMY) == date(2027, 2, 1)
    assert parse_date("1/2/27", DateOrder.MDY) == date(2027, 1, 2)


@pytest.mark.parametrize(
    ("field", "text"),
    [
        *(("valid_until", text) for text in ("31/03/27", "46477", "2027-02-30", "2027-03-31 17:00", "2027-03")),
        *(("schedule", text) for text in ("Mon 9-5", "Mon 9:00-5:00", "Mon 1-5pm", "Mon 08:00-08:00", "Mon 08:00")),
        *(("schedule", text) for text in ("Mon 08:00-25:00", "08:00-18:00 Mon", "T 8-18", "Mon-Hol", ";")),
        ("card", "1.23457E+11"),
        ("doors", "front door"),
        ("suspended", "maybe"),
    ],
)
def test_what_is_doubtful_is_refused(field, text):
    with pytest.raises(PalmgateError):
        parse_detail(field, text)


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("monday to friday 9am – 5:30 p.m.", "Mon-Fri 09:00-17:30"),
        ("Mo,We 8-12, 13-17", "Mon 08:00-12:00, 13:00-17:00; Wed 08:00-12:00, 13:00-17:00"),
        ("weekdays 0800-1800, Sat 9.30-noon", "Mon-Fri 08:00-18:00; Sat 09:30-12:00"),
        ("Sat-Mon 10pm-midnight", "Mon 22:00-24:00; Sat-Sun 22:00-24:00"),
        ("22:00-6:00", "Mon-Sun 22:00-06:00"),
        ("Tue 12am-12pm", "Tue 00:00-12:00"),
        ("weekends and holidays", "Sat-Sun 00:00-24:00; Hol 00:00-24:00"),
    ],
)
def test_schedules_as_people_write_them(typed, meant):
    assert schedule_text(parse_schedule(typed)) == meant


@pytest.mark.parametrize(
    ("typed", "readings"),
    [
        ("Mon-Fri 09:00-6:30", "`9:00am-6:30pm` or `9:00am-6:30am`"),
        ("09:00-06:30", "`9:00am-6:30pm` or `9:00am-6:30am`"),
        ("0830-0500", "`8:30am-5:00pm` or `8:30am-5:00am`"),
        ("9-5", "`9:00am-5:00pm` or `9:00am-5:00am`"),
        ("noon-5", "`12:00pm-5:00pm` or `12:00pm-5:00am`"),
        ("9am-05:00", "`9:00am-5:00pm` or `9:00am-5:00am`"),
        ("14:00-6:30", "`2:00pm-6:30pm` or `2:00pm-6:30am`"),
        ("18:00-12:00", "`6:00pm-12:00am` or `6:00pm-12:00pm`"),
        ("9-12, 1-5", "`1:00pm-5:00pm` or `1:00am-5:00am`"),
        ("2:30-18:00", "`2:30pm-6:00pm` or `2:30am-6:00pm`"),
    ],
)
def test_hours_that_may_mean_the_afternoon_are_refused_with_both_meanings(typed, readings):
    with pytest.raises(PalmgateError, match=readings):
        parse_schedule(typed)
    assert len({parse_schedule(reading) for reading in readings.split("`")[1::2]}) == 2


@pytest.mark.parametrize("typed", ["22:00-06:00", "18:00-08:00", "20:00-10:00", "01:00-05:00", "06:00-22:00"])
def test_nights_and_early_hours_on_the_24_hour_clock_are_taken(typed):
    assert schedule_text(parse_schedule(f"Fri {typed}")) == f"Fri {typed}"


HOURS = st.builds(Hours, st.integers(0, 7), st.integers(0, 1439), st.integers(1, 1440))


@settings(derandomize=True, deadline=None, database=None, max_examples=300)
@given(st.sets(HOURS.filter(lambda hours: hours.start != hours.end), min_size=1, max_size=9))
def test_a_schedule_reads_back_as_it_is_shown(hours):
    assert parse_schedule(schedule_text(tuple(hours))) == tuple(sorted(hours))


@settings(derandomize=True, deadline=None, database=None, max_examples=500)
@given(st.lists(st.sampled_from([*"0129:.-/, ;h٣", "00", "2027", "mon", "mar", "pm", "noon"]), min_size=1))
def test_any_text_gives_a_value_or_a_message(parts):
    for field in FIELDS:
        with suppress(PalmgateError):
            parse_detail(field, "".join(parts))
