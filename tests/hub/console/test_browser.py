"""Headless Chromium against real processes: a hub with its console, Mosquitto, and two terminals."""

import os
import re
import time

import httpx
from playwright.sync_api import expect

from edge.core.event import EventType
from edge.store.event_log import EventFilter
from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit
from tests.hub.console.browsing import sign_in, twice, violations
from tests.mosquitto import eventually

NAME, PASSWORD = '<img src=x onerror="alert(1)"> Zoë', "a long test password"


def test_a_person_enrolled_at_one_door_opens_the_other_until_erased(site, page):
    (site.state("hub") / "config.toml").write_text("[console]\nport = 0\n")
    (site.folder / "password").write_text(f"{PASSWORD}\n")
    site.start_broker()
    hub = site.serve().says("once there is an operator")
    site.do(
        "hub",
        "hub",
        "operator",
        "add",
        "manager",
        "--role",
        "administrator",
        "--password-file",
        site.folder / "password",
    )
    address = re.search(r"is at (\S+)", hub.says("The console is at").err)[1]
    complaints, questions, requests = [], [], []
    page.on("console", lambda message: complaints.append(message.text))
    page.on("pageerror", complaints.append)
    page.on("request", lambda request: requests.append(request.url))
    page.on("dialog", lambda dialog: (questions.append(dialog.message), dialog.accept()))

    def press(name, within=page):
        within.get_by_role("button", name=name, exact=True).or_(
            within.get_by_role("link", name=name, exact=True)
        ).click()

    def sees(text):
        expect(page.locator("main")).to_contain_text(text)

    def show(door, pose):
        cameras[door].present(Visit(SimulatedHand(1), Modality.IMAGE, pose, 6, 6))

    page.goto(address)
    page.get_by_label("Name").fill("manager")
    page.get_by_label("Password").fill(PASSWORD)
    press("Sign in")
    press("Pair a door")
    cameras = {door: SimulatedCamera() for door in ("front", "lab")}
    terminals = {}
    for door, camera in cameras.items():
        page.get_by_label("Door's name").fill(door)
        press("Pair")
        sees(f"The file for {door}")
        with page.expect_download() as download:
            press("Download the pairing file")
        site.do(door, "pair", download.value.path())
        site.enter_context(serving(site.state(door) / "bridge.sock", camera))
        terminals[door] = site.start(door, "run")
    press("Doors")
    expect(page.get_by_text("Working", exact=True)).to_have_count(2)
    twice(page, page.get_by_role("region", name="lab").get_by_role("button", name="Unlock once"))
    sees("Unlocked lab.")

    press("People")
    press("Add a person")
    page.locator("[name=name]").fill(NAME)
    page.locator("[name=person]").fill("007")
    page.get_by_label("Every door").check()
    press("Add")
    press("Enrol a palm")
    page.get_by_label("front").check()
    page.get_by_label("Date of consent").fill("2027-01-04")
    twice(page, page.get_by_role("button", name="Start"))
    press("Doors")
    sees("Enrolling, so nobody gets in")
    press("Follow the enrolment")
    for pose, prompt in enumerate(("sample 1 of 3", "sample 2 of 3", "sample 3 of 3", "a last check")):
        sees(prompt)
        expect(page.locator(".steps .done")).to_have_count(pose)
        show("front", pose)
    sees("Was it")
    assert violations(page) == []
    twice(page, page.get_by_role("button", name="Yes, confirm"))
    sees("1 palm enrolled")

    lab = site.store("lab")
    eventually(lambda: lab.palms.of("007"))
    press("Events")
    show("lab", 4)
    expect(page.get_by_role("row").filter(has_text="Accepted")).to_contain_text(
        re.compile(rf"lab.*{re.escape(NAME)}", re.S)
    )
    expect(page.get_by_role("row").filter(has_text="Unlocked")).to_contain_text("manager (console)")

    page.get_by_role("link", name=NAME).first.click()
    press("Erase")
    press("Erase for good")
    sees("Erased 007.")
    eventually(lambda: lab.people.count() == 0)
    press("Events")
    show("lab", 4)
    expect(page.get_by_role("row").filter(has_text="Denied")).to_contain_text(re.compile("lab.*is not enrolled", re.S))
    expect(page.locator("main")).not_to_contain_text("Zoë")

    assert len(list(lab.events.read(EventFilter(event_type=EventType.UNLOCK)))) == 1
    press("Doors")
    press("Pair a door")
    page.get_by_label("Terminal", exact=True).select_option("lab")
    press("Remove")
    terminals["lab"].says("has removed this terminal")

    assert (complaints, questions[:-1]) == ([], ["Open lab now?"] * 2)
    assert all(url.startswith(address) for url in requests)

    press("Events")
    assert hub.stop() == 0
    expect(page.locator("#stale")).to_be_visible()
    (site.state("hub") / "config.toml").write_text(f"[console]\nport = {address.rpartition(':')[2]}\n")
    site.serve()
    sign_in(page, PASSWORD)
    expect(page).to_have_url(f"{address}/events")


def unhurried(condition, pause=0.3):
    """The demo's cameras and broker share a process with its console, so constant asking would starve them."""
    eventually(lambda: condition() or time.sleep(pause), 60)


def test_the_demo_serves_two_doors_that_decide_and_leaves_nothing_behind(spawn, tmp_path):
    scratch = tmp_path / "scratch"
    scratch.mkdir()
    demo = spawn("demo", "--console", env=os.environ | {"TMPDIR": str(scratch)}).says("Ctrl-C")
    address, password = re.search(r"Open (\S+) .* (\S+)$", demo.out).groups()
    with httpx.Client(base_url=address, trust_env=False, follow_redirects=True, timeout=60) as client:
        csrf = re.search(
            r'"csrf" value="(.+?)"', client.post("/sign-in", data={"name": "demo", "password": password}).text
        )
        unhurried(lambda: (text := client.get("/doors").text).count("Working") == text.count("Up to date") == 2)
        accepts = "/events.csv?door=front&type=accept&person=0008"
        before = client.get(accepts).text
        hand = {"csrf": csrf[1], "hand": "Member 8's hand", "door": "front"}
        # On a busy machine the simulated camera can stall and lose a visit, so the hand is shown until it gets in.
        unhurried(lambda: client.post("/demo", data=hand).is_success and client.get(accepts).text != before, pause=2)

        made = client.post("/account/tokens", data={"csrf": csrf[1], "name": "payroll", "role": "administrator"})
        client.headers["Authorization"] = "Bearer " + re.search(r"palmgate_[\w-]+", made.text)[0]
        client.post("/api/doors/lab/lockdown")
        unhurried(lambda: client.get("/api/doors").json()[1]["lockdown"])
        answers = [client.post(f"/api/doors/lab/{order}") for order in ("unlock", "release", "unlock", "selftest")]
        assert [answer.status_code for answer in answers] == [409, 200, 200, 200]
        assert answers[-1].json()["checks"]
        assert {door["terminal"] for door in client.get("/api/trends").json()["doors"]} == {"front", "lab"}
        (unlock,) = client.get("/api/events?event_type=change&reason=ordered&count=1").json()["events"]
        assert unlock["detail"] == "unlock at lab, by payroll (API)"
    assert (demo.stop(), list(scratch.iterdir())) == (0, [])
