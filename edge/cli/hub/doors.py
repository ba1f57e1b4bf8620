"""`palmgate hub`: commands to doors."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from edge.cli import options
from edge.cli.hub.setup import DoorArgument, open_hub
from edge.cli.options import EXIT_REFUSED, State, who_asks
from edge.cli.printing import note, say, say_json
from edge.cli.receipts import say_receipt
from edge.core.errors import PalmgateError
from edge.core.person import person_id
from edge.gallery.people_service import Receipt

if TYPE_CHECKING:
    from edge.hub.hub import Hub

DoorsArgument = Annotated[list[str] | None, typer.Argument(metavar="NAME", help="The terminals.")]
AllOption = Annotated[bool, typer.Option("--all", help="Every terminal.")]


@contextmanager
def asking(door: str) -> Iterator[None]:
    """A door's refusal or silence ends the command with status 1."""
    from edge.hub.doors.commands import DoorFailed

    try:
        yield
    except DoorFailed as failure:
        note(f"{door}: {failure}.")
        raise typer.Exit(EXIT_REFUSED) from None


def unlock(state: State, name: DoorArgument) -> None:
    """Open a door once."""
    from edge.core.commands import Unlock

    with open_hub(state) as hub, asking(name):
        hub.commands.ask(name, Unlock(), who_asks())
    say(f"Unlocked {name}.")


def lockdown(state: State, names: DoorsArgument = None, everywhere: AllOption = False) -> None:
    """Let nobody in until `hub release`. A door that is offline obeys when it is back."""
    with open_hub(state) as hub:
        chosen = _chosen(hub, names, everywhere)
        unsigned = hub.commands.lock_down(chosen, who_asks())
    for name in sorted(set(chosen) - {door.name for door in unsigned}):
        say(f"{name} is in lockdown.")
    say_receipt(Receipt(unsigned=unsigned))
    if unsigned:
        raise typer.Exit(EXIT_REFUSED)


def release(state: State, names: DoorsArgument = None, everywhere: AllOption = False) -> None:
    """End a lockdown. A door that is offline stays in it."""
    from edge.hub.doors.commands import DoorFailed

    has_failed = False
    with open_hub(state) as hub:
        commands = {name: hub.commands.release(name, who_asks()) for name in _chosen(hub, names, everywhere)}
        for name, command in commands.items():
            try:
                list(hub.commands.follow(command))
            except DoorFailed as failure:
                note(f"{name} was not released: {failure}.")
                has_failed = True
            else:
                say(f"{name} is released.")
    if has_failed:
        raise typer.Exit(EXIT_REFUSED)


def selftest(state: State, name: DoorArgument, as_json: options.JsonOption = False) -> None:
    """Have a terminal check itself."""
    from edge.core.commands import SelfTest

    with open_hub(state) as hub, asking(name):
        checks = hub.commands.ask(name, SelfTest(), who_asks())[-1].checks
    for check in checks:
        if as_json:
            say_json(msgspec.to_builtins(check))
        else:
            say(check.outcome, check.name, check.text)
    if any(check.outcome == "failed" for check in checks):
        raise typer.Exit(EXIT_REFUSED)


def unblock(
    state: State, name: DoorArgument, person: Annotated[str, typer.Argument(metavar="PERSON", help="The person's id.")]
) -> None:
    """Lift the block that `palmgate remove` at a terminal put on a person."""
    from edge.core.commands import Unblock

    person = person_id(person)
    with open_hub(state) as hub, asking(name):
        hub.commands.ask(name, Unblock(person), who_asks())
    say(f"{person} is not blocked at {name} now. The hub's rules for them hold.")


def _chosen(hub: "Hub", names: list[str] | None, everywhere: bool) -> list[str]:
    if bool(names) == everywhere:
        raise PalmgateError("give the terminals' NAMEs, or --all")
    doors = hub.terminals.all() if everywhere else map(hub.terminals.get, dict.fromkeys(names or ()))
    return [door.name for door in doors]
