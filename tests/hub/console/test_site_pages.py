"""Groups, the site's settings and audits, in the console and the API."""

import io

import openpyxl

from edge.hub.doors.pairing import add_terminal
from tests.hub.bench import enrol


def test_a_group_from_the_console_gives_a_door_and_an_old_form_undoes_nothing(web, hub):
    add_terminal(hub, "front", "a test")
    assert "Saved the schedule" in web.post("/schedule", name="Evenings", hours="Mon 18:00-22:00").text
    form = {"name": "Cleaners", "door": ["front"], "row": ["front", "all"], "hours": ["evenings", "always"]}
    assert "front (Evenings)" in web.post("/group", **form).text
    assert "is named Cleaners already" in web.post("/group", **form | {"door": ["all"]}).text
    assert "meanwhile" in web.post("/group", **form | {"door": ["all"], "was": "no door"}).text
    web.post("/people/new", person="ada", name="Ada", groups="cleaners")
    assert "Cleaners: Mon 18:00-22:00" in web.pages.get("/who").text
    assert 'value="Evenings"' in web.pages.get("/group", params={"name": "Cleaners"}).text
    web.post("/group/remove", name="Cleaners")
    assert hub.store.people.get("ada").groups == ()
    assert "Cleaners → <strong>none" in web.pages.get("/changes").text


def test_the_sites_settings_are_the_same_in_the_console_and_the_api(web):
    web.post("/site/zone", zone="europe/paris")
    web.post("/site/holidays", first="2031-12-24", last="2031-12-25", yearly="true")
    web.post("/site/holidays/remove", day="2000-12-24", yearly="true")
    assert "not a time zone" in web.post("/site/zone", zone="Paris").text
    site = web.api.patch("/api/site", json={"add_holidays": ["2031-05-01"], "erase_leavers_after_days": 30}).json()
    assert site == {
        "time_zone": "Europe/Paris",
        "holidays": ["2031-05-01"],
        "yearly_holidays": ["12-25"],
        "erase_leavers_after_days": 30,
    }
    assert "12-25, every year" in web.pages.get("/site").text


def test_groups_and_audits_by_the_api(web, hub):
    add_terminal(hub, "front", "a test")
    enrol(hub.store, "a/b", palms=2, doors=())
    assert web.api.put("/api/groups/Staff", json={"doors": {"a,b": "always"}}).status_code == 400
    web.api.put("/api/groups/Staff", json={"doors": {"all": "always"}})
    web.api.patch("/api/people/a/b", json={"groups": ["Staff"], "valid_until": "2099-01-01", "until_time": "17:00"})
    assert web.api.get("/api/groups").json() == [{"group": "Staff", "members": 1, "doors": {"all": "always"}}]
    (entrant,) = web.api.get("/api/doors/front/people").json()
    assert (entrant["through"], entrant["until_time"]) == ([{"group": "Staff", "schedule": None}], "17:00:00")
    first, second = web.api.get("/api/palms", params={"person": "a/b"}).json()
    web.api.delete(f"/api/palms/{first['palm']}", params={"person": "a/b"})
    assert web.api.get("/api/exports/a/b").json()["palms"] == [second]
    assert web.pages.get("/person/export", params={"id": "a/b"}).json()["groups"] == ["Staff"]
    assert web.api.get("/api/attendance", params={"first": "2027-01-02", "last": "2027-01-01"}).status_code == 400
    assert "Nobody came" in web.pages.get("/attendance").text
    assert "first_in" in web.pages.get("/attendance", params={"csv": "true"}).text
    assert "tick that they have agreed" in web.post("/visitor", name="Guest", at="front").text


def test_a_workbook_with_its_own_headings_is_imported_as_a_full_list(web, hub):
    enrol(hub.store, "leaver", palms=0)
    book, content = openpyxl.Workbook(), io.BytesIO()
    for row in (["Payroll ref", "Badge No"], [7, 4211]):
        book.active.append(row)
    book.save(content)
    files = {"table": ("hr.xlsx", content.getvalue())}
    assert "under your own headings" in web.post("/import", files=files).text
    assert "not in this file stay as they are: 1" in web.post("/import", files=files, columns="Payroll ref=person").text
    web.api.post("/api/imports", files=files, params={"column": "Payroll ref=person"})
    web.api.post("/api/imports", files=files, params={"suspend_missing": True})
    assert (hub.store.people.get("7").card, hub.store.people.get("leaver").rules.suspended) == ("4211", True)
