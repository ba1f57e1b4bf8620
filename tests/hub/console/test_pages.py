import csv
import html
import json
import re
from datetime import UTC, date, datetime
from urllib.parse import quote

from edge.core.event import EventType, Stamp
from edge.core.palm import PackedPalm
from edge.core.person import Person
from edge.core.reasons import Matching
from edge.core.rules import Rules
from edge.hub.doors.pairing import add_terminal
from edge.hub.enrolment import at_door
from edge.store.hub.waiting_palms import PalmRequest
from edge.sync.pairing import Pairing

AWKWARD = ['<script>alert("x")</script>', "'); DROP TABLE people;--", "=SUM(1+1)", "007", "a/b?c#d%e&f+g", "{{ 7*7 }}"]


def changes(hub):
    return [(event.reason, event.person, event.detail) for event in hub.store.events.read() if event.person]


def shown(web, person):
    """The hidden fields of a person's form."""
    page = web.pages.get("/person", params={"id": person}).text
    return [html.unescape(text) for text in re.findall(r'name="was" value="(.*?)"', page)]


def test_names_of_html_sql_or_formulas_stay_text(web, hub):
    for text in AWKWARD:
        assert web.post("/people/new", person=text, name=text, reach="all").status_code == 200
        hub.store.events.append(Stamp("front", datetime.now(UTC), True), EventType.ACCEPT, Matching.MATCH, text, text)
        assert web.api.get(f"/api/people/{quote(text, safe='')}").json()["name"] == text
        assert [each["person"] for each in web.api.get("/api/people", params={"search": text}).json()["people"]] == [
            text
        ]
        asked = {"id": text, "search": text, "person": text}
        for path in ("/people", "/person", "/person/erase", "/enrol", "/enrol/door", "/events", "/changes"):
            page = web.pages.get(path, params=asked)
            assert (page.status_code, text in html.unescape(page.text), "<script>" in page.text) == (200, True, False)
    table = web.pages.get("/events.csv", params={"type": "accept"}).content.decode("utf-8-sig")
    rows = list(csv.DictReader(table.splitlines()))
    assert [row["person"] for row in rows] == [f"'{text}" if text[0] == "=" else text for text in AWKWARD]


def test_a_form_sets_rules_and_the_log_says_who_but_no_name(web, hub):
    fields = {"person": "a", "name": "Private Name", "consent": "2027-01-04", "valid_until": "2030-01-31"}
    web.post("/people/new", **fields, reach="chosen", door=["lab", "front"], schedule="Mon 9am-5pm")
    person = hub.store.people.get("a")
    assert (person.consent, person.rules.doors) == (date(2027, 1, 4), ("front", "lab"))
    assert (person.rules.schedule[0].end, person.rules.valid_until) == (17 * 60, date(2030, 1, 31))
    assert "already" in web.post("/people/new", person="a", reach="all").text
    refused = web.post("/person", **fields, was=shown(web, "a"), reach="all", schedule="9-5")
    assert (refused.status_code, 'value="9-5"' in refused.text, hub.store.people.get("a")) == (400, True, person)
    web.post("/person", **fields, was=shown(web, "a"), reach="chosen")
    web.post("/person/suspend", person="a", suspended="True")
    assert hub.store.people.get("a").rules == Rules((), None, None, date(2030, 1, 31), suspended=True)
    web.api.delete("/api/people/a")
    assert changes(hub) == [
        ("person_added", "a", "by manager (console)"),
        ("person_changed", "a", "doors, schedule, by manager (console)"),
        ("person_changed", "a", "suspended, by manager (console)"),
        ("person_erased", "a", "by payroll (API)"),
    ]


def test_a_card_belongs_to_one_person(web, hub):
    hub.store.people.put(Person("a", card="0042"))
    assert "belongs to a" in web.api.post("/api/people", json={"person": "b", "card": "42"}).json()["detail"]
    assert web.api.post("/api/people", json={"person": "b", "card": "2"}).json()["card"] == "2"


def test_an_old_form_undoes_no_restriction_and_brings_nobody_back(web, hub):
    hub.store.people.put(Person("a"))
    form = {"person": "a", "name": "New", "reach": "all", "was": shown(web, "a")}
    web.api.patch("/api/people/a", json={"doors": ["front"], "suspended": True})
    web.post("/person", **form)
    assert hub.store.people.get("a") == Person("a", "New", rules=Rules(("front",), suspended=True))
    web.api.delete("/api/people/a")
    assert (web.post("/person", **form).status_code, hub.store.people.count()) == (404, 0)


def test_an_import_shows_each_problem_and_changes_nothing_until_asked(web, hub):
    table = "Person;Name;Valid until;Dors;Doors\r\n007;Zoë;31/03/2027;;lba\r\nb;<b>;soon;\r\n".encode("utf-8-sig")
    page = html.unescape(web.post("/import", files={"table": ("t.csv", table)}, order="").text)
    assert ("Line 3: 'soon' is not a date" in page, "Ignored columns: dors" in page) == (True, True)
    assert "No door here is named lba" in page
    rows = web.api.post("/api/imports?dry_run=true", files={"table": table}).json()["rows"]
    assert ([row["outcome"] for row in rows], hub.store.people.count()) == (["refused", "added"], 0)
    assert web.post("/import/preview", id="another").status_code == 400
    assert "1 added, 1 refused" in web.post("/import/preview", id=re.search(r'name="id" value="(\w+)"', page)[1]).text
    assert [member.person.name for member in hub.store.people.members()] == ["Zoë"]
    assert "not UTF-8" in web.post("/import", files={"table": ("t.csv", "person\né".encode("cp1252"))}).text


def test_an_old_preview_lifts_no_restriction_made_since(web, hub):
    hub.store.people.put(Person("same", "Old"))
    hub.store.people.put(Person("renamed", "Old"))
    table = "person,name,doors,suspended\nsame,Old,all,no\nrenamed,New,all,no\nnew,New,all,no\n"
    page = web.post("/import", files={"table": ("t.csv", table)}).text
    narrow = Rules(("front",), suspended=True)
    for person in ("same", "renamed", "new"):
        hub.store.people.put(Person(person, "Old", rules=narrow))
    web.post("/import/preview", id=re.search(r'name="id" value="(\w+)"', page)[1])
    stored = {each.person.id: (each.person.name, each.person.rules) for each in hub.store.people.members()}
    assert stored == {"same": ("Old", narrow), "renamed": ("New", narrow), "new": ("Old", narrow)}
    web.api.post("/api/imports?lift_suspensions=true", files={"table": table.encode()})
    assert {each.person.rules for each in hub.store.people.members()} == {Rules()}


def test_an_absent_door_is_named(web, hub, tmp_path):
    assert "<option>front</option>" in web.post("/doors/pair", name="front").text
    (tmp_path / "front.json").write_bytes(web.pages.get("/doors/pair/file").content)
    assert Pairing.read(tmp_path / "front.json").terminal == "front"
    assert web.api.post("/api/doors", json={"terminal": "front"}).status_code == 400
    hub.store.people.put(Person("a"))
    assert "may still let them in: front" in web.post("/person/erase", person="a").text
    assert "Not in lockdown yet" in web.post("/doors/lockdown", everywhere="yes").text
    (door,) = web.api.get("/api/doors").json()
    assert (door["online"], door["lockdown_ordered"], door["removals_signed"]) == (False, True, False)
    assert "lockdown at front, by manager (console)" in web.pages.get("/changes").text
    assert "No doors yet" in web.post("/doors/unpair", door="front").text


def test_enrolment_needs_consent_and_a_waiting_palm_can_be_discarded(web, hub):
    add_terminal(hub, "front", "a test")
    hub.store.people.put(Person("a"))
    assert "consent" in web.api.post("/api/enrolments", json={"person": "a", "terminal": "front"}).json()["detail"]
    assert "offline" in web.post("/enrol/door", person="a", door="front", consent="2027-01-04").text
    command = at_door.begin(hub, "front", PalmRequest(Person("a")), "a shell")
    hub.store.waiting_palms.arrive(command, PackedPalm("image", b"", (b"",)))
    assert command in web.pages.get("/enrol").text
    assert web.api.delete(f"/api/enrolments/{command}").json()["state"] == "cancelled"
    assert (web.api.post(f"/api/enrolments/{command}/confirm").status_code, hub.store.waiting_palms.all()) == (400, [])


def test_a_palm_that_a_command_has_decided_on_is_not_said_to_be_discarded(web, hub):
    add_terminal(hub, "front", "a test")
    command = at_door.begin(hub, "front", PalmRequest(Person("a")), "a shell")
    hub.store.waiting_palms.arrive(command, PackedPalm("image", b"", (b"",)))
    assert web.api.get(f"/api/enrolments/{command}").json()["state"] == "waiting"
    hub.store.waiting_palms.drop(command)  # as confirming does
    answer = web.post("/enrolment/cancel", id=command)
    assert (answer.status_code, "decided on elsewhere" in answer.text) == (404, True)


def test_bad_input_is_named_and_nothing_is_dropped_silently(web, hub):
    bodies = [{"dors": []}, {"doors": [""]}, {"suspended": None}, {"card": "x"}, {"name": "a\0"}, {"name": "\ud800"}]
    for body in [*bodies, {"valid_from": "2027-02-01", "valid_until": "2027-01-01"}, {"schedule": ""}]:
        content, kind = json.dumps({"person": "a", **body}), {"Content-Type": "application/json"}
        answer = web.api.post("/api/people", content=content, headers=kind)
        assert (answer.status_code in (400, 422), bool(answer.json()["detail"])) == (True, True), body
    assert hub.store.people.count() == 0
    for path in (
        "/events?type=x",
        f"/events?before={2**70}",
        "/people?start=-1",
        "/person",
    ):
        assert web.pages.get(path).status_code == 422, path
    assert "From is not a date" in web.pages.get("/events?first=0001-01-01").text
    assert (web.pages.get("/person?id=x").status_code, web.post("/demo", hand="a", door="b").status_code) == (404, 404)
    assert web.api.post("/api/doors/nowhere/unlock").status_code == 400


def test_the_description_is_whole_and_no_page_names_another_site(web):
    description = web.api.get("/api/openapi.json")
    named = set(re.findall(r"#/components/schemas/(\w+)", description.text))
    assert {"Event", "DoorReport", "NewPerson"} <= named <= description.json()["components"]["schemas"].keys()
    assert all(path.startswith("/api/") for path in description.json()["paths"])
    assert web.pages.get("/account/openapi.json").json() == description.json()
    for path in ("/", "/trends", "/account", "/import", "/static/console.css", "/static/console.js"):
        page = web.pages.get(path)
        assert (page.status_code, re.search(r"https?:", page.text)) == (200, None)
