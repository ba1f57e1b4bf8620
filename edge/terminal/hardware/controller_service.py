"""The door controller as a service of its own, which serves the exit button whether or not a daemon runs."""

import logging
import os
import socket
import threading
import time
from contextlib import closing, suppress
from pathlib import Path

from edge.core.errors import PalmgateError
from edge.system.notify import Notifier
from edge.system.state_folder import StateFolder
from edge.terminal.hardware.controller import DoorController
from edge.terminal.hardware.known_wiring import with_known_wiring
from firmware_bridge.source import BridgeError
from firmware_bridge.transport import listen, peer

RETRY_SECONDS = 0.5

log = logging.getLogger(__name__)


def serve_door(folder: StateFolder, config: Path | None, stop: threading.Event) -> None:
    """Until `stop`. A second client waits for the first to leave. With no client and no lines, it looks for wiring."""
    folder.make()
    try:
        listener = listen(folder.door_socket, socket.SOCK_SEQPACKET)
    except BridgeError:
        raise PalmgateError(f"{folder.door_socket} is taken, perhaps by another `palmgate door`") from None
    listener.setblocking(False)
    notifier = Notifier()
    with listener, closing(DoorController(busy_seconds=0)) as controller:
        problem, tried = _take_lines(controller, folder, config, None), time.monotonic()
        notifier.ready()
        log.info("Ready.")
        while not stop.is_set():
            notifier.alive()
            controller.client = controller.client or _accept(listener)
            if not (controller.client or controller.has_lines) and time.monotonic() - tried >= RETRY_SECONDS:
                problem, tried = _take_lines(controller, folder, config, problem), time.monotonic()
            controller.turn()
        notifier.stopping()


def _take_lines(controller: DoorController, folder: StateFolder, config: Path | None, known: str | None) -> str | None:
    """The problem, if there is one. It is logged unless it is the `known` one."""
    try:
        with_known_wiring(folder, config, controller.configure)
    except PalmgateError as error:
        if str(error) != known:
            log.error("Waiting for the door's lines: %s.", error)
        return str(error)
    return None


def _accept(listener: socket.socket) -> socket.socket | None:
    """A client can release the lock, so it must be root or this user."""
    with suppress(BlockingIOError):
        client, _ = listener.accept()
        if peer(client)[1] in (0, os.geteuid()):
            return client
        client.close()
    return None
