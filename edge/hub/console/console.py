"""What the console keeps between requests."""

import logging
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from typing import Protocol, Self

from edge.core.config import Config
from edge.core.errors import StoreFault
from edge.core.state import StateFolder
from edge.gallery.store import Store
from edge.hub.console.directory import Directory
from edge.hub.console.enrolments import Enrolments
from edge.hub.console.sessions import Sessions
from edge.hub.console.trends import Trends
from edge.hub.hub import Hub
from edge.hub.identity import Identity

FOLLOW_SECONDS = 1.0

log = logging.getLogger(__name__)


class Stage(Protocol):
    """The demo's simulated hands and doors."""

    @property
    def hands(self) -> Sequence[str]: ...

    @property
    def doors(self) -> Sequence[str]: ...

    def show(self, hand: str, door: str) -> None: ...


class Console:
    def __init__(self, hub: Hub, config: Config, has_time: Callable[[], bool], stage: Stage | None) -> None:
        self.has_time = has_time  # whether the hub's clock is trusted
        self.folder = hub.folder
        self.settings = config.console
        self.stage = stage
        self.hosts = {"localhost", *Identity.of(hub.store).hosts, *map(str.lower, config.console.hosts)}
        self.sessions = Sessions()
        self.directory = Directory()
        self.trends = Trends(config.log.retention_days)
        self.enrolments = Enrolments(hub.folder, hub)

    @classmethod
    @contextmanager
    def open(
        cls,
        folder: StateFolder,
        config: Config,
        has_time: Callable[[], bool] = lambda: True,
        stage: Stage | None = None,
    ) -> Iterator[Self]:
        """It reads the people and the recent log first, and then keeps up, so that no page has much to catch up."""
        stop = threading.Event()
        with Hub.open(folder) as hub, Store(folder, read_only=True) as store:
            console = cls(hub, config, has_time, stage)
            console._catch_up(store)
            follower = threading.Thread(target=console._follow, args=(store, stop), name="follower", daemon=True)
            follower.start()
            try:
                yield console
            finally:
                stop.set()
                follower.join()

    def _follow(self, store: Store, stop: threading.Event) -> None:
        while not stop.wait(FOLLOW_SECONDS):
            self._catch_up(store)

    def _catch_up(self, store: Store) -> None:
        self.sessions.tidy(time.monotonic())
        try:
            self.directory.refresh(store)
            self.trends.refresh(store, datetime.now(UTC))
        except StoreFault as fault:  # the page that needs it meets it again, and shows it
            log.debug("%s", fault)
