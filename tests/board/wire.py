"""What the guest tells the host as it happens: MQTT messages, the relay's level, and some commands' output."""

import json
import re

from tests.board.machine import eventually


class Wire:
    """Sees only what is written after it was made."""

    def __init__(self, machine):
        self._machine = machine
        self._start = self._read = len(machine.wire)

    @property
    def text(self):
        return self._machine.wire[self._start :]

    @property
    def levels(self):
        return re.findall(r"relay (high|low)\n", self.text)

    def messages(self, topic):
        return [json.loads(payload) for payload in re.findall(rf"palmgate/front/{topic} (\{{.*\}})\n", self.text)]

    def expect(self, pattern):
        """Wait for the next match after the last one."""
        found = eventually(lambda: re.compile(pattern).search(self._machine.wire, self._read), pattern)
        self._read = found.end()
        return found

    def event(self, *kinds, **fields):
        """Wait for an event of one of these types, with these fields."""

        def first():
            events = (event for event in self.messages("event") if event["event_type"] in kinds)
            return next((event for event in events if fields.items() <= event.items()), None)

        return eventually(first, f"an event of {kinds} with {fields}")

    def health(self, **fields):
        eventually(lambda: any(fields.items() <= each.items() for each in self.messages("health")), f"health {fields}")
