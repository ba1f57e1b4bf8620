"""What a person can do at the virtual board: show a hand, work a switch, read a level, type a command."""

import json
import shlex

from tests.board import config
from tests.board.machine import Machine
from tests.board.pictures import PROBE
from tests.board.wire import Wire

MEMBER, MEMBERS_HAND, STRANGERS_HAND = "007", 1, 2


class Board(Machine):
    def watch(self):
        return Wire(self)

    def show(self, hand, pose=PROBE):
        self.run(f"ln -sf /srv/pictures/{hand}-{pose}.film /run/showing")

    def show_nothing(self):
        self.run("ln -sf /srv/pictures/empty.film /run/showing")

    def present(self, hand):
        """Hold a hand to the camera until it is decided. The answer is the event's type, reason and person."""
        wire = self.watch()
        self.show(hand)
        event = wire.event("accept", "deny")
        self.show_nothing()
        self.run("sleep 1")  # the door must see it leave
        return event["event_type"], event["reason"], event["person"]

    def is_high(self, name):
        return self.run(f"cat /run/header/sim_gpio{config.LINES[name]}/value") == "1"

    def switch(self, name, *, closed):
        """A switch goes to ground. It is held for longer than the door's debounce."""
        self.run(f"echo pull-{'down' if closed else 'up'} >/run/header/sim_gpio{config.LINES[name]}/pull; sleep 0.3")

    def shut_door_and_case(self):
        """A simulated line forgets its switch whenever the door asks for its pull-up."""
        self.switch("contact", closed=True)
        self.switch("tamper", closed=True)

    def press_exit_button(self):
        self.switch("exit_button", closed=True)
        self.switch("exit_button", closed=False)

    def configure(self, **tables):
        """Change the config and restart, as the manual says. The answer watches from before the restart."""
        self.write(config.PATH, config.text(**tables))
        wire = self.watch()
        self.run("systemctl restart palmgate")
        return wire

    def rows(self, command):
        return [json.loads(line) for line in self.run(f"palmgate {command} --json 2>/dev/null").splitlines()]

    def unit(self, name, setting):
        return self.run(f"systemctl show --value --property={setting} {name}")

    def type_command(self, line, clone="/srv/clone"):
        """Start it at a terminal, as a user who has sudo. Its output goes to the wire, and `keys` answers it."""
        at_terminal = shlex.join(["script", "--quiet", "--return", "--command", line, "/dev/null"])
        return self.start(
            f"cd {clone}; rm -f /run/keyboard; mkfifo /run/keyboard\n"
            f"HOME=/home/installer TERM=dumb runuser -u installer -- {at_terminal} <>/run/keyboard >/dev/ttyS1"
        )

    def keys(self, text):
        self.write("/run/keyboard", text)
