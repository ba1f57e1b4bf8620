"""The format of the SQLite file. A release adds a step to MIGRATIONS and never edits an old one."""

from edge.core.errors import StoreFault
from edge.core.reasons import Fault
from edge.store import format_1, format_2
from edge.store.cipher import Cipher
from edge.store.database import Database

APPLICATION_ID = int.from_bytes(b"palm")
PAGE_BYTES = 1024  # a row can waste half a page: at the usual 4096 that is more than a whole sample


def _format_1(database: Database, _: Cipher) -> None:
    for statement in format_1.STATEMENTS:
        database.run(statement)


MIGRATIONS = (_format_1, format_2.migrate)


def lay_out(database: Database, cipher: Cipher) -> None:
    """Turn an empty file into an empty gallery."""
    database.run(f"PRAGMA page_size={PAGE_BYTES}")
    database.run(f"PRAGMA application_id={APPLICATION_ID}")
    migrate(database, cipher)


def is_current(database: Database) -> bool:
    """Whether the format needs no migration. Raises StoreFault if this release cannot read it at all."""
    if database.value("PRAGMA application_id") != APPLICATION_ID:
        raise StoreFault(Fault.STORE_DAMAGED, f"{database.path} is empty or is not a gallery")
    version: int = database.value("PRAGMA user_version")
    if version > len(MIGRATIONS):
        raise StoreFault(
            Fault.STORE_TOO_NEW, f"{database.path} has format {version}, and this release reads {len(MIGRATIONS)}"
        )
    return version == len(MIGRATIONS)


def migrate(database: Database, cipher: Cipher) -> None:
    with database.transaction():
        for step in MIGRATIONS[database.value("PRAGMA user_version") :]:
            step(database, cipher)
        database.run(f"PRAGMA user_version={len(MIGRATIONS)}")
