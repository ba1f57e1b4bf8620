"""A hub and two doors in step, put back before each input, and what must hold of a store after any."""

import sqlite3
from contextlib import suppress
from datetime import UTC, datetime

from edge.core import limits
from edge.core.errors import StoreFault
from edge.core.event import EventType
from edge.core.person_text import detail_texts
from edge.core.reasons import Matching
from edge.gallery.gallery import Gallery
from edge.gallery.packing import unpack
from tests.hub.bench import Bench, enrol


class Site(Bench):
    def __init__(self, folder):
        super().__init__(folder)
        self.front, self.back = self.add("front"), self.add("back")
        for person in ("ada", "bob", "gone"):
            enrol(self.store, person)
        self.back.store.events.append(self.back.stamp(), EventType.ACCEPT, Matching.MATCH, "ada")
        self.settle()
        self.store.people.remove("gone")
        self.settle()


class Saved:
    def __init__(self, store):
        self._connection, self._copy = store.database._connection, sqlite3.connect(":memory:")
        self._connection.backup(self._copy)

    def put_back(self):
        self._copy.backup(self._connection)


def access(store):
    """All that decides who gets in."""
    return [store.database.run(f"SELECT * FROM {table}") for table in ("people", "palms", "blocked")]


def check_person(person):
    assert 0 < len(person.id) <= limits.PERSON_ID_CHARACTERS
    assert len(person.name) <= limits.PERSON_NAME_CHARACTERS
    assert person.card is None or 0 <= int(person.card) < 10**limits.CARD_DIGITS
    detail_texts(person)


def check_readable(store):
    """Whatever was stored can be listed, searched and printed."""
    for member in store.people.members():
        check_person(member.person)
        for palm in store.palms.of(member.person.id):
            unpack(palm)
    Gallery(store).refresh()
    with suppress(StoreFault):  # an unknown zone is a named fault
        store.site.get().local(datetime.now(UTC))
    for event in store.events.read():
        event.time.astimezone()
