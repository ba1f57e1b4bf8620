"""`palmgate demo`."""

import sys
from importlib.util import find_spec

import typer

from edge.cli import options
from edge.cli.options import EXIT_REFUSED
from edge.cli.printing import counted, note, say
from edge.core.config import load_config
from edge.core.errors import PalmgateError


def demo(state: options.StateOption = None, config: options.ConfigOption = None) -> None:
    """Watch a simulated door at work. It keeps to a temporary state and a broker of its own."""
    load_config(config)
    if find_spec("amqtt") is None:
        raise PalmgateError("the demo needs its embedded broker: install the `demo` extra, as palmgate[demo]")
    from edge.terminal.demo import STORY, simulated_door
    from edge.terminal.process import stop_signal

    say("These palms are simulated. They show how the parts work together, and say nothing of accuracy.")
    wrong = 0
    with stop_signal() as stop, simulated_door(_show, stop) as door:
        for scene in STORY:
            say("")
            say(scene.caption)
            if not door.play(scene):
                wrong += 1
                note("That decision was wrong.")
    if wrong:
        note(f"The door made {counted(wrong, 'wrong decision')}.")
        raise typer.Exit(EXIT_REFUSED)
    say("")
    say(f"All {len(STORY)} decisions were right.")


def _show(line: str) -> None:
    say(f"  {line}")
    sys.stdout.flush()
