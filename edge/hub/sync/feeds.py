"""Filling a page with what a terminal lacks: removals first, then other narrowings, and only then people."""

import logging
from collections.abc import Iterator, Sequence
from datetime import time
from functools import cache

from msgspec.structs import replace

from edge.core.errors import StoreFault
from edge.core.group import Group
from edge.core.rules import HOLIDAY, Hours, Rules, narrowed
from edge.core.terminal_status import Cursor
from edge.store.hub.revisions import NARROWINGS, URGENT
from edge.store.store import Store
from edge.sync.envelope import Statement
from edge.sync.protocol import Page, Record, Room

NARROWINGS_A_PAGE = 100  # these two keep a terminal's write short
RECORDS_A_PAGE = 100
ROWS_A_PAGE = 5000  # looked at, for a door that few may use
_OF_A_GROUP = b'{"type":"group_restriction"'

log = logging.getLogger(__name__)


def with_narrowings(store: Store, page: Page, room: Room, door: str | None, *, knows_groups: bool) -> Page:
    """Nothing numbered after the page's revision goes in, since another process may be numbering changes now.

    A `door` is spared the bulk changes to people who never had it.
    """
    cursor = page.cursor
    statements: list[Statement] = []
    for feed in (URGENT, NARROWINGS):
        rows = store.revisions.statements(feed, getattr(cursor, feed), page.revision, door)
        for looked_at, (number, signed, signature) in enumerate(rows):
            body = signed if knows_groups or not signed.startswith(_OF_A_GROUP) else b""
            statement, is_full = Statement(body, signature), len(statements) == NARROWINGS_A_PAGE
            if is_full or looked_at == ROWS_A_PAGE or (body and not room.takes(statement)):
                return replace(page, cursor=cursor, narrowings=tuple(statements))
            if body:
                statements.append(statement)
            cursor = replace(cursor, **{feed: number})
        cursor = replace(cursor, **{feed: page.revision})
    return replace(page, cursor=cursor, narrowings=tuple(statements))


def with_records(store: Store, page: Page, room: Room, door: str, *, knows_groups: bool) -> Page:
    """Groups, and only people who may use `door`. One whose palms do not all fit is continued on the next page."""
    cursor = page.cursor
    records: dict[int, Record] = {}
    groups: list[Group] = []
    for number, item, reached in _parts(_Door(store, door, knows_groups), page.cursor, page.revision):
        if isinstance(item, Group):
            if not room.takes(item):
                break
            groups.append(item)
        elif item is not None:
            begun = records.get(number)
            if (begun is None and len(records) == RECORDS_A_PAGE) or not room.takes(item.palms if begun else item):
                break
            records[number] = replace(begun, palms=begun.palms + item.palms) if begun else item
        cursor = replace(cursor, records=number, part=reached)
    return replace(page, cursor=cursor, records=tuple(records.values()), groups=tuple(groups))


class _Door:
    """What one door may be sent. Release 0.1.0 gets nobody through a group."""

    def __init__(self, store: Store, name: str, knows_groups: bool) -> None:
        self._store, self._name, self._knows_groups = store, name, knows_groups
        self._is_granted_by = cache(lambda group: bool((found := store.groups.get(group)) and found.grant_at(name)))

    def items(self, after: int, last: int) -> tuple[list[tuple[int, str | Group]], int]:
        """The next few groups and ids, by number, and the number up to which that is all of them."""
        people = self._store.revisions.shared(after, last, RECORDS_A_PAGE)
        last = people[-1][0] if len(people) == RECORDS_A_PAGE else last
        groups = self._store.groups.shared(after, last, RECORDS_A_PAGE) if self._knows_groups else []
        last = groups[-1][0] if len(groups) == RECORDS_A_PAGE else last
        items: dict[int, str | Group] = {number: group.at(self._name) for number, group in groups}
        items |= {n: person for n, person, rules, names in people if n <= last and self._admits(rules, names)}
        return sorted(items.items()), last

    def record(self, person_id: str) -> Record | None:
        """As they are now, which may be newer than their number says. Then they are sent again, under the next."""
        try:
            person = self._store.people.get(person_id)
        except StoreFault as fault:
            log.warning("%s; remove this person and enrol them again", fault)
            return None
        if person is None or not self._admits(person.rules, person.groups):
            return None
        if person.until_time and not self._knows_groups:
            person = replace(person, rules=narrowed(person.rules, _each_day_until(person.until_time)))
        palms = tuple(self._store.palms.of(person_id))
        return Record(person, tuple(palm.digest for palm in palms), palms)

    def _admits(self, rules: Rules, groups: Sequence[str]) -> bool:
        return rules.allows_door(self._name) or (self._knows_groups and any(map(self._is_granted_by, groups)))


def _parts(door: _Door, cursor: Cursor, revision: int) -> Iterator[tuple[int, Record | Group | None, int]]:
    """(number, a group, a record with at most one palm or None for nothing to send, the cursor's `part` after it)."""
    after = cursor.records - bool(cursor.part)
    for _ in range(ROWS_A_PAGE // RECORDS_A_PAGE):
        if after >= revision:
            break
        items, after = door.items(after, revision)
        for number, item in items:
            if isinstance(item, Group):
                yield number, item, 0
            elif record := door.record(item):
                count = len(record.palms)
                for index in range(cursor.part if number == cursor.records else 0, max(count, 1)):
                    yield number, replace(record, palms=record.palms[index : index + 1]), (index + 1) % max(count, 1)
    yield min(after, revision), None, 0


def _each_day_until(end: time) -> Rules:
    """The nearest that release 0.1.0 can come to an `until_time` without letting anyone in after it."""
    return Rules(schedule=tuple(Hours(day, 0, 60 * end.hour + end.minute) for day in range(HOLIDAY + 1)))
