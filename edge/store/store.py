"""An open state folder, with one attribute for each group of tables."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Self

from edge.core.errors import StoreFault
from edge.core.reasons import Fault
from edge.store import creation, migrations
from edge.store.alerts import Alerts
from edge.store.blocklist import Blocklist
from edge.store.cipher import KEY_BYTES, Cipher
from edge.store.database import Database
from edge.store.erasures import Erasures
from edge.store.event_log import EventLog
from edge.store.groups import Groups
from edge.store.history import History
from edge.store.hub.accounts import Accounts
from edge.store.hub.audit_log import AuditLog
from edge.store.hub.commands import CommandQueue
from edge.store.hub.revisions import RevisionTables
from edge.store.hub.terminals import Terminals
from edge.store.hub.waiting_palms import WaitingPalms
from edge.store.leftovers import erase_abandoned_drafts
from edge.store.meta import Meta
from edge.store.palms import StoredPalms
from edge.store.people import People
from edge.store.replica import ReplicaTables
from edge.store.site import SiteSettings
from edge.store.vetoes import EVERYONE, Vetoes
from edge.system.state_folder import StateFolder


class Store:
    """One connection: each thread opens its own. Every method raises StoreFault if the file fails."""

    def __init__(self, folder: StateFolder, *, read_only: bool = False, in_memory: bool = False) -> None:
        """Open a store that exists. `open` and `find` deal with one that may not."""
        self.folder = folder
        _refuse_if_empty(folder.database)
        self.database = Database(folder.database, read_only=read_only, in_memory=in_memory)
        try:
            if in_memory:
                migrations.lay_out(self.database, new_key := Cipher(os.urandom(KEY_BYTES)))
            is_current = migrations.is_current(self.database)
            self.cipher = new_key if in_memory else _own_key(folder, self.database)
            if not is_current:
                with self.database.changing_a_copy() if read_only else nullcontext():
                    migrations.migrate(self.database, self.cipher)
        except BaseException:
            self.close()
            raise
        self.people = People(self.database, self.cipher)
        self.groups = Groups(self.database, self.cipher)
        self.history = History(self.database, self.cipher)
        self.erasures = Erasures(self.database)
        self.palms = StoredPalms(self.database, self.cipher)
        self.events = EventLog(self.database)
        self.alerts = Alerts(self.database)
        self.meta = Meta(self.database)
        self.site = SiteSettings(self.meta, self.cipher)
        self.blocklist = Blocklist(self.database)
        self.vetoes = Vetoes(folder)
        self.replica = ReplicaTables(self.database)
        self.audit_log = AuditLog(self.database, self.meta, self.events)
        self.accounts = Accounts(self.database)
        self.terminals = Terminals(self.database)
        self.revisions = RevisionTables(self.database, self.meta)
        self.commands = CommandQueue(self.database, self.cipher)
        self.waiting_palms = WaitingPalms(self.database, self.cipher)

    @classmethod
    def open(cls, folder: StateFolder) -> Self:
        """The folder's store, made now if there has never been one."""
        with _file_faults():
            if not creation.is_made(folder):
                creation.create(folder)
            erase_abandoned_drafts(folder)
            return cls(folder)

    @classmethod
    def in_memory(cls) -> Self:
        """An empty one that touches no disk. Its folder is a place where no file can be."""
        return cls(StateFolder(Path("/proc/palmgate")), in_memory=True)

    @classmethod
    def find(cls, folder: StateFolder, *, read_only: bool = True) -> Self | None:
        """The folder's store, or None if there has never been one. It creates nothing."""
        with _file_faults():
            return cls(folder, read_only=read_only) if creation.is_made(folder) else None

    def is_hub(self) -> bool:
        return self.meta.get("hub_revision") is not None

    def remove_person(self, person: str) -> bool:
        """Erase a person, and any palm of theirs that waits to be confirmed. False if there was neither."""
        with self.database.transaction():
            if was_here := self.waiting_palms.drop_person(person) | self.people.remove(person):
                self.erasures.add(person)
        return was_here

    def stored_lockdown(self) -> bool:
        """A damaged or missing flag counts as a lockdown."""
        return bool(self.meta.get("lockdown") != 0)

    def set_lockdown(self, locked: bool) -> None:
        with self.database.taking_access():
            self.meta.put("lockdown", int(locked))

    def is_locked_down(self) -> bool:
        """Also by an order that could not be stored."""
        return self.stored_lockdown() or self.vetoes.holds(EVERYONE)

    def close(self) -> None:
        self.database.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _refuse_if_empty(database: Path) -> None:
    """SQLite would take it for a new file, and delete the write-ahead log beside it."""
    with suppress(OSError):  # opening it names the cause
        if database.stat().st_size <= 1:
            raise StoreFault(Fault.STORE_DAMAGED, f"{database} is empty")


def _own_key(folder: StateFolder, database: Database) -> Cipher:
    cipher = Cipher.from_file(folder.key)
    check = database.value("SELECT value FROM meta WHERE key = 'key_check'")
    try:
        cipher.unseal(check, creation.KEY_CHECK)
    except StoreFault as error:
        raise StoreFault(Fault.KEY_LOST, f"{folder.key} does not open {folder.database}") from error
    return cipher


@contextmanager
def _file_faults() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise StoreFault(Fault.STORE_UNUSABLE, str(error)) from error
