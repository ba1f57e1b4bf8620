"""A door's GPIO lines: through gpiod 2, or as files where there is no board. Both raise OSError."""

import errno
import fcntl
import os
import time
from collections.abc import Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from firmware_bridge.door_io.chips import Chip

CONSUMER = "palmgate"


@dataclass(frozen=True, slots=True)
class Line:
    offset: int
    is_output: bool
    active_low: bool


class Outputs(Protocol):
    def write(self, active: Mapping[str, bool]) -> None:
        """Outputs that are not wired are ignored."""


class Pins(Outputs, Protocol):
    """Held by one process at a time. Outputs are born inactive and pulled that way, and inputs are pulled up."""

    def read(self) -> dict[str, bool]:
        """Whether each input is active."""

    def close(self) -> None:
        """Make every output inactive, and let go."""


class GpioPins:
    def __init__(self, chip: Chip, lines: Mapping[str, Line]) -> None:
        import gpiod
        from gpiod.line import Bias, Direction, Value

        def settings(line: Line) -> gpiod.LineSettings:
            """The kernel sets an output's direction and level in one step. A line keeps its bias once it is freed."""
            return gpiod.LineSettings(
                Direction.OUTPUT if line.is_output else Direction.INPUT,
                bias=Bias.PULL_DOWN if line.is_output and not line.active_low else Bias.PULL_UP,
                active_low=line.active_low,
                output_value=Value.INACTIVE,
            )

        self._values = (Value.INACTIVE, Value.ACTIVE)
        self._outputs = {name: line.offset for name, line in lines.items() if line.is_output}
        self._inputs = {name: line.offset for name, line in lines.items() if not line.is_output}
        self._request = gpiod.request_lines(
            str(chip.path), {line.offset: settings(line) for line in lines.values()}, CONSUMER
        )

    def read(self) -> dict[str, bool]:
        return {name: self._request.get_value(offset) is self._values[True] for name, offset in self._inputs.items()}

    def write(self, active: Mapping[str, bool]) -> None:
        for name in active.keys() & self._outputs.keys():
            self._request.set_value(self._outputs[name], self._values[active[name]])

    def close(self) -> None:
        with self._request:
            self.write(dict.fromkeys(self._outputs, False))


class FilePins:
    """A file for each line, named by its number. Like a Pi's, an output keeps its level when its process dies.

    An output's file gains a row at each change: the level, 0 or 1, and the monotonic time. An input is high unless
    its file begins with 0.
    """

    def __init__(self, folder: Path, lines: Mapping[str, Line]) -> None:
        self._folder = folder
        self._lines = lines
        self._active: dict[str, bool] = {}
        with ExitStack() as stack:
            self._outputs = {
                name: stack.enter_context((folder / str(line.offset)).open("ab", buffering=0))
                for name, line in lines.items()
                if line.is_output
            }
            try:
                for file in self._outputs.values():
                    fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            except BlockingIOError:
                raise OSError(errno.EBUSY, os.strerror(errno.EBUSY)) from None
            self.write(dict.fromkeys(self._outputs, False))
            self._files = stack.pop_all()

    def read(self) -> dict[str, bool]:
        return {name: self._is_low(line) == line.active_low for name, line in self._lines.items() if not line.is_output}

    def write(self, active: Mapping[str, bool]) -> None:
        for name in active.keys() & self._outputs.keys():
            if self._active.get(name) != active[name]:
                self._active[name] = active[name]
                self._outputs[name].write(
                    b"%d %.3f\n" % (active[name] != self._lines[name].active_low, time.monotonic())
                )

    def close(self) -> None:
        with self._files:
            self.write(dict.fromkeys(self._outputs, False))

    def _is_low(self, line: Line) -> bool:
        file = self._folder / str(line.offset)
        return file.exists() and file.read_bytes().startswith(b"0")
