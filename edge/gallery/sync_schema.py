"""The tables of the sync. Every store has them all, and those of a role that it does not play stay empty."""

_PERSON = "person TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE"

TERMINAL = (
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


HUB = (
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
