"""What the console keeps between requests."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol, Self

from edge.core.config import Config
from edge.core.errors import StoreFault
from edge.hub.console.enrolments import Enrolments
from edge.hub.console.people_search import PeopleSearch
from edge.hub.console.sessions import Sessions
from edge.hub.console.trends import Trends
from edge.hub.hub import Hub
from edge.hub.identity import Identity
from edge.store.store import Store
from edge.system.state_folder import StateFolder

FOLLOW_SECONDS = 1.0

log = logging.getLogger(__name__)


class DemoControls(Protocol):
    """The demo's simulated hands and doors."""

    @property
    def hands(self) -> Sequence[str]: ...

    @property
    def doors(self) -> Sequence[str]: ...

    def show(self, hand: str, door: str) -> None: ...


class Console:
    def __init__(self, hub: Hub, demo: DemoControls | None, config_file: Path | None) -> None:
        self.config = config = hub.config
        self.config_file = config_file
        self.folder = hub.folder
        self.settings = config.console
        self.demo = demo
        self.hosts = {"localhost", *Identity.of(hub.store).hosts, *map(str.lower, config.console.hosts)}
        self.sessions = Sessions()
        self.people_search = PeopleSearch()
        self.trends = Trends(config.log.retention_days)
        self.enrolments = Enrolments(hub)

    @classmethod
    @contextmanager
    def open(
        cls, folder: StateFolder, config: Config, demo: DemoControls | None = None, config_file: Path | None = None
    ) -> Iterator[Self]:
        """It reads the people and the recent log first, and then keeps up, so that no page has much to catch up."""
        stop = threading.Event()
        with Hub.open(folder, config) as hub, Store(folder, read_only=True) as store:
            console = cls(hub, demo, config_file)
            console._catch_up(store)
            reader = threading.Thread(target=console._follow, args=(store, stop), name="reader", daemon=True)
            reader.start()
            try:
                yield console
            finally:
                stop.set()
                reader.join()

    def _follow(self, store: Store, stop: threading.Event) -> None:
        while not stop.wait(FOLLOW_SECONDS):
            self._catch_up(store)

    def _catch_up(self, store: Store) -> None:
        try:
            self.sessions.tidy(store, time.monotonic())
            self.people_search.refresh(store)
            self.trends.refresh(store, datetime.now(UTC))
        except StoreFault as fault:  # the page that needs it meets it again, and shows it
            log.debug("%s", fault)
