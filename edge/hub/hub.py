"""An open hub. Commands and the console work through it, in any process, whether or not the server is running."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from edge.core.config import Config
from edge.core.errors import PalmgateError
from edge.gallery.people_service import PeopleService
from edge.hub.doors.commands import DoorCommands
from edge.hub.sync.revisions import Revisions
from edge.store.store import Store
from edge.system.state_folder import StateFolder


class Hub:
    """For one thread, as its store is."""

    def __init__(self, store: Store, config: Config | None = None) -> None:
        self.store = store
        self.folder = store.folder
        self.config = config or Config()
        self.terminals = store.terminals
        self.revisions = Revisions(store)
        self.commands = DoorCommands(store)

    @classmethod
    @contextmanager
    def open(cls, folder: StateFolder, config: Config | None = None) -> Iterator[Self]:
        store = Store.find(folder, read_only=False)
        if store is not None:
            with store:
                if store.is_hub():
                    yield cls(store, config)
                    return
        raise PalmgateError(f"there is no hub in {folder.path}; `palmgate hub init` makes one")

    def people(self, by: str) -> PeopleService:
        return PeopleService(self.store, by, self.config, self.revisions.unsigned)
