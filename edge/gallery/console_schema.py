"""The tables of a hub's console."""


def _feeding(name: str, cause: str, person: str) -> str:
    return f"""CREATE TRIGGER {name} AFTER {cause} WHEN EXISTS (SELECT 1 FROM meta WHERE key = 'hub_revision')
        BEGIN INSERT INTO people_changes (person) VALUES ({person}); END"""


TABLES = (
    "CREATE TABLE operators (name TEXT PRIMARY KEY, password BLOB NOT NULL) STRICT, WITHOUT ROWID",
    """CREATE TABLE tokens (
        name TEXT PRIMARY KEY,
        digest BLOB NOT NULL UNIQUE,
        epoch TEXT NOT NULL,
        made REAL NOT NULL,
        operator TEXT REFERENCES operators ON DELETE CASCADE) STRICT""",
    "CREATE TABLE people_changes (revision INTEGER PRIMARY KEY AUTOINCREMENT, person TEXT NOT NULL) STRICT",
    _feeding("person_added", "INSERT ON people", "new.id"),
    _feeding("person_changed", "UPDATE OF record ON people", "new.id"),
    _feeding("person_erased", "DELETE ON people", "old.id"),
    """CREATE TRIGGER people_changes_trimmed AFTER INSERT ON people_changes
        BEGIN DELETE FROM people_changes WHERE revision <= new.revision - 10000; END""",
)

# Made when a store becomes a hub's. At a door they would only add writes to every decision.
EVENT_INDEXES = (
    "CREATE INDEX events_by_kind ON events (event_type, reason, microseconds)",
    "CREATE INDEX events_by_door ON events (terminal, event_type, reason, microseconds)",
    "CREATE INDEX events_by_person ON events (person, microseconds) WHERE person IS NOT NULL",
)
