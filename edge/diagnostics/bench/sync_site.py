"""A site for the sync benchmark: Mosquitto with TLS and ACLs, `hub serve`, and sync clients, each in a process."""

import os
import shutil
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path

from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.hub import setup
from edge.hub.broker.files import BrokerFiles
from edge.hub.doors.pairing import add_terminal
from edge.hub.hub import Hub
from edge.link.link import Link
from edge.store.store import Store
from edge.sync.client import SyncClient
from edge.sync.pairing import Pairing, pair
from edge.system.clock import Clock
from edge.system.process import child
from edge.system.signals import stop_signal
from edge.system.state_folder import StateFolder
from edge.terminal.health import Vitals
from edge.terminal.sync_adapter import Remote

CLIENTS_A_PROCESS = 100  # each needs six descriptors, and select() takes 1,024
PATIENCE_SECONDS = 600.0


def wait_until(condition: Callable[[], object], step: float = 0.01) -> float:
    """The seconds that it took."""
    began = time.monotonic()
    while not condition():
        if time.monotonic() - began > PATIENCE_SECONDS:
            raise PalmgateError("the sync did not finish")
        time.sleep(step)
    return time.monotonic() - began


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Site:
    def __init__(self, root: Path, stack: ExitStack) -> None:
        self.pids: dict[str, list[int]] = {}
        self._root = root
        self._stack = stack
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        folder = StateFolder(root / "hub")
        setup.initialise(folder, Config().mqtt.prefix, ["127.0.0.1"], port)
        self.hub = stack.enter_context(Hub.open(folder))

    def start(self) -> None:
        mosquitto = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        if mosquitto is None:
            raise PalmgateError("the sync benchmark needs Mosquitto")
        serve = ["-c", "from edge.cli.main import main; main()", "hub", "serve", "--state", self.hub.folder.path]
        commands = {"broker": [mosquitto, "-c", BrokerFiles(self.hub.folder).config], "hub": [sys.executable, *serve]}
        for name, command in commands.items():
            self.pids[name] = [self._stack.enter_context(_running(list(map(str, command))))]

    def paired(self, name: str) -> StateFolder:
        folder = StateFolder(self._root / name)
        pair(folder, add_terminal(self.hub, name, "the benchmark"))
        return folder

    def start_clients(self, count: int) -> None:
        folders = [self.paired(f"door-{number}") for number in range(count)]
        groups = (folders[start : start + CLIENTS_A_PROCESS] for start in range(0, count, CLIENTS_A_PROCESS))
        self.pids["clients"] = [self._stack.enter_context(child(partial(follow, group))).pid for group in groups]

    def cpu(self) -> dict[str, float]:
        return {name: sum(map(cpu_seconds, pids)) for name, pids in self.pids.items()}


def follow(folders: Sequence[StateFolder]) -> None:
    """Terminals without their cameras: each has its own keys, store, thread and connection."""
    with stop_signal() as stop:
        for folder in folders:
            pairing, store, vitals = Pairing.read(folder.pairing), Store.open(folder), Vitals()
            config = pairing.applied_to(Config())
            clock = Clock(config, folder)
            follower = SyncClient(store, pairing, Remote(folder, config, clock, vitals), time.monotonic())
            broker, root = pairing.reach(None, config.mqtt, folder), f"{pairing.prefix}/{pairing.terminal}"
            Link(broker, root, store.events, partial(vitals.health, store, clock), follower).start()
        stop.wait()


@contextmanager
def _running(command: list[str]) -> Iterator[int]:
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
        try:
            yield process.pid
        finally:
            process.terminate()
