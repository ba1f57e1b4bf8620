"""The life of the daemon at a real door."""

import logging
import threading
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.core.event import Event
from edge.door.indicator import Signal
from edge.system.notify import Notifier
from edge.system.state_folder import StateFolder
from edge.terminal.camera import Camera
from edge.terminal.control import taking_requests
from edge.terminal.daemon import Daemon
from edge.terminal.hardware.controller_client import ControllerClient, lines_freed
from edge.terminal.hardware.controller_protocol import SetMode
from edge.terminal.hardware.known_wiring import remember_wiring
from edge.terminal.hardware.panel import open_panel
from edge.terminal.terminal import Terminal

RETRY_SECONDS = 2.0

log = logging.getLogger(__name__)


def serve_terminal(
    folder: StateFolder,
    config: Config,
    open_terminal: Callable[[], AbstractContextManager[Terminal]],
    listener: Callable[[Event], None],
    stop: threading.Event,
) -> None:
    """Until `stop`. With an exit button to serve, whatever keeps the daemon from starting is tried again and again."""
    camera, notifier, complaint = Camera(folder.bridge_socket, stop), Notifier(), None
    service = folder.door_socket
    with ControllerClient(config.door, service) if config.door.lines else lines_freed(service) as door:
        remember_wiring(folder, config.door)
        while not stop.is_set():
            with ExitStack() as stack:
                try:
                    terminal = stack.enter_context(open_terminal())
                    terminal.listeners.append(listener)
                    panel = stack.enter_context(open_panel(config.osdp)) if config.osdp else None
                    daemon = Daemon(terminal, camera, door, panel)
                    stack.enter_context(taking_requests(folder.control_socket, daemon.take))
                except (OSError, PalmgateError) as error:
                    if door is None or config.door.exit_button is None:
                        raise
                    if str(error) != complaint:
                        log.error("Out of order: %s. Only the exit button works.", complaint := str(error))
                else:
                    log.info("Ready." if terminal.link else "Ready. No broker is set, so events stay in the log.")
                    daemon.run(stop)
                    return
            door.send(SetMode(time.monotonic(), Signal.OUT_OF_ORDER.name, stays_unlocked=False))
            notifier.ready()  # or systemd would end us
            notifier.alive()
            stop.wait(RETRY_SECONDS)
