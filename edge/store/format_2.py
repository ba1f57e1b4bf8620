"""Format 2 of the SQLite file: an index of card numbers."""

from edge.store.cipher import Cipher
from edge.store.database import Database
from edge.store.people import People

_STATEMENTS = (
    "ALTER TABLE people ADD COLUMN card BLOB",
    "CREATE INDEX people_by_card ON people (card) WHERE card IS NOT NULL",
)


def migrate(database: Database, cipher: Cipher) -> None:
    for statement in _STATEMENTS:
        database.run(statement)
    people = People(database, cipher)
    for person in (member.person for member in people.members()):
        database.run("UPDATE people SET card = ? WHERE id = ?", people.card_digest(person.card), person.id)
