"""Format 2 of the SQLite file: what it adds to format 1."""

from edge.store.cipher import Cipher
from edge.store.database import Database
from edge.store.people import People


def _field(name: str) -> str:
    """Of a signed statement."""
    return f"json_extract(CAST(body AS TEXT), '$.{name}')"


_STATEMENTS = (
    "ALTER TABLE people ADD COLUMN card BLOB",
    "CREATE INDEX people_by_card ON people (card) WHERE card IS NOT NULL",
    """CREATE TABLE table_suspensions (
        person TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE) STRICT, WITHOUT ROWID""",
    """CREATE TABLE taken_cards (
        person TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
        card BLOB NOT NULL,
        PRIMARY KEY (person, card)) STRICT, WITHOUT ROWID""",
    """CREATE TRIGGER card_taken AFTER UPDATE OF card ON people WHEN old.card IS NOT NULL AND old.card IS NOT new.card
        BEGIN INSERT INTO taken_cards VALUES (old.id, old.card) ON CONFLICT DO NOTHING; END""",
    """CREATE TABLE erasures (
        number INTEGER PRIMARY KEY AUTOINCREMENT,
        person TEXT NOT NULL UNIQUE,
        time REAL NOT NULL) STRICT""",
    # A hub has logged its erasures. At a terminal, they are the people in the log who are gone.
    """INSERT INTO erasures SELECT NULL, person, max(microseconds) / 1e6 FROM events WHERE person IS NOT NULL AND (
           reason = 'person_erased'
           OR (origin IS NULL AND event_type = 'accept' AND person NOT IN (SELECT id FROM people))
       ) GROUP BY person""",
    "INSERT INTO meta VALUES ('log_start', 0)",
    """CREATE TABLE groups (
        key TEXT PRIMARY KEY,
        record BLOB NOT NULL,
        is_removed INTEGER NOT NULL DEFAULT 0,
        shared BLOB,
        number INTEGER) STRICT""",
    "CREATE INDEX groups_by_number ON groups (number)",
    """CREATE TABLE memberships (
        name TEXT NOT NULL,
        person TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
        PRIMARY KEY (name, person)) STRICT, WITHOUT ROWID""",
    "CREATE INDEX memberships_by_person ON memberships (person)",
    """CREATE TABLE history (
        person TEXT NOT NULL REFERENCES people ON DELETE CASCADE,
        event TEXT,
        time REAL NOT NULL,
        record BLOB NOT NULL) STRICT""",
    "CREATE INDEX history_by_person ON history (person)",
    "CREATE INDEX history_by_time ON history (time)",
    # A terminal's.
    "CREATE TABLE regrouped (person TEXT PRIMARY KEY REFERENCES people ON DELETE CASCADE) STRICT, WITHOUT ROWID",
    "ALTER TABLE held ADD COLUMN subject TEXT",
    f"UPDATE held SET subject = {_field('person')} WHERE {_field('erased')} = '[]'",
    "CREATE INDEX held_by_subject ON held (subject, epoch, number) WHERE subject IS NOT NULL",
    # A hub's.
    "ALTER TABLE narrowings ADD COLUMN person TEXT",
    "ALTER TABLE narrowings ADD COLUMN doors BLOB",
    f"UPDATE narrowings SET person = {_field('person')}",
    "CREATE INDEX narrowings_by_person ON narrowings (person, number) WHERE feed IS NOT NULL",
    "ALTER TABLE shared ADD COLUMN card BLOB",
    "ALTER TABLE shared ADD COLUMN card_alone INTEGER NOT NULL DEFAULT 0",
    "ALTER TABLE shared ADD COLUMN groups BLOB NOT NULL DEFAULT x'5b5d'",
    "ALTER TABLE shared ADD COLUMN until_time TEXT",
    "ALTER TABLE operators ADD COLUMN role TEXT NOT NULL DEFAULT 'administrator'",
    "ALTER TABLE tokens ADD COLUMN role TEXT NOT NULL DEFAULT 'administrator'",
    """CREATE TABLE alerts (
        terminal TEXT NOT NULL,
        reason TEXT NOT NULL,
        raised REAL NOT NULL,
        PRIMARY KEY (terminal, reason)) STRICT""",
    """CREATE TABLE notices (
        id INTEGER PRIMARY KEY AUTOINCREMENT,
        place TEXT NOT NULL,
        notice BLOB NOT NULL,
        tries INTEGER NOT NULL) STRICT""",
    "CREATE TABLE urgent (person TEXT PRIMARY KEY) STRICT, WITHOUT ROWID",
    """CREATE TABLE retired (
        name TEXT PRIMARY KEY,
        keys BLOB NOT NULL,
        hub_key BLOB,
        seen REAL,
        has_erased INTEGER NOT NULL DEFAULT 0) STRICT""",
    """CREATE TABLE recovery (
        terminal TEXT PRIMARY KEY,
        was_in_step INTEGER NOT NULL,
        has_handed_back INTEGER NOT NULL DEFAULT 0) STRICT""",
)


def migrate(database: Database, cipher: Cipher) -> None:
    for statement in _STATEMENTS:
        database.run(statement)
    people = People(database, cipher)
    for person in (member.person for member in people.members()):
        database.run("UPDATE people SET card = ? WHERE id = ?", people.card_digest(person.card), person.id)
    database.run("UPDATE shared SET card = (SELECT card FROM people WHERE id = person)")
