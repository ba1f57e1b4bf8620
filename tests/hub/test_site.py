"""Whole sites: separate processes, and Mosquitto with TLS and ACLs as `hub init` wrote them."""

import base64
import csv
import os
import random
import re
import shutil
import time
from dataclasses import replace

import numpy as np
import pytest

from edge.core.event import EventType
from edge.core.person import Person
from edge.core.reasons import Audit, Unlocking
from edge.core.rules import Rules
from edge.store.event_log import EventFilter
from firmware_bridge.files import read_frame
from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit
from tests.hub.site import contents, kill
from tests.made_up_palms import made_up_palm
from tests.mosquitto import eventually

KILLS = int(os.environ.get("PALMGATE_SYNC_KILLS", "6"))


def camera_at(site, name):
    camera = SimulatedCamera()
    site.enter_context(serving(site.state(name) / "bridge.sock", camera))
    return camera


def decision(daemon, show):
    """The daemon's next accept or denial."""

    def decisions():
        lines = [line.split("\t")[1:] for line in daemon.out.splitlines()]
        return [line for line in lines if line[0] in ("accept", "deny")]

    before = len(decisions())
    show()
    return eventually(lambda: decisions()[before:], 60)[0]


def reasons(store, event_type):
    return [event.reason for event in store.events.read(EventFilter(event_type=event_type))]


class Photographs:
    """A real palm in the place of a simulated hand. Each pose is one file."""

    def __init__(self, paths):
        self._paths = paths

    def frame(self, modality, pose, moment, shape):
        frame = read_frame(self._paths[pose], is_roi=False, geometry=None)
        noise = np.random.default_rng(moment).integers(0, 2, frame.pixels.shape, np.uint8)  # as a live sensor has
        return replace(frame, pixels=frame.pixels ^ noise)


@pytest.mark.parametrize("palms", ["simulated", "real"])
def test_a_palm_enrolled_at_one_door_opens_another_until_it_is_removed(site, palms, request):
    hand = SimulatedHand(1)
    if palms == "real":
        folder = request.getfixturevalue("real_palms") / "polyu-ccd-hand"
        rows = list(csv.DictReader((folder / "manifest.csv").read_text().splitlines()))
        rows = sorted((row for row in rows if row["palm"] == rows[0]["palm"]), key=lambda row: row["path"])
        hand = Photographs([folder / row["path"] for row in rows])
    site.start_broker()
    site.serve()
    watcher = site.client("hub", "watcher-client.pem")
    site.pair("front")
    site.pair("lab")
    cameras = {name: camera_at(site, name) for name in ("front", "lab")}
    for name in cameras if palms == "real" else ():  # the real pictures have no shape
        (site.state(name) / "config.toml").write_text('hand_check = "none"')
    doors = {name: site.start(name, "run") for name in cameras}
    hub, front, lab = map(site.store, ("hub", "front", "lab"))

    def shown(door, pose=4):
        return decision(doors[door], lambda: cameras[door].present(Visit(hand, Modality.IMAGE, pose, 6, 6)).wait(60))

    site.await_doors()
    enrol = site.start("hub", "hub", "enroll", "ada", "--name", "Augusta Lovelace", "--door", "front", "--doors", "all")
    enrol.says("sample 1 of 3")
    for pose in range(4):
        cameras["front"].present(Visit(hand, Modality.IMAGE, pose, 3, 6))
    assert enrol.status() == 0, enrol.err
    assert (shown("front"), front.people.count()) == (["deny", "unknown_palm", "-"], 0)

    site.do("hub", "hub", "confirm", "ada")
    eventually(lambda: lab.people.count() and front.people.count())
    assert shown("lab") == ["accept", "match", "ada"]
    (palm,) = hub.palms.of("ada")
    sealed = {store: store.database.value("SELECT templates FROM palms")[12:60] for store in (hub, front, lab)}

    assert site.do("hub", "remove", "ada").stdout == "Removed ada.\n"
    assert (front.people.count(), lab.people.count()) == (0, 0)
    assert shown("lab") == ["deny", "unknown_palm", "-"]
    for store, secret in sealed.items():
        assert not any(secret in path.read_bytes() for path in store.database.path.parent.glob("gallery.db*"))

    eventually(lambda: lab.events.backlog() == 0)
    at_hub = list(hub.events.read(EventFilter(terminal="lab")))
    assert at_hub == list(lab.events.read())
    assert at_hub[-1].clock_trusted
    seen = b"".join(message.payload for message in watcher.inbox)
    assert {message.topic.split("/", 2)[2] for message in watcher.inbox} >= {"sync/page", "response", "command", "log"}
    for secret in (b"Augusta Lovelace", palm.vector, *palm.samples):
        assert not any(
            form in seen for form in (secret[:48], base64.b64encode(secret)[:16], secret.hex()[:32].encode())
        )


def test_commands_are_obeyed_and_a_lockdown_waits_for_an_absent_door(site):
    site.start_broker()
    site.serve()
    site.pair("front")
    camera_at(site, "front")
    assert "Not yet signed for by front" in site.do("hub", "hub", "lockdown", "--all", status=1).stdout
    daemon, front = site.start("front", "run").says("camera is working"), site.store("front")
    eventually(front.stored_lockdown)
    assert "lockdown" in site.do("hub", "hub", "unlock", "front", status=1).stderr
    site.do("hub", "hub", "release", "front")
    site.do("hub", "hub", "replace-key")
    site.do("hub", "hub", "unlock", "front")
    (unlock,) = front.events.read(EventFilter(event_type=EventType.UNLOCK))
    assert (unlock.reason, bool(unlock.detail)) == (Unlocking.HUB_COMMAND, True)
    eventually(lambda: "\tunlock\thub_command" in daemon.out)
    enrol = site.start("hub", "hub", "enroll", "ada", "--door", "front").says("sample 1 of 3")
    assert enrol.stop() == 1
    site.start("hub", "hub", "enroll", "bo", "--door", "front").says("sample 1 of 3")
    checks = site.start("hub", "hub", "selftest", "front")
    assert checks.status() in (0, 1)
    assert "passed" in checks.out


def test_a_lone_terminals_people_are_adopted_and_clashes_are_asked_about(site, hands):
    for state, people in {"hub": {"ada": 1, "bo": 2}, "front": {"a-lovelace": 1, "bo": 3, "cy": 4}}.items():
        poses = (0, 1, 2) if state == "hub" else (3, 4, 5)
        rows = [f"{person},{path},all" for person, hand in people.items() for path in hands.samples(hand, poses=poses)]
        (site.folder / "people.csv").write_text("\n".join(["person,path,doors", *rows]))
        site.do(state, "enroll", "--csv", site.folder / "people.csv")
    assert "hub adopt front" in site.pair("front").stderr
    assert "paired" in site.do("front", "enroll", "di", hands.probe(5), status=2).stderr
    site.start_broker()
    site.serve()
    site.start("front", "run")
    hub, front = site.store("hub"), site.store("front")
    own = contents(front)
    eventually(lambda: front.people.get("ada"))
    assert contents(front)["bo"] == own["bo"]

    asked = site.do("hub", "hub", "adopt", "front", status=1)
    assert asked.stdout == "Adopted cy.\n"
    assert "the palm belongs to ada" in asked.stderr
    assert "has that id too" in asked.stderr
    site.do("hub", "hub", "adopt", "front", "--same", "a-lovelace=ada", "--rename", "bo=bo2")

    eventually(lambda: contents(front) == contents(hub))
    assert {person: len(palms) for person, (_, palms) in contents(hub).items()} == {
        "ada": 2,
        "bo": 1,
        "bo2": 1,
        "cy": 1,
    }
    assert contents(hub)["bo2"] == (Person("bo2", rules=Rules(doors=("front",))), own["bo"][1])
    assert site.lines("front", "identify", hands.probe(4, pose=0))[0]["person"] == "cy"


def test_a_plain_broker_serves_too_and_a_replay_waits_for_the_hub(site, hands, mosquitto):
    mosquitto.start()
    site.do("hub", "enroll", "ada", "--doors", "all", *hands.samples(1))
    site.pair("front")
    site.start("hub", "hub", "serve", "--broker", mosquitto.url).says("Serving")
    (site.folder / "probes").mkdir()
    shutil.copy(hands.probe(1), site.folder / "probes")
    replay = site.do("front", "run", "--replay", site.folder / "probes", "--broker", mosquitto.url)
    assert replay.stdout.endswith("\taccept\tmatch\tada\n")
    assert [line["terminal"] for line in site.lines("hub", "events", "--type", "accept")] == ["front"]
    assert "Not yet signed for by front (offline" in site.do("hub", "remove", "ada").stdout


def test_the_broker_keeps_each_terminal_to_its_own_topics_and_refuses_a_removed_one(site):
    for name in ("front", "lab", "stolen"):
        site.pair(name)
    site.do("hub", "hub", "remove-terminal", "stolen")
    site.start_broker()
    lab, hub = site.client("lab", "pairing-client.pem"), site.client("hub", "hub-client.pem")
    for topic in ("front/command", "front/sync/pull", "front/event", "lab/command"):
        lab.publish(f"palmgate/{topic}", b"x", qos=1)
        assert lab.codes.get(timeout=10) == "Not authorized"
    for door, code in (("front", "Not authorized"), ("lab", "Success")):
        lab.publish(f"homeassistant/device/{door}/config", b"x", qos=1)
        assert lab.codes.get(timeout=10).replace("No matching subscribers", "Success") == code
    for door in ("front", "lab"):
        hub.publish(f"palmgate/{door}/command", b"x")
    assert [message.topic for message in eventually(lambda: lab.inbox)] == ["palmgate/lab/command"]
    site.start("stolen", "run").says("No link")
    eventually(lambda: re.search("revoked|verify failed", (site.folder / "mosquitto.log").read_text()))


def test_home_assistant_can_forget_a_terminal_and_write_nothing_else(site):
    site.pair("lab")
    site.start_broker()
    lab, watcher = site.client("lab", "pairing-client.pem"), site.client("hub", "watcher-client.pem")
    lab.publish("homeassistant/device/lab/config", b"{}", retain=True)
    eventually(lambda: watcher.inbox)
    for topic in ("palmgate/lab/command", "palmgate/lab/event", "homeassistant/switch/lab/config"):
        watcher.publish(topic, b"x", qos=1)
        assert watcher.codes.get(timeout=10) == "Not authorized"
    watcher.publish("homeassistant/device/lab/config", b"", qos=1, retain=True)
    assert watcher.codes.get(timeout=10) == "Success"
    watcher.subscribe("homeassistant/#")  # which brings whatever is still retained
    watcher.publish("homeassistant/status", b"online")
    eventually(lambda: watcher.inbox[-1].payload == b"online")
    assert not any(message.retain for message in watcher.inbox)


def test_bad_messages_through_the_broker_change_nothing_and_are_logged(site):
    site.start_broker()
    server = site.serve()
    site.pair("front")
    site.pair("lab")
    watcher = site.client("hub", "watcher-client.pem")
    daemon, _ = site.start("front", "run"), site.start("lab", "run")
    site.await_doors()
    for door in ("front", "lab"):
        site.do("hub", "hub", "unlock", door)
    server.stop()
    heard = {message.topic.removeprefix("palmgate/"): message.payload for message in watcher.inbox}
    unlock, front = heard["front/command"], site.store("front")
    before = len(reasons(front, EventType.REFUSED))
    forger = site.client("hub", "hub-client.pem")  # the broker lets it write, but it has no signing key
    payloads = [b'{"type":"unlock"}', unlock[:-70] + b"x" + unlock[-69:], bytes(300_000), heard["lab/command"]]
    for payload in (*payloads, heard["lab/sync/pull"]):
        forger.publish("palmgate/front/command", payload)
    forger.publish("palmgate/front/command", unlock, retain=True)
    eventually(lambda: len(reasons(front, EventType.REFUSED)) == before + 6)
    daemon.stop()
    site.start("front", "run").says("retained")
    eventually(lambda: len(reasons(front, EventType.REFUSED)) == before + 7)
    assert reasons(front, EventType.REFUSED)[before:] == [
        *["bad_signature", "bad_signature", "oversized_message", "misdirected_message", "misdirected_message"],
        *["replayed_message", "retained_message"],
    ]
    assert reasons(front, EventType.UNLOCK) == ["hub_command"]


def test_killing_any_process_at_random_ends_in_the_hubs_exact_gallery(site):
    chance = random.Random(7)
    hub = site.store("hub")

    def change(count):
        with hub.database.transaction():
            for _ in range(count):
                person, luck = f"p{chance.randrange(3000)}", chance.random()
                if luck < 0.2:
                    hub.people.remove(person)
                    continue
                hub.people.put(
                    Person(person, f"N{luck}", rules=Rules(("lab",) if luck > 0.9 else None, suspended=luck < 0.3))
                )
                hub.palms.keep(person, lambda _: chance.random() < 0.5)
                hub.palms.add(person, made_up_palm(chance))

    site.pair("front")
    front = site.store("front")
    starts = {
        "broker": lambda: site.start_broker() or site.broker,
        "hub": lambda: site.start("hub", "hub", "serve").popen,
        "front": lambda: site.start("front", "run").popen,
    }
    running = {name: start() for name, start in starts.items()}
    for victim in (name for _ in range(KILLS // 3) for name in chance.sample(list(starts), 3)):
        before = front.meta.get("position")
        change(500)
        eventually(lambda before=before: front.meta.get("position") != before, 60)
        time.sleep(0.15 * chance.random())
        kill(running[victim])
        running[victim] = starts[victim]()
    wanted = contents(hub, "front")
    eventually(lambda: contents(front) == wanted, 60)


def test_a_restored_hub_brings_back_nobody_and_strands_no_terminal(site):
    secret, backup = site.folder / "passphrase", site.folder / "backup"
    secret.write_text("several long words")
    hub = site.store("hub")
    for person in ("ada", "bo", "cy"):
        hub.people.put(Person(person))
    site.pair("front")
    site.do("hub", "backup", backup, "--passphrase-file", secret)
    site.start_broker()
    server, front = site.serve(), site.store("front")
    site.start("front", "run")
    eventually(lambda: front.people.count() == 3, 60)
    site.do("hub", "remove", "ada")
    assert site.do("hub", "suspend", "bo").stdout == "Suspended bo.\n"
    assert "stays blocked" in site.do("front", "remove", "cy").stdout
    eventually(lambda: front.people.get("bo").rules.suspended)
    server.stop()
    hub.close()
    shutil.rmtree(site.state("hub"))
    said = site.do("hub", "restore", backup, "--passphrase-file", secret).stdout
    assert ("3 people from the backup of 20" in said, "may have been undone" in said) == (True, True)
    hub = site.store("hub")
    assert hub.people.get("ada")
    assert [event.terminal for event in hub.events.read(EventFilter(event_type=EventType.RESTORED))] == ["hub"]
    hub.people.put(Person("di"))
    site.serve()
    eventually(lambda: front.people.get("ada") or front.people.get("di"))
    assert list(contents(front)) == ["bo", "di"]
    handed_back = [event.person for event in hub.events.read() if event.reason is Audit.HANDED_BACK]
    assert handed_back == ["ada", "bo"]
    assert site.lines("hub", "hub", "terminals")[0]["blocked"] == ["cy"]
    site.do("hub", "hub", "unblock", "front", "cy")
    eventually(lambda: contents(front) == contents(hub))
    assert {person: record.rules.suspended for person, (record, _) in contents(hub).items()} == {
        "bo": True,
        "cy": False,
        "di": False,
    }
