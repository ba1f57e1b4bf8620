"""A simulated site in a temporary folder. The demos and the benchmarks each start the parts that they need."""

import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from datetime import UTC, datetime
from functools import cached_property, partial
from pathlib import Path

from edge.core.config import Config, MqttSettings
from edge.core.errors import PalmgateError
from edge.demo.subscriber import address_of
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.gallery import Gallery
from edge.hub import setup
from edge.hub.doors.pairing import add_terminal
from edge.hub.hub import Hub
from edge.hub.server import Server
from edge.recognition.capture import acquire
from edge.store.store import Store
from edge.sync.pairing import pair
from edge.system.process import child
from edge.system.signals import stop_signal
from edge.system.state_folder import StateFolder
from edge.terminal.camera import Camera
from edge.terminal.daemon import Daemon
from edge.terminal.terminal import open_terminal
from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedHand
from firmware_bridge.source import FrameSource

SAMPLES = 3  # of each enrolled palm, in the poses 0 to 2
BY = "the simulation"  # in the hub's audit log


class SimulatedSite(ExitStack):
    """Leaving its `with` block stops every part, and erases the folder."""

    def __init__(self, parent: str | Path | None = None) -> None:
        super().__init__()
        self.root = Path(self.enter_context(tempfile.TemporaryDirectory(prefix="palmgate-simulated-", dir=parent)))

    def folder(self, name: str) -> StateFolder:
        return StateFolder(self.root / name)

    @cached_property
    def hub(self) -> Hub:
        """Made when first asked for."""
        setup.initialise(self.folder("hub"), Config().mqtt.prefix)
        return self.enter_context(Hub.open(self.folder("hub")))

    def paired(self, door: str) -> StateFolder:
        pair(self.folder(door), add_terminal(self.hub, door, BY))
        return self.folder(door)

    def start_broker(self) -> MqttSettings:
        """The embedded one, which needs the `demo` extra."""
        from edge.demo.broker import embedded_broker

        return MqttSettings(self.enter_context(embedded_broker()), protocol="3.1.1")

    def start_hub(self, config: Config) -> None:
        self.enter_context(child(partial(_run_hub, self.hub.folder, config)))

    def start_door(
        self,
        folder: StateFolder,
        config: Config,
        camera: FrameSource,
        daemon: Callable[[StateFolder, Config], None] | None = None,
    ) -> None:
        """A bridge in this process, and a daemon in its own."""
        self.enter_context(serving(folder.bridge_socket, camera))
        self.enter_context(child(partial(daemon or _run_daemon, folder, config)))


def enrol(store: Store, person: str, hand: SimulatedHand, modality: Modality) -> int:
    """With every check of a real enrolment. Returns how many samples were kept."""
    captures = {str(pose): acquire(hand.frame(modality, pose)) for pose in range(SAMPLES)}
    outcome = Enroller(Gallery(store), Config().false_accept_rate).enrol(Candidate(person, captures))
    if outcome.refusal is not None:
        raise PalmgateError(f"the demo could not enrol {person}: {outcome.refusal}")
    return outcome.samples


def _run_hub(folder: StateFolder, config: Config) -> None:
    with stop_signal() as stop, Hub.open(folder) as hub:
        Server(hub, address_of(config.mqtt), config.log, clock=partial(datetime.now, UTC)).run(stop)


def _run_daemon(folder: StateFolder, config: Config) -> None:
    with stop_signal() as stop, open_terminal(folder, config, address_of(config.mqtt)) as terminal:
        Daemon(terminal, Camera(folder.bridge_socket, stop, checks_hands=config.checks_hands)).run(stop)
