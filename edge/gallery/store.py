"""An open state folder: its people and its event log. `Gallery(store)` adds the palms."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Self

from edge.core.errors import StoreFault
from edge.core.reasons import Reason
from edge.core.state import StateFolder
from edge.gallery import creation, schema
from edge.gallery.cipher import Cipher
from edge.gallery.database import Database
from edge.gallery.event_log import EventLog
from edge.gallery.meta import Meta
from edge.gallery.palms import StoredPalms
from edge.gallery.people import People
from edge.gallery.site import Bars, SiteSettings
from edge.gallery.vetoes import EVERYONE, Vetoes


class Store:
    """One connection: each thread opens its own. Every method raises StoreFault if the file fails."""

    def __init__(self, folder: StateFolder, *, read_only: bool = False) -> None:
        """Open a store that exists. `open` and `find` deal with one that may not."""
        self.database = Database(folder.database, read_only=read_only)
        try:
            is_current = schema.is_current(self.database)
            self.cipher = _own_key(folder, self.database)
            if not is_current:
                if read_only:
                    raise StoreFault(Reason.STORE_UNUSABLE, "its format is older; start `palmgate run` to upgrade it")
                schema.migrate(self.database)
        except BaseException:
            self.close()
            raise
        self.people = People(self.database, self.cipher)
        self.palms = StoredPalms(self.database, self.cipher)
        self.events = EventLog(self.database)
        self.meta = Meta(self.database)
        self.site = SiteSettings(self.meta, self.cipher)
        self.bars = Bars(self.database, self.meta)
        self.vetoes = Vetoes(folder)

    @classmethod
    def open(cls, folder: StateFolder) -> Self:
        """The folder's store, made now if there has never been one."""
        with _file_faults():
            if not creation.is_made(folder):
                creation.create(folder)
            return cls(folder)

    @classmethod
    def find(cls, folder: StateFolder, *, read_only: bool = True) -> Self | None:
        """The folder's store, or None if there has never been one. It creates nothing."""
        with _file_faults():
            return cls(folder, read_only=read_only) if creation.is_made(folder) else None

    def is_hub(self) -> bool:
        return self.meta.get("hub_revision") is not None

    def is_locked_down(self) -> bool:
        """Also by an order that could not be stored."""
        return self.bars.lockdown() or self.vetoes.holds(EVERYONE)

    def revision(self) -> int:
        """A number that grows with every palm added or erased and every fixed pattern stored."""
        return self.database.value("SELECT max(revision) FROM changes") or 0

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _own_key(folder: StateFolder, database: Database) -> Cipher:
    cipher = Cipher.from_file(folder.key)
    check = database.value("SELECT value FROM meta WHERE key = 'key_check'")
    try:
        cipher.unseal(check, creation.KEY_CHECK)
    except StoreFault as error:
        raise StoreFault(Reason.KEY_LOST, f"{folder.key} does not open {folder.database}") from error
    return cipher


@contextmanager
def _file_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreFault(Reason.STORE_UNUSABLE, str(error)) from error
