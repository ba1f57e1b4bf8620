"""The life of the daemon at a real door, or in a replay."""

import logging
import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager

from edge.core.config import Config
from edge.core.errors import PalmgateError, StoreFault
from edge.core.event import Event
from edge.core.reasons import Fault
from edge.door.indicator import Signal
from edge.link.broker import Broker
from edge.sync.pairing import Pairing
from edge.system.locks import instance_lock
from edge.system.notify import Notifier
from edge.system.state_folder import StateFolder
from edge.terminal.camera import Camera
from edge.terminal.control import taking_requests
from edge.terminal.daemon import Daemon
from edge.terminal.hardware.card_reader import open_card_reader
from edge.terminal.hardware.controller_client import ControllerClient, lines_freed
from edge.terminal.hardware.controller_protocol import SetMode
from edge.terminal.hardware.known_wiring import remember_wiring
from edge.terminal.hardware.panel import open_panel
from edge.terminal.sync_adapter import RunSelfTests
from edge.terminal.terminal import Terminal, open_terminal

RETRY_SECONDS = 2.0

log = logging.getLogger(__name__)


def serve_terminal(
    folder: StateFolder,
    config: Config,
    broker_url: str | None,
    selftest: RunSelfTests,
    listener: Callable[[Event], None],
    stop: threading.Event,
) -> None:
    """Until `stop`. With an exit button to serve, whatever keeps the daemon from starting is tried again and again."""
    must_stay_up = config.door.exit_button is not None
    if not must_stay_up:
        _as_paired(folder, config, broker_url)  # a bad address is refused before anything is made
    camera = Camera(folder.bridge_socket, stop, checks_hands=config.checks_hands)
    notifier, complaint = Notifier(), None
    with ExitStack() as held:
        has_lock = _lock_folder(held, folder, may_fail=must_stay_up)
        door = held.enter_context(
            ControllerClient(config.door, folder.door_socket) if config.door.lines else lines_freed(folder.door_socket)
        )
        remember_wiring(folder, config.door)
        while not stop.is_set():
            with ExitStack() as stack:
                try:
                    has_lock = has_lock or _lock_folder(held, folder)
                    paired, broker = _as_paired(folder, config, broker_url)
                    terminal = stack.enter_context(open_terminal(folder, paired, broker, selftest=selftest))
                    terminal.recorder.listeners.append(listener)
                    panel = stack.enter_context(open_panel(config.osdp)) if config.osdp else None
                    reader = stack.enter_context(open_card_reader(config.card_reader)) if config.card_reader else None
                    daemon = Daemon(terminal, camera, door, panel, reader)
                    stack.enter_context(taking_requests(folder.control_socket, terminal.requests))
                except (OSError, PalmgateError) as error:
                    if door is None or not must_stay_up:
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


@contextmanager
def open_for_replay(folder: StateFolder, config: Config, broker_url: str | None) -> Iterator[Terminal]:
    paired, broker = _as_paired(folder, config, broker_url)
    with ExitStack() as held:
        _lock_folder(held, folder)
        yield held.enter_context(open_terminal(folder, paired, broker, replay=True))


def _lock_folder(held: ExitStack, folder: StateFolder, *, may_fail: bool = False) -> bool:
    """Take the folder for this daemon alone. A card that cannot make the lock must not stop the exit button."""
    try:
        held.enter_context(instance_lock("run", folder))
    except OSError as error:
        if may_fail:
            return False
        raise StoreFault(Fault.STORE_UNUSABLE, str(error)) from error
    return True


def _as_paired(folder: StateFolder, config: Config, url: str | None) -> tuple[Config, Broker | None]:
    """The config as the pairing file leaves it, and the broker."""
    url = config.mqtt.broker if url is None else url
    if not os.path.lexists(folder.pairing):
        return config, None if url is None else Broker.at(url, config.mqtt)
    pairing = Pairing.read(folder.pairing)
    return pairing.applied_to(config), pairing.reach(url, config.mqtt, folder)
