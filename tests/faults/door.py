"""A terminal with a camera, a relay and an exit button, whose commands are real processes."""

import os
from contextlib import ExitStack
from itertools import count

from edge.store.store import Store
from edge.system.state_folder import StateFolder
from firmware_bridge.server import serving
from tests.faults.palms import Camera
from tests.hub.site import kill
from tests.mosquitto import eventually
from tests.pins import Board
from tests.processes import PALMGATE, Process


class Door(ExitStack):
    """`program` is how its commands are started, and `seen` is where this process finds their state folder."""

    def __init__(self, folder, state, *, program=(PALMGATE,), seen=None, pulse=0.1):
        super().__init__()
        self.folder, self.state, self.seen = folder, state, seen or state
        self.program = program
        self.board = Board(folder / "pins")
        self.camera = Camera()
        self.daemon = None
        self.pids = []  # of every command that it has started
        self._numbers = count()
        self.seen.mkdir(exist_ok=True)
        (self.seen / "config.toml").write_text(
            'hand_check = "none"\n' + self.board.toml(f"pulse_seconds = {pulse}", "slow_down_after = 1000")
        )
        self.enter_context(serving(self.seen / "bridge.sock", self.camera))

    def store(self):
        return Store.open(StateFolder(self.state))

    def start(self, *arguments, program=None):
        process = Process(
            [*arguments, "--state", self.state],
            self.folder / f"door-{next(self._numbers)}",
            program=program or self.program,
            env=os.environ | {"PYTHONUNBUFFERED": "1"},
        )
        self.callback(kill, process.popen)
        self.pids.append(process.popen.pid)
        return process

    def do(self, *arguments, status=0, program=None):
        process = self.start(*arguments, program=program)
        assert process.status() == status, process.err
        return process

    def run(self, *arguments, says="The camera is working"):
        self.daemon = self.start("run", *arguments).says(says)
        return self.daemon

    def announced(self):
        """The type, reason and person of each event that the daemon has printed."""
        return [tuple(line.split("\t")[1:]) for line in self.daemon.out.split("\n")[:-1]]

    def decide(self, who):
        """The reason for the decision on a palm."""
        before = len(self.announced())
        self.camera.show(who)
        return eventually(lambda: [why for kind, why, _ in self.announced()[before:] if kind in ("accept", "deny")])[0]

    def pulses(self):
        return self.board.levels().count(1)

    def rests(self):
        eventually(lambda: self.board.levels()[-1] == 0)

    def admits(self, who):
        """The relay pulses once for this palm."""
        before = self.pulses()
        assert self.decide(who) == "match"
        eventually(lambda: self.pulses() == before + 1)
        self.rests()

    def lets_out(self):
        before = self.pulses()
        self.board.press_exit()
        assert self.pulses() == before + 1
        self.rests()
