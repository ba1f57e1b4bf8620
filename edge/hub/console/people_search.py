"""Searching people. Names are encrypted in the store, so their index lives in memory and follows the change feed."""

import threading
from bisect import bisect_left, insort
from dataclasses import dataclass

from anyascii import anyascii

from edge.core import limits
from edge.core.person import Person
from edge.store.people import Member
from edge.store.store import Store

_END = "\0"  # of a field in a line. No id or name holds it
_PUNCTUATION = str.maketrans(",", " ", "'`")


@dataclass(frozen=True, slots=True)
class Found:
    total: int
    members: list[Member]


class PeopleSearch:
    """For any thread. A line is a person's plain name, id and card and then their exact id, and sorts by name."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._lines: list[str] = []
        self._line_of: dict[str, str] = {}
        self._revision: int | None = None

    def search(self, store: Store, text: str, start: int, count: int) -> Found:
        """Those whose name, id or card holds every word, whatever its case and accents."""
        self.refresh(store)
        with self._lock:
            lines = self._lines
            for word in sorted(set(_plain(text).split()), key=len, reverse=True)[: limits.SEARCH_WORDS]:
                lines = [line for line in lines if word in line]
            total, ids = len(lines), [line.rpartition(_END)[2] for line in lines[start : start + count]]
        return Found(total, list(filter(None, map(store.people.member, ids))))

    def refresh(self, store: Store) -> None:
        """A change that lands meanwhile may be applied now and again next time, which does no harm."""
        with self._lock:
            revision = store.people.revision()
            if revision != self._revision and (self._revision is None or not self._follow(store, self._revision)):
                self._line_of = {member.person.id: _line(member.person) for member in store.people.members()}
                self._lines = sorted(self._line_of.values())
            self._revision = revision

    def _follow(self, store: Store, known: int) -> bool:
        """False if the feed no longer reaches back so far."""
        if (changed := store.people.changed_since(known)) is None:
            return False
        for person in changed:
            member = store.people.member(person)
            if person in self._line_of:
                del self._lines[bisect_left(self._lines, self._line_of.pop(person))]
            if member is not None:
                self._line_of[person] = _line(member.person)
                insort(self._lines, self._line_of[person])
        return True


def _line(person: Person) -> str:
    return _END.join((_plain(person.name or person.id), _plain(person.id), person.card or "", person.id))


def _plain(text: str) -> str:
    """In lower-case ASCII, with no apostrophe, and a comma as a space."""
    return (text if text.isascii() else anyascii(text)).lower().translate(_PUNCTUATION)
