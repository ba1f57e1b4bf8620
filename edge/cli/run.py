"""`palmgate run`."""

import sys
import threading
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from edge.cli.options import EXIT_REFUSED, Inputs, State
from edge.cli.printing import counted, note, progress, say
from edge.core.commands import Check
from edge.core.errors import PalmgateError
from edge.core.event import Event, EventType
from edge.core.reasons import Fault
from edge.system.config_file import load_config
from edge.system.owner import as_owner, become_owner
from edge.system.state_folder import StateFolder

if TYPE_CHECKING:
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
        with as_owner(), private_files():
            from edge.hub.alerts.service import alerts_beside
            from edge.terminal.service import open_for_replay, serve_terminal

            if files is None:
                selftest = partial(_checks_for_hub, state)
                with (
                    alerts_beside(folder, settings) if settings.alerts.urls and not folder.is_paired else nullcontext()
                ):
                    serve_terminal(folder, settings, broker, selftest, _print, stop)
            else:
                with open_for_replay(folder, settings, broker) as terminal:
                    _replay(terminal, folder, files, stop)


def as_service(arguments: Sequence[str]) -> Callable[[], None] | None:
    """The command, if the arguments are `run` with at most `--state DIR`, `--config FILE` and `--broker URL`.

    Typer would load Pydantic to read them, and the daemon would hold its 9 MB for good.
    """
    names, values = arguments[1::2], arguments[2::2]
    is_plain = {*names} <= {"--state", "--config", "--broker"} and all(value[:1] not in "-" for value in values)
    if arguments[:1] != ["run"] or len(names) != len(values) or not is_plain:
        return None
    given = dict(zip(names, values, strict=True))

    def serve() -> None:
        named, config = (Path(given[name]) if name in given else None for name in ("--state", "--config"))
        become_owner((folder := StateFolder.at(named)).path)
        run(State(folder, config), Inputs(), given.get("--broker"))
        sys.exit(0)

    return serve


def _checks_for_hub(state: State) -> list[Check]:
    from edge.selftest.runner import checks_for_hub

    return checks_for_hub(state.folder.path, state.named_config)


def files_to_replay(folder: Path | None, inputs: Inputs) -> "Replay | None":
    if folder is None:
        if inputs != Inputs():
            raise PalmgateError("the input options describe files, so they need --replay")
        return None
    from firmware_bridge.files import FRAME_SUFFIXES
    from firmware_bridge.replay import Replay
    from firmware_bridge.source import BridgeError

    try:
        files = Replay(folder, is_roi=inputs.is_roi, geometry=inputs.geometry, hand_check=inputs.hand_check)
    except BridgeError as error:
        raise PalmgateError(str(error)) from error
    if not files.paths:
        raise PalmgateError(f"{folder} holds no frame file ({', '.join(sorted(FRAME_SUFFIXES))})")
    return files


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
                say(file.name, EventType.DENY, terminal.recorder.store_fault or Fault.ERROR, None)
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
