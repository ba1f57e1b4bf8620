"""The life of the daemon at a real door."""

import logging
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, ExitStack

from edge.core.config import Config
from edge.core.errors import StoreFault
from edge.core.event import Event
from edge.core.notify import Notifier
from edge.core.state import StateFolder
from edge.door.indicator import Signal
from edge.terminal.camera import Camera
from edge.terminal.control import taking_requests
from edge.terminal.daemon import Daemon
from edge.terminal.hardware import open_hardware
from edge.terminal.keeper import Standing
from edge.terminal.terminal import Terminal

RETRY_SECONDS = 2.0

log = logging.getLogger(__name__)


def keep_door(
    folder: StateFolder,
    config: Config,
    open_terminal: Callable[[], AbstractContextManager[Terminal]],
    listener: Callable[[Event], None],
    stop: threading.Event,
) -> None:
    """Until `stop`. With an exit button to serve, a store that cannot be opened is tried again and again."""
    notifier = Notifier()
    with open_hardware(config) as hardware, ExitStack() as stack:
        complaint = None
        while True:
            try:
                terminal = stack.enter_context(open_terminal())
                break
            except StoreFault as fault:
                if hardware.door is None or config.door.exit_button is None:
                    raise
                if str(fault) != complaint:
                    log.error("Out of order: %s. Only the exit button works.", complaint := str(fault))
            hardware.door.order(Standing(Signal.OUT_OF_ORDER, stays_unlocked=False))
            hardware.door.forget_news()
            notifier.ready()  # or systemd would end us, and the exit button with us
            notifier.alive()
            if stop.wait(RETRY_SECONDS):
                return
        terminal.listeners.append(listener)
        daemon = Daemon(terminal, Camera(folder.bridge_socket, stop), hardware)
        with taking_requests(folder.control_socket, daemon.take):
            log.info("Ready." if terminal.link else "Ready. No broker is set, so events stay in the log.")
            daemon.run(stop)
