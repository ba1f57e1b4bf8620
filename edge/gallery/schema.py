"""The format of the SQLite file. A release adds a step to MIGRATIONS and never edits an old one."""

from edge.core.errors import StoreFault
from edge.core.reasons import Reason
from edge.gallery import console_schema, sync_schema
from edge.gallery.database import Database

APPLICATION_ID = int.from_bytes(b"palm")
PAGE_BYTES = 1024  # a row can waste half a page: at the usual 4096 that is more than a whole sample

MIGRATIONS: list[tuple[str, ...]] = [
    (
        "CREATE TABLE meta (key TEXT PRIMARY KEY, value ANY NOT NULL) STRICT, WITHOUT ROWID",
        """CREATE TABLE people (
            id TEXT PRIMARY KEY,
            record BLOB NOT NULL,
            valid_until TEXT,
            expired INTEGER NOT NULL DEFAULT 0) STRICT, WITHOUT ROWID""",
        "CREATE INDEX people_to_expire ON people (valid_until) WHERE valid_until IS NOT NULL AND NOT expired",
        "INSERT INTO meta VALUES ('people', 0)",
        """CREATE TRIGGER people_counted_in AFTER INSERT ON people
            BEGIN UPDATE meta SET value = value + 1 WHERE key = 'people'; END""",
        """CREATE TRIGGER people_counted_out AFTER DELETE ON people
            BEGIN UPDATE meta SET value = value - 1 WHERE key = 'people'; END""",
        "CREATE TABLE blocked (person TEXT PRIMARY KEY) STRICT, WITHOUT ROWID",
        """CREATE TABLE palms (
            id INTEGER PRIMARY KEY AUTOINCREMENT,
            person TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
            modality TEXT NOT NULL,
            sample_count INTEGER NOT NULL,
            vector BLOB NOT NULL,
            templates BLOB NOT NULL) STRICT""",
        "CREATE INDEX palms_by_person ON palms (person)",
        "CREATE TABLE patterns (camera TEXT PRIMARY KEY, pattern BLOB NOT NULL) STRICT",
        "CREATE TABLE changes (revision INTEGER PRIMARY KEY AUTOINCREMENT, palm INTEGER) STRICT",
        "CREATE TRIGGER palm_added AFTER INSERT ON palms BEGIN INSERT INTO changes (palm) VALUES (new.id); END",
        "CREATE TRIGGER palm_erased AFTER DELETE ON palms BEGIN INSERT INTO changes (palm) VALUES (old.id); END",
        "CREATE TRIGGER pattern_set AFTER INSERT ON patterns BEGIN INSERT INTO changes (palm) VALUES (NULL); END",
        """CREATE TRIGGER changes_trimmed AFTER INSERT ON changes
            BEGIN DELETE FROM changes WHERE revision <= new.revision - 10000; END""",
        """CREATE TABLE events (
            seq INTEGER PRIMARY KEY AUTOINCREMENT,
            epoch TEXT NOT NULL,
            microseconds INTEGER NOT NULL,
            clock_trusted INTEGER NOT NULL,
            terminal TEXT NOT NULL,
            event_type TEXT NOT NULL,
            reason TEXT NOT NULL,
            person TEXT,
            replay INTEGER NOT NULL,
            detail TEXT,
            origin INTEGER) STRICT""",
        "INSERT INTO meta VALUES ('epoch', lower(hex(randomblob(8)))), ('delivered', 0), ('lockdown', 0)",
        *sync_schema.TERMINAL,
        *sync_schema.HUB,
        *console_schema.TABLES,
    ),
]


def lay_out(database: Database) -> None:
    """Turn an empty file into an empty gallery."""
    database.run(f"PRAGMA page_size={PAGE_BYTES}")
    database.run(f"PRAGMA application_id={APPLICATION_ID}")
    migrate(database)


def is_current(database: Database) -> bool:
    """Whether the format needs no migration. Raises StoreFault if this release cannot read it at all."""
    if database.value("PRAGMA application_id") != APPLICATION_ID:
        raise StoreFault(Reason.STORE_DAMAGED, f"{database.path} is empty or is not a gallery")
    version: int = database.value("PRAGMA user_version")
    if version > len(MIGRATIONS):
        raise StoreFault(
            Reason.STORE_TOO_NEW, f"{database.path} has format {version}, and this release reads {len(MIGRATIONS)}"
        )
    return version == len(MIGRATIONS)


def migrate(database: Database) -> None:
    with database.transaction():
        for step in MIGRATIONS[database.value("PRAGMA user_version") :]:
            for statement in step:
                database.run(statement)
        database.run(f"PRAGMA user_version={len(MIGRATIONS)}")
