"""A folder of frame files through a real bridge process, each file one presentation."""

import subprocess
import threading
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from edge.core.errors import PalmgateError
from edge.core.event import Event
from edge.core.reasons import Advice, Fault, Reason
from edge.recognition.matching.cascade import Verdict
from edge.system.owner import rights_passed_on
from edge.system.process import child
from edge.system.signals import on_stop
from edge.system.state_folder import StateFolder
from edge.terminal.bridge import serve_frames
from edge.terminal.recognition import acquire_sample
from edge.terminal.terminal import Terminal
from firmware_bridge.client import BridgeClient
from firmware_bridge.frame import Frame
from firmware_bridge.replay import Replay
from firmware_bridge.source import BadFile, BridgeError, Reply

BROKER_WAIT_SECONDS = 3.0  # before the first file, so that its event is live too
POLL_SECONDS = 0.02


def replay_files(
    terminal: Terminal, folder: StateFolder, files: Replay, stop: threading.Event
) -> Iterator[tuple[Path, Event | None, str | None]]:
    """Each file with its event (None if it could not be logged) and what was wrong with the file, until `stop`.

    It ends once the broker, if it answers, has acknowledged the log. A hub that answers is given time to
    send its gallery before the first file, and to sign for the log after the last.
    """
    path = folder.path / "replay.sock"  # a camera's bridge may be serving this state too
    link = terminal.link
    terminal.health.note_camera(is_working=True)
    with rights_passed_on(), child(partial(serve_frames, path, files)) as bridge, BridgeClient(path) as client:
        on_stop(stop, client.close)
        if link:
            link.tried.wait(BROKER_WAIT_SECONDS)
            while link.syncing and not stop.wait(POLL_SECONDS):
                pass
        for file in files.paths:
            reply = _next(client, bridge, stop)
            if reply is None:
                return
            terminal.keep_up()
            cause = reply.cause if isinstance(reply, BadFile) else None
            yield file, terminal.decide(_verdict(terminal, reply)), cause
    while link and (link.delivering or link.syncing) and not stop.wait(POLL_SECONDS):
        pass


def _next(client: BridgeClient, bridge: "subprocess.Popen[bytes]", stop: threading.Event) -> Reply | None:
    """Asking again loses nothing: the bridge keeps a file's frame until it has been received."""
    while not stop.is_set():
        try:
            return client.read()
        except BridgeError as error:
            if not stop.wait(POLL_SECONDS) and bridge.poll() is not None:
                raise PalmgateError(f"the replay's bridge ended with status {bridge.returncode}") from error
    return None


def _verdict(terminal: Terminal, reply: Reply) -> Verdict:
    if not isinstance(reply, Frame):
        return Verdict(Advice.BAD_FILE if isinstance(reply, BadFile) else Fault.ERROR)
    acquired = acquire_sample(reply)
    return Verdict(acquired) if isinstance(acquired, Reason) else terminal.identify(acquired)
