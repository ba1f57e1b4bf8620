"""`palmgate demo`."""

import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from edge.cli.options import EXIT_REFUSED, State
from edge.cli.printing import counted, note, say
from edge.core.errors import PalmgateError
from edge.hub.console.process import NOT_INSTALLED, is_installed
from edge.system.config_file import load_config


def demo(
    state: State,
    console: Annotated[
        bool, typer.Option("--console", help="Start a hub and two doors, to click through in a browser.")
    ] = False,
) -> None:
    """Watch a simulated door at work. It keeps to a temporary state and a broker of its own."""
    load_config(state.named_config)
    if find_spec("amqtt") is None:
        raise PalmgateError("the demo needs its embedded broker: install the `demo` extra, as palmgate[demo]")
    if console:
        _serve_console()
        return
    from edge.demo.door import STORY, simulated_door
    from edge.system.signals import stop_signal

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


def _serve_console() -> None:
    if not is_installed():
        raise PalmgateError(NOT_INSTALLED)
    from edge.demo.console import simulated_site
    from edge.system.signals import stop_signal

    with stop_signal() as stop, simulated_site() as entrance:
        say(f"Open {entrance.address} and sign in as {entrance.operator}, with the password {entrance.password}")
        note("The doors, hands and history are simulated. Ctrl-C ends the demo and erases it all.")
        stop.wait()


def _show(line: str) -> None:
    say(f"  {line}")
    sys.stdout.flush()
