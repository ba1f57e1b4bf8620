"""Trying each of the door's inputs and outputs, with an installer who says what happened."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass
from typing import Protocol

from edge.core.hardware import INPUTS, OUTPUTS, DoorSettings
from edge.door.indicator import Signal
from edge.terminal.hardware.controller import POLL_SECONDS
from edge.terminal.hardware.controller_client import ControllerClient
from edge.terminal.hardware.controller_protocol import ShowDecision
from edge.terminal.hardware.pins import open_pins

SWITCH_SECONDS = 30.0  # to walk to a switch and work it

_QUESTIONS = {"green_led": "Is the green LED {}?", "red_led": "Is the red LED {}?", "buzzer": "Is the buzzer {}?"}
_SWITCHES = {  # how it rests, whether it is closed then, and how to work it
    "exit_button": ("Leave the exit button alone", False, "Press the exit button"),
    "contact": ("Shut the door", True, "Open the door"),
    "tamper": ("Shut the case", True, "Open the case"),
}
_POLARITY = "add it to `invert` or take it out, or check its wires"
_DEAD = "check its wires and its line number"


class Installer(Protocol):
    def ask(self, question: str) -> bool: ...

    def tell(self, instruction: str) -> None: ...


@dataclass(frozen=True, slots=True)
class WiringCheck:
    settings: DoorSettings
    installer: Installer
    log_unlock: Callable[[], object]  # called before the relay is released; if it raises, nothing is

    def checks(self) -> Iterator[tuple[str, str | None]]:
        """Each wired line's name, and what is wrong with it."""
        for name in self.settings.lines:
            check = self._switch if name in INPUTS else self._relay if name == OUTPUTS[0] else self._output
            yield name, check(name)

    def _relay(self, name: str) -> str | None:
        """Through a controller of its own, so that the door locks again whatever becomes of this command."""
        wired = self.settings
        alone = DoorSettings(wired.chip, wired.simulate, wired.relay, invert=wired.invert & {"relay"})
        with ControllerClient(alone) as door:
            if not self.installer.ask("Is the lock locked?"):
                return f"it is not locked at rest: {_POLARITY}"
            if not self.installer.ask(f"Release the lock for {alone.pulse_seconds:g} s?"):
                return "it was not tried"
            self.log_unlock()
            door.send(ShowDecision(time.monotonic(), Signal.ACCEPTED.name, pulse=True))
            return None if self.installer.ask("Did it release?") else f"it does not release: {_DEAD}"

    def _output(self, name: str) -> str | None:
        with closing(open_pins(self.settings, [name])) as pins:
            if not self.installer.ask(_QUESTIONS[name].format("off")):
                return f"it is on at rest: {_POLARITY}"
            pins.write({name: True})
            return None if self.installer.ask(_QUESTIONS[name].format("on")) else f"it stays off: {_DEAD}"

    def _switch(self, name: str) -> str | None:
        rest, closed_at_rest, work = _SWITCHES[name]
        with closing(open_pins(self.settings, [name])) as pins:
            if not self.installer.ask(f"{rest}. Ready?"):
                return "it was not tried"
            if pins.read()[name] != closed_at_rest:
                return f"it reads as {'open' if closed_at_rest else 'pressed'} at rest: {_POLARITY}"
            self.installer.tell(f"{work} within {SWITCH_SECONDS:g} s.")
            deadline = time.monotonic() + SWITCH_SECONDS
            while pins.read()[name] == closed_at_rest:
                if time.monotonic() > deadline:
                    return f"it never changed: {_DEAD}"
                time.sleep(POLL_SECONDS)
        return None
