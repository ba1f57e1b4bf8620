"""`palmgate hub`: making and running a hub, and its terminals."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from edge.cli import options
from edge.cli.options import State, who_asks
from edge.cli.printing import counted, note, say, say_json
from edge.cli.receipts import presence
from edge.core.errors import PalmgateError
from edge.gallery.warnings import NO_HUB_CLOCK
from edge.system.notify import Notifier
from edge.system.owner import as_owner
from edge.system.state_folder import INSTALLED_HUB, StateFolder

if TYPE_CHECKING:
    from edge.hub.hub import Hub

DoorArgument = Annotated[str, typer.Argument(metavar="NAME", help="The terminal's name, which is its door's.")]

_RESTART_SERVICE = "sudo systemctl restart palmgate-hub"


@contextmanager
def open_hub(state: State) -> Iterator["Hub"]:
    from edge.hub.hub import Hub

    with Hub.open(state.folder, state.read_config()) as hub:
        yield hub


def init(
    state: State,
    host: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="The broker's name or address, as doors reach it; repeatable."),
    ] = None,
    port: Annotated[int | None, typer.Option(min=1, max=65535, help="The broker's TLS port; 8883 at first.")] = None,
) -> None:
    """Make a hub, with a Mosquitto config. Run again, it keeps every key."""
    from edge.hub.broker.files import BrokerFiles
    from edge.hub.setup import initialise

    folder = state.folder
    identity = initialise(folder, state.read_config().mqtt.prefix, host or (), port)
    key = identity.keys[0].public.id.hex()
    say(f"The hub is in {folder.path}. Its key is {key}, and doors will use {identity.broker}.")
    if _is_service(folder):
        say(f"Start the hub and its broker with: {_RESTART_SERVICE}")
    else:
        say(f"Start the broker with: mosquitto -c {shlex.quote(str(BrokerFiles(folder).config))}")
    if identity.hosts[0] == "localhost":
        note("For doors on other machines, run this again with --host NAME before you add them.")


def add_terminal(
    state: State,
    name: DoorArgument,
    out: Annotated[Path, typer.Option("--out", metavar="FILE", help="Where to write the pairing file.")],
    replace: Annotated[bool, typer.Option("--replace", help="Shut out this door's old terminal.")] = False,
) -> None:
    """Write the pairing file for a door's terminal."""
    from edge.hub.doors import pairing
    from edge.system.files import write_private

    if out.is_symlink() or out.exists():
        raise PalmgateError(f"{out} exists already")
    if not out.parent.is_dir():
        raise PalmgateError(f"there is no folder {out.parent}")
    with open_hub(state) as hub, hub.store.database.transaction():
        was_paired = hub.terminals.find(name) is not None
        write_private(out, pairing.pairing_file(pairing.add_terminal(hub, name, who_asks(), replace=replace)))
        if lockdown := pairing.inherited_lockdown(hub, name):
            note(lockdown)
    say(f"Added {name}. Carry {out} to it privately, and there run: palmgate pair {shlex.quote(out.name)}")
    if was_paired:
        _ask_for_restart(hub.folder)


def remove_terminal(state: State, name: DoorArgument) -> None:
    """Shut a terminal out. Its door's rules and history stay."""
    from edge.hub.doors import pairing

    with open_hub(state) as hub:
        pairing.remove_terminal(hub, name, who_asks())
        say(f"Removed {name}. {pairing.erasure_report(hub, name)}")
    _ask_for_restart(hub.folder)


def _is_service(folder: StateFolder) -> bool:
    return folder.path.resolve() == INSTALLED_HUB.resolve()


def _ask_for_restart(folder: StateFolder) -> None:
    restart = f"Run `{_RESTART_SERVICE}`" if _is_service(folder) else "Restart Mosquitto"
    note(f"The hub refuses the old terminal from now on. {restart} to refuse its certificate too.")


def resume_sync(state: State) -> None:
    """After a restore, wait no longer for doors that are not coming back."""
    from edge.hub.sync import hand_back

    with open_hub(state) as hub:
        awaited = hand_back.resume_sync(hub, who_asks())
    say(f"No longer waiting for {', '.join(awaited)}." if awaited else "The hub was waiting for no door.")
    if awaited:
        note("Whoever lost access since the backup may have it again: check `palmgate list`.")


def replace_key(state: State) -> None:
    """Give the hub a new key. Each terminal takes it up by itself."""
    from edge.hub import setup

    with open_hub(state) as hub:
        say(f"The hub's key is now {setup.replace_key(hub, who_asks()).hex()}.")
    note("Make a new backup: a hub restored from an older one has only the old key.")
    note("If the old key was stolen, also pair every terminal again, with `hub add-terminal --replace`.")


def serve(
    state: State,
    broker: Annotated[
        str | None, typer.Option("--broker", metavar="URL", help="mqtt://HOST:PORT, in place of the hub's own broker.")
    ] = None,
) -> None:
    """Keep every terminal up to date, collect their logs, and serve the console."""
    from edge.hub.alerts.service import alerts_beside
    from edge.hub.broker.files import BrokerFiles
    from edge.hub.console.process import console_beside
    from edge.hub.identity import Identity
    from edge.hub.server import Server
    from edge.sync.pairing import site_broker
    from edge.system.clock import Clock
    from edge.system.locks import instance_lock
    from edge.system.signals import stop_signal

    settings = state.read_config()
    with stop_signal() as stop, open_hub(state) as hub, instance_lock("hub", hub.folder), as_owner():
        files = BrokerFiles(hub.folder)
        url = broker or settings.mqtt.broker or f"mqtts://localhost:{Identity.of(hub.store).port}"
        address, notifier = site_broker(url, settings.mqtt, files.certificate, files.hub_credentials), Notifier()
        clock = Clock(settings, hub.folder)
        if clock.trusted_time() is None:
            note(f"Warning: {NO_HUB_CLOCK}")
        notifier.ready()
        with alerts_beside(hub.folder, settings), console_beside(hub.folder, settings, state.config_file):
            Server(hub, address, settings.log, notifier.alive, clock.trusted_time).run(stop)
        notifier.stopping()


def terminals(state: State, as_json: options.JsonOption = False) -> None:
    """List the terminals, and what each has signed for."""
    from edge.hub.doors.reports import door_reports

    with open_hub(state) as hub:
        hub.revisions.catch_up_wholly()
        for door in door_reports(hub):
            if as_json:
                say_json(msgspec.to_builtins(door))
            else:
                states = {f"{counted(door.lag, 'revision')} behind": door.lag, "in lockdown": door.lockdown}
                remarks = [*filter(states.get, states), *door.remarks]
                say(
                    door.terminal,
                    presence(door),
                    f"people: {door.people:,}",
                    *remarks,
                    *[f"version {door.release}"] * bool(door.seen),
                )
