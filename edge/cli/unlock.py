"""`palmgate unlock` and `palmgate lock`."""

import time

import typer

from edge.cli.options import EXIT_REFUSED, State, who_asks
from edge.cli.printing import note, say
from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.hardware import DoorSettings
from edge.system.owner import as_owner


def unlock(state: State) -> None:
    """Pulse the lock through the running daemon, and log who asked."""
    from edge.system.signals import stop_signal
    from edge.terminal.control import ask_daemon
    from edge.terminal.requests import UnlockRequest
    from firmware_bridge.transport import connect_if_served

    state.read_config()
    folder = state.folder
    if (daemon := connect_if_served(folder.control_socket)) is None:
        raise PalmgateError(f"no working daemon serves {folder.path}: start `palmgate run`")
    with stop_signal() as cancel:
        (answer,) = ask_daemon(daemon, UnlockRequest(who_asks(), time.monotonic() + limits.UNLOCK_SECONDS), cancel)
    if answer.step != "unlocked":
        note(f"The door stays locked: {answer.text}")
        raise typer.Exit(EXIT_REFUSED)
    say(answer.text)


def lock(state: State) -> None:
    """Drive the relay to locked after a crash, and exit."""
    from edge.terminal.hardware.controller_client import lines_freed
    from edge.terminal.hardware.known_wiring import with_known_wiring
    from edge.terminal.hardware.pins import lock_relay

    folder = state.folder

    def lock_door(door: DoorSettings) -> None:
        if door.relay is None:
            note("The config has no relay, so there is nothing to lock.")
            return
        with as_owner(), lines_freed(folder.door_socket):
            lock_relay(door)
        say("Locked.")

    with_known_wiring(folder, state.named_config, lock_door)
