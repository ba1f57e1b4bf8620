"""Records what a release stores, with simulated palms: `PYTHON -P tests/released/record.py FOLDER`.

PYTHON is that of the release's own environment. Only its command and its simulator are used, with Mosquitto.
"""

import base64
import json
import shutil
import subprocess
import sys
import tempfile
import time
from contextlib import ExitStack, chdir
from pathlib import Path

from PIL import Image

from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand
from firmware_bridge.simulator.hand import GEOMETRY

PALMGATE = Path(sys.executable).with_name("palmgate")
PORT = 18883
DEPTH = ("--depth", "--depth-unit", GEOMETRY.depth_unit, "--focal-length", GEOMETRY.focal_length)
HANDS = {"007": 1, "depth": 2, "leaver": 3, "paused": 4, "stranger": 5, "own": 6}
PEOPLE = """\
person,name,card,consent,doors,schedule,valid_from,valid_until,suspended
007,Zoë Núñez,004211,2026-03-01,"front,lab",,,,
paused,,,,,,,,yes
nights,,18446744073709551615,,lab,Fri 22:00-06:00; Hol 10:00-14:00,2026-01-01,2099-12-31,
late,,,,,Mon-Fri 09:00-06:30,,,
nowhere,,,,none,never,,,
"""
CONFIG = """\
terminal = "front"
false_accept_rate = 1e-6
trust_system_clock = true

[log]
retention_days = 36500

[camera]
source = "v4l2-ctl"
device = "/dev/video2"
format = "z16"
arguments = ["--set-ctrl=laser_power=150"]
depth_unit = 0.1
focal_length = 640.0

[door]
chip = "/dev/gpiochip0"
relay = 17
exit_button = 5
contact = 6
invert = ["relay"]
unlocked_hours = "Sat 09:00-13:00"

[osdp]
port = "/dev/ttyUSB0"
insecure_no_secure_channel = true

[mqtt]
prefix = "site/doors"
"""


def do(state, *arguments, check=True):
    command = [PALMGATE, *map(str, arguments), "--state", state]
    return subprocess.run(command, check=check, stdout=subprocess.PIPE, text=True, stdin=subprocess.DEVNULL).stdout


def picture(person, pose):
    modality = Modality.DEPTH if person == "depth" else Modality.IMAGE
    Image.fromarray(SimulatedHand(HANDS[person]).frame(modality, pose).pixels).save(path := f"{person}-{pose}.png")
    return path


def enrol(state, person):
    do(state, "enroll", person, *(picture(person, pose) for pose in range(3)), *DEPTH * (person == "depth"))


def fill(state):
    for person in ("007", "depth", "leaver", "paused"):
        enrol(state, person)
    do(state, "rules", "--csv", "people.csv")
    do(state, "site", "--time-zone", "Europe/Paris", "--add-holiday", "2026-12-25")


def await_doors():
    while any(door["lag"] or not door["online"] for door in lines("hub", "hub", "terminals")):
        time.sleep(0.2)


def lines(state, *arguments):
    return [json.loads(line) for line in do(state, *arguments, "--json").splitlines()]


def run_site(stack, traffic):
    """A door follows the hub through its first sync, a removal, an unlock and an enrolment."""

    def start(*command, **options):
        process = stack.enter_context(subprocess.Popen(command, **options))
        stack.callback(process.terminate)

    start(shutil.which("mosquitto", path="/usr/sbin"), "-c", "hub/mosquitto.conf")
    time.sleep(1)
    login = ("--cafile", "hub/ca.pem", "--cert", "hub/watcher-client.pem", "--key", "hub/watcher-client.pem")
    start("mosquitto_sub", "-p", str(PORT), *login, "-t", "palmgate/#", "-F", "%t %x", stdout=traffic)
    start(PALMGATE, "hub", "serve", "--state", "hub")
    start(PALMGATE, "bridge", "--simulate", "image", "--hand", "7", "--state", "paired")
    start(PALMGATE, "run", "--state", "paired")
    await_doors()
    do("hub", "remove", "leaver")
    do("hub", "hub", "unlock", "front")
    do("hub", "hub", "enroll", "waiting", "--door", "front", "--name", "Waits")
    await_doors()


def record(out):
    Path("people.csv").write_text(PEOPLE)
    Path("passphrase").write_text("several random words\n")
    Path("probes").mkdir()
    for person in HANDS:
        shutil.move(picture(person, 3), f"probes/{person}.png")

    fill("lone")
    Path("lone/config.toml").write_text('terminal = "front"\ntrust_system_clock = true\n')
    do("lone", "run", "--replay", "probes")
    do("lone", "remove", "leaver")
    do("lone", "backup", "lone.backup", "--passphrase-file", "passphrase")

    do("hub", "hub", "init", "--port", PORT)
    Path("hub/config.toml").write_text("trust_system_clock = true\n[console]\nport = 0\n")
    fill("hub")
    do("hub", "hub", "operator", "add", "manager", "--password-file", "passphrase")
    Path("token").write_text(do("hub", "hub", "token", "add", "payroll"))
    enrol("paired", "own")
    do("hub", "hub", "add-terminal", "front", "--out", "front.json")
    do("paired", "pair", "front.json")
    with Path("traffic").open("w") as traffic, ExitStack() as stack:
        run_site(stack, traffic)
    do("paired", "remove", "paused")
    do("hub", "hub", "add-terminal", "lab", "--out", "lab.json")
    do("hub", "backup", "hub.backup", "--passphrase-file", "passphrase")

    heard = (line.split() for line in Path("traffic").read_text().splitlines())
    messages = [(topic, base64.b64encode(bytes.fromhex(data)).decode()) for topic, data in heard]
    sync = [each for each in messages if "/sync/" in each[0] or each[0].endswith(("/command", "/response"))]
    states = ("lone", "hub", "paired")
    shown = {state: {"people": lines(state, "list"), "events": lines(state, "events")} for state in states}
    out.mkdir()
    (out / "conversation.json").write_text(json.dumps(sync, indent=0) + "\n")
    (out / "shown.json").write_text(json.dumps(shown, indent=1, ensure_ascii=False) + "\n")
    (out / "config.toml").write_text(CONFIG)
    for folder in (*states, "probes"):
        shutil.copytree(folder, out / folder, ignore=shutil.ignore_patterns("*.lock", "*.sock", "clock.json"))
    for file in ("lone.backup", "hub.backup", "lab.json", "passphrase", "token"):
        shutil.copy(file, out)


if __name__ == "__main__":
    target = Path(sys.argv[1]).absolute()
    with tempfile.TemporaryDirectory(prefix="site-", dir="/srv") as scratch, chdir(scratch):
        record(target)
