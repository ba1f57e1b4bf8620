"""`palmgate wiring`."""

import typer

from edge.cli.options import EXIT_REFUSED, State, who_asks
from edge.cli.printing import note, say
from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.reasons import Unlocking
from edge.system.owner import as_owner


class ShellInstaller:
    """The `Installer` at this shell."""

    def ask(self, question: str) -> bool:
        return typer.confirm(question, default=None, err=True)

    def tell(self, instruction: str) -> None:
        note(instruction)


def wiring(state: State) -> None:
    """Try each of the door's inputs and outputs in turn. Stop the daemon first."""
    from edge.diagnostics.wiring import WiringCheck
    from edge.store.store import Store
    from edge.system.clock import Clock
    from edge.system.locks import instance_lock
    from edge.terminal.hardware.controller_client import lines_freed

    settings, folder = state.read_config(), state.folder
    if not settings.door.lines:
        raise PalmgateError("the config's [door] gives no GPIO line, so there is nothing to try")

    def log_unlock() -> None:
        with Store.open(folder) as store:
            store.events.append(
                Clock(settings, folder).stamp(), EventType.UNLOCK, Unlocking.WIRING_TEST, None, who_asks()
            )

    is_right = True
    with as_owner(), instance_lock("run", folder), lines_freed(folder.door_socket):
        for name, problem in WiringCheck(settings.door, ShellInstaller(), log_unlock).checks():
            say(name, f"line {settings.door.lines[name]}", problem or "ok")
            is_right = is_right and problem is None
    if not is_right:
        raise typer.Exit(EXIT_REFUSED)
