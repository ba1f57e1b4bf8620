"""`palmgate unlock` and `palmgate lock`."""

import getpass
import os

from edge.cli import options
from edge.cli.options import read_config
from edge.cli.printing import note, say


def lock(state: options.StateOption = None, config: options.ConfigOption = None) -> None:
    """Drive the relay to locked after a crash, and exit."""
    from edge.terminal.pins import lock_relay

    door = read_config(config, state).door
    if door.relay is None:
        note("The config has no relay, so there is nothing to lock.")
        return
    lock_relay(door)
    say("Locked.")


def who_asks() -> str:
    """The login behind `sudo`, if there is one."""
    try:
        return os.environ.get("SUDO_USER") or getpass.getuser()
    except (KeyError, OSError):
        return f"uid {os.getuid()}"
