"""Each page says what really happened, in its own words."""

import csv
import io
import re
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, date, datetime, time, timedelta
from functools import partial

import pytest
from msgspec.structs import replace

from edge.core import limits
from edge.core.commands import Cancel, Check, Enrol, Response
from edge.core.event import EventType, Stamp
from edge.core.person import Person
from edge.core.person_update import PersonUpdate
from edge.core.reasons import REASONS, Advice, Matching
from edge.core.rules import Site
from edge.core.terminal_status import Cursor, Status
from edge.gallery.warnings import NO_HUB_CLOCK
from edge.hub.console.enrolments import EnrolmentStatus
from edge.hub.console.wording import sentence
from edge.hub.doors import commands
from edge.hub.doors.pairing import add_terminal
from tests.hub.bench import enrol
from tests.hub.site import run_here
from tests.mosquitto import eventually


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
        (NO_HUB_CLOCK, f"T{NO_HUB_CLOCK[1:].partition('Give')[0]}Ask whoever looks after the hub to give it one."),
        ("to adopt: 3", "People of its own, whom the hub does not know: 3."),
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


def test_a_form_acts_again_once_somebody_has_undone_it(web, hub):
    add_terminal(hub, "front", "a test")
    enrol(hub.store, "ada")
    for _ in range(2):
        web.post("/doors/lockdown", door="front", once="a page")
        assert hub.terminals.get("front").lockdown
        hub.commands.release("front", "a colleague")
    for _ in range(2):
        web.post("/person/suspend", person="ada", suspended="true", once="a page")
        assert hub.store.people.get("ada").rules.suspended
        hub.people("a colleague").change("ada", PersonUpdate(suspended=False))


def test_a_tokens_secret_is_repeated_only_to_the_same_form_of_the_same_session(web):
    first, second = (web.post("/account/tokens", name="script", once="a page").text for _ in range(2))
    (secret,) = re.findall(r'id="secret">(.+?)<', first)
    assert secret in second
    web.nobody.post("/sign-in", data={"name": "manager", "password": web.password})
    form = {"csrf": re.search(r'name="csrf" value="(.+?)"', first)[1], "name": "script", "once": "a page"}
    assert web.nobody.post("/account/tokens", data=form).status_code == 403
    assert secret not in web.post("/account/tokens", name="script", once="another page").text


def test_an_absent_door_confirms_no_group_and_the_page_keeps_saying_so(web, hub):
    add_terminal(hub, "front", "a test")
    signs(hub)
    text = web.post("/group", name="Staff", door="front", row="front", hours="always").text
    assert ("Saved the group" in text, "Confirmed by" in text) == (True, False)
    signs(hub)
    web.post("/group/remove", name="Staff")
    assert "may still let its members in: front." in web.pages.get("/groups").text
    signs(hub)
    assert "may still let" not in web.pages.get("/groups").text


def test_erasing_someone_in_mid_enrolment_gives_the_door_its_camera_back(web, hub):
    add_terminal(hub, "front", "a test")
    hub.terminals.heard("front", hub.terminals.get("front").cursor, Status(version="1"), b"")
    hub.store.people.put(Person("ada", "Ada", consent=date(2026, 1, 1)))
    enrolment = web.console.enrolments.begin(hub, hub.store.people.get("ada"), "front", "a test", replace=False)
    assert hub.store.commands.take("front").order == Enrol("ada")
    hub.store.commands.keep(Response(enrolment.id, 0, "progress", "show a palm", samples=1))
    eventually(lambda: enrolment.samples == 1)
    assert "Cancel the enrolment" in web.pages.get("/doors").text
    hub.terminals.went_offline("front")  # so that erasing does not wait for it
    web.post("/person/erase", person="ada")
    eventually(lambda: enrolment.state == "failed")
    assert hub.store.commands.take("front").order == Cancel(enrolment.id)
    assert not hub.store.waiting_palms.is_expected(enrolment.id)
    assert "Cancel the enrolment" not in web.pages.get("/doors").text
    text = web.post("/enrolment/confirm", id=enrolment.id).text
    assert ("They have been erased" in text, "does not wait" in text, "Try again" in text) == (True, True, False)
    assert hub.store.people.get("ada") is None


def test_nobody_is_active_whom_no_door_would_let_in(web, hub):
    add_terminal(hub, "front", "a test")
    web.post("/group", name="Idle")
    enrol(hub.store, "misspelt", doors=("frnt",))
    for person in ("idle", "late", "member"):
        enrol(hub.store, person)
    hub.people("a test").change("idle", PersonUpdate(doors=(), groups=("Idle",)))
    hub.people("a test").change("late", PersonUpdate(valid_until=hub.store.site.today(), until_time=time(0, 0)))
    badges = re.findall(r'class="badge \w*">(.+?)<', web.pages.get("/people").text)
    assert badges == ["No door", "Expired", "Active", "No door"]


def test_no_event_names_a_shell_command(web, hub):
    for reason in (each for each in REASONS.values() if "`" in each.explanation):
        for kind in (EventType.FAULT, EventType.FAULT_CLEARED):
            hub.store.events.append(Stamp("front", datetime.now(UTC), True), kind, reason, None, str(reason))
    text = web.pages.get("/events").text
    assert ("No longer so: a lamp gives no light" in text, re.findall(r"`|palmgate [a-z]+", text)) == (True, [])


def test_a_refused_form_keeps_what_was_typed(web):
    assert 'value="Paris"' in web.post("/site/zone", zone="Paris").text
    text = web.post("/site/holidays", first="2031-05-02", last="2031-05-01", yearly="true").text
    assert all(each in text for each in ('value="2031-05-02"', 'value="2031-05-01"', '"true" checked'))
    assert "required checked" in web.post("/visitor", name="Guest", at="nowhere", consents="true").text


def test_the_file_of_a_removed_door_is_no_longer_offered(web):
    assert "The file for front" in web.post("/doors/pair", name="front").text
    web.post("/doors/unpair", door="front")
    assert "The file for" not in web.pages.get("/doors/pair").text


def test_the_form_of_a_group_is_read_at_a_site_with_many_doors(web):
    doors = [f"door{number}" for number in range(limits.DOORS_A_PERSON)]
    text = web.post(
        "/group", name="Staff", once="a page", door=doors[:1], row=doors, hours=["always"] * len(doors)
    ).text
    assert "Saved the group" in text


def test_clicks_that_overlap_or_follow_act_once(web, hub):
    add_terminal(hub, "front", "a test")
    enrol(hub.store, "ada")
    for path, fields in (
        ("/doors/pair", {"name": "lab"}),
        ("/doors/lockdown", {"everywhere": "yes"}),
        ("/person/erase", {"person": "ada"}),
    ):
        before, send = hub.store.events.last_seq(), partial(web.post, path, once="a page", **fields)
        with ThreadPoolExecutor() as pool:
            clicks = [pool.submit(send) for _ in range(2)]
        assert [each.result().status_code for each in clicks] + [send().status_code] == [200] * 3
        logged = [(event.reason, event.detail) for event in hub.store.events.after(before, 100)]
        assert len(logged) == len(set(logged)) > 0


def test_a_failed_check_says_what_is_wrong_and_folds_its_command_away(web, hub):
    add_terminal(hub, "front", "a test")
    hub.terminals.tested("front", (Check("key", "failed", "other users may open the key. Run `chmod 600 key`"),))
    shown, _, folded = web.pages.get("/doors").text.partition("<details>")
    assert ("Other users may open the key." in shown, "chmod" in shown, "chmod" in folded) == (True, False, True)


def test_the_newer_pages_say_what_their_fields_hold(web, hub):
    add_terminal(hub, "front", "a test")
    log(hub, datetime(2026, 5, 1, 12, tzinfo=UTC), person="ada")
    assert 'data-label="Last seen"' in web.pages.get("/attendance?first=2026-05-01&last=2026-05-02").text
    assert "No door is online" in web.pages.get("/visitor").text
