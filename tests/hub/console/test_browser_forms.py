"""Chromium against the console alone: double clicks, the keyboard, accessibility, and a proxy."""

import os
import re
import shutil
import socket
import ssl
import subprocess
from datetime import UTC, datetime

import httpx
import pytest
from playwright.sync_api import expect

from edge.core import limits
from edge.core.event import EventType
from edge.core.person_update import PersonUpdate
from edge.demo.history import make_up_history
from edge.gallery.group_service import GroupService
from edge.hub.console.authentication import COOKIE
from edge.hub.doors import commands
from edge.hub.doors.pairing import add_terminal
from edge.store.event_log import EventFilter
from tests.hub.bench import enrol
from tests.hub.console.browsing import sign_in, twice, violations
from tests.hub.site import kill
from tests.mosquitto import eventually, free_port
from tests.needs import missing


@pytest.fixture
def visit(served, hub, page):
    add_terminal(hub, "front", "a test")
    enrol(hub.store, "ada")
    page.on("dialog", lambda dialog: dialog.accept())

    def visit(path):
        page.goto(f"{served.nobody.base_url}{path}")

    visit("/people")
    sign_in(page, served.password)
    expect(page.get_by_role("heading", level=1)).to_contain_text("People")
    return visit


def test_every_form_sent_twice_on_a_slow_link_acts_once(visit, served, hub, page, monkeypatch):
    monkeypatch.setattr(commands, "SEND_SECONDS", 0.05)
    password = {"[name=current]": served.password, "[name=new]": "another long one", "[name=again]": "another long one"}
    forms = [
        ("/doors/pair", {"[name=name]": "lab"}, "Pair", "The file for lab"),
        ("/doors", {}, "Lock down all", "Not in lockdown yet"),
        ("/doors", {}, "End all lockdowns", "is withdrawn"),
        ("/doors/pair", {"select": "lab"}, "Remove", "Removed lab."),
        ("/groups", {"[name=name]": "Days", "[name=hours]": "Mon"}, "Save the schedule", "Saved the schedule"),
        ("/groups", {}, "Remove", "Named schedules"),
        ("/group", {"[name=name]": "Staff"}, "Save", "Saved the group"),
        ("/group?name=Staff", {}, "Remove", "Removed the group"),
        ("/people/new", {"[name=person]": "bob"}, "Add", "Added bob"),
        ("/person?id=bob", {"[name=name]": "Bob"}, "Save", "Saved."),
        ("/person?id=bob", {}, "Suspend", "Bob is suspended"),
        ("/person?id=ada", {}, "Erase palm 1", "Erased palm 1"),
        ("/person/erase?id=bob", {}, "Erase for good", "Erased bob"),
        ("/site", {"[name=zone]": "Europe/Paris"}, "Save the time zone", "Saved."),
        ("/site", {"[name=days]": "30"}, "Save the days", "Saved."),
        ("/site", {"[name=first]": "2031-05-01"}, "Add the holiday", "2031-05-01"),
        ("/site", {}, "Remove", "Saved."),
        ("/account", {"[name=name]": "script"}, "Make a token", "Copy this token now"),
        ("/account", {}, "Revoke", "Revoked the token"),
        ("/import", {"[type=file]": "person\ncy\n"}, "Preview", "New: 1"),
        (None, {}, "Import 1 person", "Imported: 1 added"),
        ("/account", password, "Change password", "is changed"),
    ]
    for path, fields, button, outcome in forms:
        if path:
            visit(path)
        for selector, value in fields.items():
            field = page.locator(f"main {selector}:visible")
            if selector == "[type=file]":
                field.set_input_files({"name": "t.csv", "mimeType": "text/csv", "buffer": value.encode()})
            else:
                (field.select_option if selector == "select" else field.fill)(value)
        before = hub.store.events.last_seq()
        twice(page, page.get_by_role("button", name=button, exact=True).first)
        assert outcome in page.locator("main").inner_text(), button
        logged = [(event.reason, event.detail) for event in hub.store.events.after(before, 100)]
        assert len(logged) == len(set(logged)), button
    twice(page, page.get_by_role("button", name="Sign out"))
    expect(page.get_by_role("button", name="Sign in")).to_be_visible()


def test_the_main_work_by_keyboard_alone(visit, hub, page):
    def tab_to(text):
        for _ in range(80):
            page.keyboard.press("Tab")
            if page.evaluate(
                "(each => (each.labels?.[0] ?? each).innerText.trim())(document.activeElement)"
            ).startswith(text):
                return page.keyboard
        raise AssertionError(f"no {text}")

    def press(text):
        with page.expect_event("load"):
            tab_to(text).press("Enter")

    press("Add a person")
    tab_to("Name").type("Bob")
    tab_to("Id").type("bob")
    tab_to("front").press("Space")
    press("Add")
    press("Suspend")
    bob = hub.store.people.get("bob")
    assert (bob.name, bob.rules.doors, bob.rules.suspended) == ("Bob", ("front",), True)
    press("Erase")
    press("Erase for good")
    press("Doors")
    tab_to("Lock down all")
    tab_to("Lock down")
    add_terminal(hub, "back", "a test")
    expect(page.get_by_role("region", name="back")).to_be_visible()
    with page.expect_event("load"):
        page.keyboard.press("Enter")
    assert (hub.store.people.get("bob"), [door.name for door in hub.terminals.all() if door.lockdown]) == (
        None,
        ["front"],
    )


def test_each_page_passes_an_accessibility_check(visit, hub, page):
    GroupService(hub.people("a test")).put("Staff", {"front": "always"})
    GroupService(hub.people("a test")).set_schedule("Days", "Mon")
    hub.people("a test").change("ada", PersonUpdate(groups=("Staff",)))
    make_up_history(hub.store, ["front"], ["ada"], 200, 3, datetime.now(UTC))
    found = []
    for path in (
        *("/doors", "/doors/pair", "/people", "/people/new", "/person?id=ada", "/person/erase?id=ada", "/import"),
        *("/groups", "/group?name=Staff", "/who", "/enrol", "/enrol/door?id=ada", "/visitor", "/events", "/changes"),
        *("/attendance", "/trends", "/site", "/account", "/person?id=nobody", "/sign-in"),
    ):
        visit(path)
        found += violations(page)
    visit("/import")
    page.locator("[type=file]").set_input_files({"name": "t.csv", "mimeType": "text/csv", "buffer": b"person\ncy\n"})
    with page.expect_event("load"):
        page.get_by_role("button", name="Preview", exact=True).click()
    assert found + violations(page) == []


def test_a_session_that_ends_in_mid_form_changes_nothing_and_says_so(visit, served, hub, page):
    visit("/person?id=ada")
    page.locator("[name=name]").fill("Edited")
    (key,) = (cookie["value"] for cookie in page.context.cookies() if cookie["name"] == COOKIE)
    served.console.sessions.find(hub.store, key, 0).began -= limits.SESSION_SECONDS
    page.get_by_role("button", name="Save").click()
    sign_in(page, served.password)
    expect(page.locator("main")).to_contain_text("your last form was not sent")
    expect(page.locator("[name=name]")).to_have_value("Name of ada")


def test_unsaved_edits_are_asked_about_and_a_stopped_load_does_not_end_the_refresh(visit, hub, page):
    questions = []
    page.on("dialog", lambda dialog: questions.append(dialog.message))
    visit("/person?id=ada")
    page.locator("[name=name]").fill("Edited")
    page.get_by_role("button", name="Suspend").click()
    assert "not saved" in questions[0]

    visit("/doors")
    page.get_by_role("button", name="Lock down", exact=True).evaluate("button => { button.click(); setTimeout(stop) }")
    add_terminal(hub, "back", "a test")
    expect(page.get_by_role("region", name="back")).to_be_visible()


def test_behind_a_real_tls_proxy(start, hub, tmp_path):
    haproxy = shutil.which("haproxy", path=f"{os.environ['PATH']}:/usr/sbin") or missing("haproxy")
    served, port = start(tls_proxy="127.0.0.1"), free_port()
    (tmp_path / "proxy.cfg").write_text(f"""
global
    maxconn 20
listen console
    mode http
    bind 127.0.0.1:{port} ssl crt {hub.folder.path / "broker.pem"}
    http-request set-header X-Forwarded-Proto https
    option forwardfor
    server hub 127.0.0.1:{served.nobody.base_url.port}
""")
    proxy = subprocess.Popen([haproxy, "-q", "-db", "-f", tmp_path / "proxy.cfg"])
    trust, address = ssl.create_default_context(cafile=hub.folder.path / "ca.pem"), f"https://localhost:{port}"
    transport = httpx.HTTPTransport(verify=trust, local_address="127.0.0.2")
    try:
        with socket.socket() as probe:
            eventually(lambda: probe.connect_ex(("127.0.0.1", port)) == 0)
        with httpx.Client(base_url=address, transport=transport, follow_redirects=True, timeout=60) as client:
            client.headers["Origin"] = address
            doors = client.post("/sign-in", data={"name": "manager", "password": served.password})
            csrf = re.search(r'name="csrf" value="(.+?)"', doors.text)[1]
            assert "Added ada" in client.post("/people/new", data={"csrf": csrf, "person": "ada"}).text
            assert all(cookie.secure for cookie in client.cookies.jar)
    finally:
        kill(proxy)
    assert "manager, from 127.0.0.2" in [
        each.detail for each in hub.store.events.read(EventFilter(event_type=EventType.CHANGE))
    ]
