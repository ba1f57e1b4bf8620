"""Each page says what really happened, in its own words."""

import csv
import io
import re
from datetime import UTC, datetime, timedelta

import pytest
from msgspec.structs import replace

from edge.core.event import EventType, Stamp
from edge.core.person import Person
from edge.core.reasons import Advice, Matching
from edge.core.rules import Site
from edge.core.terminal_status import Cursor, Status
from edge.hub.console.enrolments import EnrolmentStatus
from edge.hub.console.wording import sentence
from edge.hub.doors import commands
from edge.hub.doors.pairing import add_terminal
from tests.hub.bench import enrol
from tests.hub.site import run_here


def log(hub, time, reason=Matching.MATCH, person=None):
    kind = EventType.ACCEPT if reason is Matching.MATCH else EventType.DENY
    hub.store.events.append(Stamp("front", time, True), kind, reason, person)


def signs(hub, door="front"):
    """The door has all that there is, and then goes offline."""
    hub.revisions.catch_up_wholly()
    latest = hub.store.revisions.latest()
    hub.terminals.heard(door, Cursor(hub.store.revisions.epoch(), latest, latest, latest), Status(version="1"), b"")
    hub.terminals.went_offline(door)


def test_an_afternoon_of_one_person_is_found_by_name_and_exported_as_shown(web, hub):
    hub.store.site.put(Site("America/Los_Angeles"))
    for person, name in (("7", "Łukasz O’Brien"), ("8", "Mary O'Brien")):
        hub.store.people.put(Person(person, name))
    for hour in (-10, 7):
        log(hub, datetime(2027, 1, 1, 0, 33, tzinfo=UTC) + timedelta(hours=hour), person="7")
    asked = {"person": "obrien, lukasz", "first": "2026-12-31T12:00", "last": "2026-12-31T23:33"}
    assert re.findall(r"\d+ Dec 2026, [\d:]+", web.pages.get("/events", params=asked).text) == ["31 Dec 2026, 23:33:00"]
    (row,) = csv.DictReader(io.StringIO(web.pages.get("/events.csv", params=asked).text))
    assert (row["name"], row["local_time"]) == ("Łukasz O’Brien", "2026-12-31T23:33:00-08:00")

    command = ["palmgate", "events", "--state", str(hub.folder.path), "--type", "accept", "--since", "2026-12-31T12:00"]
    assert [
        each["local_time"] for each in csv.DictReader(io.StringIO(run_here([*command, "--csv", "--names"]).stdout))
    ] == [row["local_time"]]
    assert "2026-12-31 23:33:00-08:00\tfront\taccept" in run_here(command).stdout

    unclear = {
        "person=obrien": "2 people match",
        "person=zed": "Nobody here",
        "first=2027-02-01&last=2027-01-01": "later than To",
    }
    for query, cause in unclear.items():
        for path in ("/events", "/events.csv"):
            text = web.pages.get(f"{path}?{query}").text
            assert (cause in text, "Nothing to show" in text) == (True, False)


def test_the_advice_follows_the_cause_of_the_fall(web, hub):
    add_terminal(hub, "front", "a test")
    now = datetime.now(UTC)
    for minute in range(400):
        log(hub, now - timedelta(days=5, minutes=minute), *[Matching.UNKNOWN_PALM] * (minute % 8 == 0))
    for minute in reversed(range(20)):
        log(hub, now - timedelta(minutes=minute), Advice.TOO_NEAR)
    assert "“Too near”. Mark where" in web.pages.get("/trends").text


def test_orders_that_a_door_never_got_are_told_as_that(web, hub, monkeypatch):
    monkeypatch.setattr(commands, "SEND_SECONDS", 0.05)
    add_terminal(hub, "front", "a test")
    assert "End all lockdowns" in web.post("/doors/lockdown", door="front").text
    assert "A lockdown was ordered for front" in web.post("/doors/pair", name="front", replace="yes").text
    text = web.post("/doors/release", everywhere="yes").text
    assert ("The order to lock down front is withdrawn" in text, "palmgate hub" in text) == (True, False)
    web.post("/doors/unlock", door="front")
    assert "unlock at front: it was never sent" in web.pages.get("/changes").text


@pytest.mark.parametrize(("name", "cause"), [("Front", "A door is named front"), ("back", "no terminal to replace")])
def test_replacing_never_adds_a_door(web, hub, name, cause):
    add_terminal(hub, "front", "a test")
    assert cause in web.post("/doors/pair", name=name, replace="yes").text
    assert "choose another name" in web.post("/doors/pair", name="..").text
    assert [door.name for door in hub.terminals.all()] == ["front"]


def test_a_warning_stays_until_the_door_has_confirmed(web, hub):
    for door in ("front", "lab"):
        add_terminal(hub, door, "a test")
    enrol(hub.store, "ada", doors=("front",))
    assert "On their way to: front." in web.pages.get("/person?id=ada").text
    signs(hub)
    assert "Held by: front." in web.pages.get("/person?id=ada").text
    for action, path in (("suspend", "/person?id=ada"), ("erase", "/people")):
        web.post(f"/person/{action}", person="ada", suspended="true")
        assert "may still let them in: front." in web.pages.get(path).text
        signs(hub)
        assert "may still let them in" not in web.pages.get(path).text
    enrol(hub.store, "bob")
    hub.revisions.catch_up_wholly()
    for door in ("front", "lab"):
        hub.terminals.heard(door, replace(hub.terminals.get("front").cursor, urgent=10**6), Status(), b"")
    assert "Confirmed by: front, lab." in web.post("/person/suspend", person="bob", suspended="true").text


def test_nothing_doubtful_is_shown_as_good(web, hub):
    table = "person,name,doors,valid_until\na,Ada,frnt,\nb,Bob,none,\nc,Cy,,never again\n"
    text = web.post("/import", files={"table": ("t.csv", table)}).text
    assert all(each in text for each in ("No such door: frnt", "No door<", "<td>Cy</td>", "column last day"))
    assert 'class="badge good">New<' not in text
    enrol(hub.store, "d", doors=())
    assert ">No door<" in web.pages.get("/people").text


def test_discarding_a_palm_that_someone_confirmed_says_so(web, monkeypatch):
    confirmed = EnrolmentStatus("id", "ada", "front", "confirmed")
    monkeypatch.setattr(web.console.enrolments, "find", lambda *_: confirmed)
    assert "Nothing was discarded" in web.post("/enrolment/cancel", id="id").text


@pytest.mark.parametrize(
    ("raw", "shown"),
    [
        ("no_camera: it is unplugged", "The camera gives no frames: it is unplugged."),
        ("already_enrolled: the palm belongs to someone else", "The palm belongs to someone else."),
        ("valid_from, 2028-01-01, is after valid_until", "First day, 2028-01-01, is after last day."),
        ("faults: dead_lamp", "Faults: a lamp gives no light: check the lamps."),
        ("my_id was erased", "My_id was erased."),
    ],
)
def test_a_message_is_put_in_the_pages_words(raw, shown):
    assert sentence(raw) == shown


def test_signing_out_ends_the_session_of_another_tab(web):
    web.nobody.post("/sign-in", data={"name": "manager", "password": web.password})
    web.post("/sign-out")
    assert web.nobody.get("/").status_code == 303


@pytest.mark.parametrize("asked", ["//elsewhere.invalid", "/%5Celsewhere.invalid", "https://elsewhere.invalid"])
def test_signing_in_leads_to_no_other_site(served, asked):
    served.nobody.cookies["palmgate_next"] = asked
    assert (
        served.nobody.post("/sign-in", data={"name": "manager", "password": served.password}).headers["location"] == "/"
    )
