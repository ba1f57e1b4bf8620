"""Format 1 of the SQLite file. Every store has all its tables, and those of a role that it does not play stay empty."""

_GALLERY = (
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
)

_PERSON = "person TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE"

_TERMINAL = (
    f"CREATE TABLE unadopted ({_PERSON}) STRICT, WITHOUT ROWID",  # enrolled here before the pairing
    f"CREATE TABLE unswept ({_PERSON}) STRICT, WITHOUT ROWID",  # not yet named by the snapshot under way
    """CREATE TABLE held (
        id INTEGER PRIMARY KEY,
        epoch TEXT NOT NULL,
        number INTEGER NOT NULL,
        body BLOB NOT NULL,
        signature BLOB NOT NULL,
        UNIQUE (epoch, number)) STRICT""",
)

ADDED, CHANGED, REMOVED = range(3)  # how urgent a change is


def _noting(name: str, cause: str, person: str, urgency: int) -> str:
    """Whichever process changes a hub's people, the hub hears of it."""
    return f"""CREATE TRIGGER {name} AFTER {cause} WHEN EXISTS (SELECT 1 FROM meta WHERE key = 'hub_revision') BEGIN
        INSERT INTO unshared VALUES ({person}, {urgency}) ON CONFLICT DO UPDATE SET urgency = max(urgency, {urgency});
        END"""


_HUB = (
    "CREATE TABLE unshared (person TEXT PRIMARY KEY, urgency INTEGER NOT NULL) STRICT, WITHOUT ROWID",
    "CREATE INDEX unshared_by_urgency ON unshared (urgency)",
    _noting("person_to_share", "INSERT ON people", "new.id", ADDED),
    _noting("palm_to_share", "INSERT ON palms", "new.person", ADDED),
    _noting("change_to_share", "UPDATE OF record ON people", "new.id", CHANGED),
    _noting("erasure_to_share", "DELETE ON palms", "old.person", CHANGED),
    _noting("removal_to_share", "DELETE ON people", "old.id", REMOVED),
    """CREATE TABLE shared (
        number INTEGER PRIMARY KEY,
        person TEXT NOT NULL UNIQUE,
        rules BLOB NOT NULL,
        digests BLOB NOT NULL) STRICT""",
    """CREATE TABLE narrowings (
        epoch TEXT NOT NULL,
        number INTEGER NOT NULL,
        feed TEXT,
        body BLOB NOT NULL,
        signature BLOB NOT NULL,
        PRIMARY KEY (epoch, number)) STRICT""",  # one that was handed back is in no feed
    "CREATE INDEX narrowings_by_feed ON narrowings (feed, number)",
    """CREATE TABLE terminals (
        name TEXT PRIMARY KEY,
        issued INTEGER NOT NULL,
        keys BLOB,
        lockdown TEXT,
        locked INTEGER NOT NULL DEFAULT 0,
        seen REAL,
        online INTEGER NOT NULL DEFAULT 0,
        hub_key BLOB,
        epoch TEXT NOT NULL DEFAULT '',
        urgent INTEGER NOT NULL DEFAULT 0,
        narrowings INTEGER NOT NULL DEFAULT 0,
        records INTEGER NOT NULL DEFAULT 0,
        status BLOB,
        selftest BLOB) STRICT""",  # one that was removed has no keys
    """CREATE TABLE logs (
        terminal TEXT NOT NULL,
        epoch TEXT NOT NULL,
        last INTEGER NOT NULL,
        PRIMARY KEY (terminal, epoch)) STRICT, WITHOUT ROWID""",
    "CREATE UNIQUE INDEX events_once ON events (terminal, epoch, origin) WHERE origin IS NOT NULL",
    "CREATE INDEX gaps ON events (terminal) WHERE event_type = 'gap'",
    """CREATE TABLE commands (
        id TEXT PRIMARY KEY,
        terminal TEXT NOT NULL,
        kind TEXT NOT NULL,
        command BLOB NOT NULL,
        queued REAL NOT NULL,
        sent INTEGER NOT NULL DEFAULT 0) STRICT""",
    """CREATE TABLE responses (
        command TEXT NOT NULL REFERENCES commands ON DELETE CASCADE,
        number INTEGER NOT NULL,
        response BLOB NOT NULL,
        PRIMARY KEY (command, number)) STRICT""",
    """CREATE TABLE newcomers (
        command TEXT PRIMARY KEY,
        person TEXT NOT NULL,
        terminal TEXT NOT NULL,
        request BLOB NOT NULL,
        palm BLOB) STRICT""",
    "CREATE TRIGGER newcomer_removed AFTER DELETE ON people BEGIN DELETE FROM newcomers WHERE person = old.id; END",
)


def _feeding(name: str, cause: str, person: str) -> str:
    return f"""CREATE TRIGGER {name} AFTER {cause} WHEN EXISTS (SELECT 1 FROM meta WHERE key = 'hub_revision')
        BEGIN INSERT INTO people_changes (person) VALUES ({person}); END"""


_CONSOLE = (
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

STATEMENTS = (*_GALLERY, *_TERMINAL, *_HUB, *_CONSOLE)

# Made when a store becomes a hub's. At a door they would only add writes to every decision.
EVENT_INDEXES = (
    "CREATE INDEX events_by_kind ON events (event_type, reason, microseconds)",
    "CREATE INDEX events_by_door ON events (terminal, event_type, reason, microseconds)",
    "CREATE INDEX events_by_person ON events (person, microseconds) WHERE person IS NOT NULL",
)
