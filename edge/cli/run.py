"""`palmgate run`."""

import os
import sys
import threading
from contextlib import AbstractContextManager, ExitStack
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import EXIT_REFUSED, Inputs, State
from edge.cli.printing import counted, note, progress, say
from edge.core import limits
from edge.core.config import Config
from edge.core.errors import PalmgateError, StoreFault
from edge.core.event import Event, EventType
from edge.core.reasons import Fault
from edge.system.config_file import load_config
from edge.system.owner import as_owner
from edge.system.state_folder import StateFolder

if TYPE_CHECKING:
    from edge.core.commands import Check
    from edge.link.broker import Broker
    from edge.terminal.terminal import Terminal
    from firmware_bridge.replay import Replay


def run(
    state: State,
    inputs: Inputs,
    broker: Annotated[
        str | None, typer.Option("--broker", metavar="URL", help="mqtt://HOST:PORT, in place of the config's.")
    ] = None,
    replay: Annotated[
        Path | None, typer.Option("--replay", metavar="DIR", help="Decide each frame file in this folder, then exit.")
    ] = None,
) -> None:
    """Run the door: decide each palm, and publish over MQTT."""
    from edge.system.files import private_files
    from edge.system.signals import stop_signal

    with stop_signal() as stop:
        settings, folder = load_config(state.config_file), state.folder
        files = files_to_replay(replay, inputs)
        connection = partial(_connection, folder, settings, broker)
        with as_owner():
            if files is not None or settings.door.exit_button is None:  # a damaged pairing must not stop the button
                connection()
            with ExitStack() as held, private_files():
                is_sole = _hold(held, folder, may_wait=files is None and settings.door.exit_button is not None)
                from edge.terminal.service import serve_terminal
                from edge.terminal.terminal import open_terminal

                def opener() -> "AbstractContextManager[Terminal]":
                    nonlocal is_sole
                    is_sole = is_sole or _hold(held, folder, may_wait=False)
                    return open_terminal(folder, *connection(), selftest=partial(_selftest, folder, state.named_config))

                if files is None:
                    serve_terminal(folder, settings, opener, _print, stop)
                else:
                    with open_terminal(folder, *connection(), replay=True) as terminal:
                        _replay(terminal, folder, files, stop)


def _hold(held: ExitStack, folder: StateFolder, *, may_wait: bool) -> bool:
    """Take the folder for this daemon alone. A card that cannot make the lock must not stop the exit button."""
    from edge.system.locks import instance_lock

    try:
        held.enter_context(instance_lock("run", folder))
    except OSError as error:
        if may_wait:
            return False
        raise StoreFault(Fault.STORE_UNUSABLE, str(error)) from error
    return True


def _connection(folder: StateFolder, settings: Config, url: str | None) -> "tuple[Config, Broker | None]":
    """The settings as the pairing file leaves them, and the broker."""
    from edge.link.broker import Broker
    from edge.sync.pairing import Pairing

    url = settings.mqtt.broker if url is None else url
    if not os.path.lexists(folder.pairing):
        return settings, None if url is None else Broker.at(url, settings.mqtt)
    pairing = Pairing.read(folder.pairing)
    return pairing.applied_to(settings), pairing.reach(url, settings.mqtt, folder)


def files_to_replay(folder: Path | None, inputs: Inputs) -> "Replay | None":
    from firmware_bridge.files import FRAME_SUFFIXES
    from firmware_bridge.replay import Replay
    from firmware_bridge.source import BridgeError

    if folder is None:
        if inputs != Inputs():
            raise PalmgateError("the input options describe files, so they need --replay")
        return None
    try:
        files = Replay(folder, is_roi=inputs.is_roi, geometry=inputs.geometry)
    except BridgeError as error:
        raise PalmgateError(str(error)) from error
    if not files.paths:
        raise PalmgateError(f"{folder} holds no frame file ({', '.join(sorted(FRAME_SUFFIXES))})")
    return files


def _selftest(folder: StateFolder, config: Path | None) -> "list[Check]":
    """What the hub's self-test command runs."""
    from edge.core.commands import Check
    from edge.selftest.runner import run_selftests

    try:
        checks = run_selftests(folder.path, config).checks
    except PalmgateError as error:
        return [Check("selftest", "failed", str(error)[: limits.SYNC_TEXT_CHARACTERS])]
    return [Check(check.name, check.outcome, check.note[: limits.SYNC_TEXT_CHARACTERS]) for check in checks]


def _print(event: Event) -> None:
    say(event.time.astimezone().isoformat(" ", "seconds"), event.event_type, event.reason, event.person)
    sys.stdout.flush()


def _replay(terminal: "Terminal", folder: StateFolder, files: "Replay", stop: threading.Event) -> None:
    from edge.terminal.replay import replay_files

    logged = 0
    with progress(replay_files(terminal, folder, files, stop), len(files.paths), "Replaying") as decisions:
        for file, event, cause in decisions:
            if cause:
                note(f"{file}: {cause}")
            if event is None:
                say(file.name, EventType.DENY, terminal.vitals.store_fault or Fault.ERROR, None)
            else:
                logged += 1
                say(file.name, event.event_type, event.reason, event.person)
            sys.stdout.flush()
    if unlogged := len(files.paths) - logged:
        note(f"The log has no decision for {counted(unlogged, 'file')}.")
        raise typer.Exit(EXIT_REFUSED)
    if terminal.link and terminal.link.refusal:
        note(f"The log was not delivered: {terminal.link.refusal}")
        raise typer.Exit(EXIT_REFUSED)
