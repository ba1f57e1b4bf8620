"""`palmgate demo`."""

import secrets
import sys
from importlib.util import find_spec
from typing import Annotated

import typer

from edge.cli.options import EXIT_REFUSED, State
from edge.cli.printing import counted, note, say
from edge.core.errors import PalmgateError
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
    from edge.demo.door import STEPS, demo_door
    from edge.system.signals import stop_signal

    say("These palms are simulated. They show how the parts work together, and say nothing of accuracy.")
    wrong = 0
    with stop_signal() as stop, demo_door(_show, stop.is_set) as take:
        for step in STEPS:
            say("")
            say(step.caption)
            if not take(step):
                wrong += 1
                note("That decision was wrong.")
    if wrong:
        note(f"The door made {counted(wrong, 'wrong decision')}.")
        raise typer.Exit(EXIT_REFUSED)
    say("")
    say(f"All {len(STEPS)} decisions were right.")


def _serve_console() -> None:
    from edge.hub.console.process import NOT_INSTALLED, is_installed

    if not is_installed():
        raise PalmgateError(NOT_INSTALLED)
    from edge.demo.console import demo_console
    from edge.system.signals import stop_signal

    operator, password = "demo", secrets.token_hex(8)
    with stop_signal() as stop, demo_console(operator, password) as address:
        say(f"Open {address} and sign in as {operator}, with the password {password}")
        note("The doors, hands and history are simulated. Ctrl-C ends the demo and erases it all.")
        stop.wait()


def _show(line: str) -> None:
    say(f"  {line}")
    sys.stdout.flush()
