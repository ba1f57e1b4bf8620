"""Follows docs/install.md: types each of its commands as written, and does what the command then asks."""

import re
import time

from tests.board import config
from tests.board.board import MEMBERS_HAND
from tests.board.disks import PROJECT
from tests.board.machine import PATIENCE_SECONDS, eventually
from tests.board.pictures import PROBE, SAMPLES

PASSWORD = "four plain random words"


def commands(heading):
    section = (PROJECT / "docs/install.md").read_text().split(f"# {heading}\n")[1].split("\n#")[0]
    return [
        line.strip() for block in re.findall(r"```sh\n(.*?)```", section, re.S) for line in block.strip().split("\n")
    ]


def follow(board, heading):
    """The answer is each command's status and output."""
    return {line: type_in(board, line) for line in commands(heading)}


def type_in(board, line, clone="/srv/clone"):
    began, wire = time.monotonic(), board.watch()
    if " nano " in line:
        board.write("/usr/local/bin/nano", f"#!/bin/sh\ncat >\"$1\" <<'END'\n{config.text()}END\n")
        board.run("chmod +x /usr/local/bin/nano")
    ended = board.type_command(f"{{ {line}\n}}; status=$?; echo THE END; exit $status", clone)
    for words, person in PEOPLE.items():
        if words in line:
            person(board, wire)
    status, _ = eventually(ended, line, 3 * PATIENCE_SECONDS)
    if "install.sh" in line and "--uninstall" not in line:
        assert status == 0, wire.text
        compile_palmgate(board)
    print(f"{time.monotonic() - began:4.0f} s, status {status}: {line}")
    return status, wire.text


def compile_palmgate(board):
    """The guest's pip compiles nothing, because the libraries come compiled. This does the rest of its work."""
    board.run(
        'cd "$(dirname "$(realpath /usr/local/bin/palmgate)")"/../lib/python3*/site-packages\n'
        "grep -o '^[a-z].*\\.py,' palmgate-*.dist-info/RECORD | tr -d , | python3 -m compileall -q -i -; sync"
    )


def _try_wires(board, wire):
    switches = {"exit button": "exit_button", "door": "contact", "case": "tamper"}
    while (asked := wire.expect(r"([A-Z][^\n]*)\? \[y/n\]|(Press|Open) the ([a-z ]+) within|THE END"))[0] != "THE END":
        if asked[2]:
            board.switch(switches[asked[3]], closed=asked[2] == "Press")
            board.switch(switches[asked[3]], closed=asked[2] != "Press")
        else:
            board.keys("y\n" if _answer(board, wire, asked[1]) else "n\n")


def _answer(board, wire, question):
    if output := re.search(r"Is the (green LED|red LED|buzzer|lock) (on|off|locked)", question):
        name = output[1].lower().replace(" ", "_").replace("lock", "relay")
        return board.is_high(name) == (output[2] == "on")
    if "Did it release" in question:
        board.run("sleep 0.5")
        return "high" in wire.levels
    if shut := re.search(r"Shut the (door|case)", question):
        board.switch({"door": "contact", "case": "tamper"}[shut[1]], closed=True)
    return True


def _aim(board, wire):
    if wire.expect(r"no hand is in view|THE END")[0] != "THE END":
        board.show(MEMBERS_HAND)
        wire.expect(r"palm \d+% of frame")
        board.show_nothing()
        board.keys("\x03")


def _enrol(board, wire):
    poses = iter([*SAMPLES, PROBE])
    while (prompt := wire.expect(r"Show your palm|Got it|could not be used|other hand too|THE END")[0]) != "THE END":
        if prompt == "Show your palm":
            board.show(MEMBERS_HAND, next(poses, PROBE))
        else:
            board.show_nothing()
        if prompt == "other hand too":
            board.keys("n\n")


def _choose_password(board, wire):
    while wire.expect(r"Password: |confirmation: |THE END")[0] != "THE END":
        board.keys(f"{PASSWORD}\n")


PEOPLE = {
    "palmgate wiring": _try_wires,
    "palmgate aim": _aim,
    "palmgate enroll": _enrol,
    "operator add": _choose_password,
}
