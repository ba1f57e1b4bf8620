"""Filling a page with what a terminal lacks: removals first, then other narrowings, and only then people."""

import logging
from collections.abc import Iterator

from msgspec.structs import replace

from edge.core.errors import StoreFault
from edge.core.terminal_status import Cursor
from edge.store.hub.revisions import NARROWINGS, URGENT
from edge.store.store import Store
from edge.sync.envelope import Statement
from edge.sync.protocol import Page, Record, Room

NARROWINGS_A_PAGE = 100  # these two keep a terminal's write short
RECORDS_A_PAGE = 100
ROWS_A_PAGE = 5000  # looked at, for a door that few may use


log = logging.getLogger(__name__)


def with_narrowings(store: Store, page: Page, room: Room, door: str | None) -> Page:
    """Nothing numbered after the page's revision goes in, since another process may be numbering changes now.

    A `door` is spared the bulk changes to people who never had it.
    """
    cursor = page.cursor
    statements: list[Statement] = []
    for feed in (URGENT, NARROWINGS):
        rows = store.revisions.statements(feed, getattr(cursor, feed), page.revision, door)
        for looked_at, (number, body, signature) in enumerate(rows):
            statement, is_full = Statement(body, signature), len(statements) == NARROWINGS_A_PAGE
            if is_full or looked_at == ROWS_A_PAGE or (body and not room.takes(statement)):
                return replace(page, cursor=cursor, narrowings=tuple(statements))
            if body:
                statements.append(statement)
            cursor = replace(cursor, **{feed: number})
        cursor = replace(cursor, **{feed: page.revision})
    return replace(page, cursor=cursor, narrowings=tuple(statements))


def with_records(store: Store, page: Page, room: Room, door: str) -> Page:
    """Only people who may use `door`. One whose palms do not all fit is continued on the next page."""
    cursor = page.cursor
    records: dict[int, Record] = {}
    for number, record, reached in _parts(store, page.cursor, page.revision, door):
        if record is not None:
            begun = records.get(number)
            if (begun is None and len(records) == RECORDS_A_PAGE) or not room.takes(record.palms if begun else record):
                break
            records[number] = replace(begun, palms=begun.palms + record.palms) if begun else record
        cursor = replace(cursor, records=number, part=reached)
    return replace(page, cursor=cursor, records=tuple(records.values()))


def _parts(store: Store, cursor: Cursor, revision: int, door: str) -> Iterator[tuple[int, Record | None, int]]:
    """(number, a record with at most one palm or None for nothing to send, the cursor's `part` after it)."""
    after, looked_at = cursor.records - bool(cursor.part), 0
    while after < revision and (rows := store.revisions.shared(after, revision, RECORDS_A_PAGE)):
        for number, person, rules in rows:
            record = _record(store, person, door) if rules.allows_door(door) else None
            if record is None:
                continue
            count = len(record.palms)
            for index in range(cursor.part if number == cursor.records else 0, max(count, 1)):
                yield number, replace(record, palms=record.palms[index : index + 1]), (index + 1) % max(count, 1)
        after, looked_at = rows[-1][0], looked_at + len(rows)
        if looked_at >= ROWS_A_PAGE:
            yield after, None, 0
            return
    yield revision, None, 0


def _record(store: Store, person_id: str, door: str) -> Record | None:
    """As they are now, which may be newer than their number says. Then they are sent again, under the next."""
    try:
        person = store.people.get(person_id)
    except StoreFault as fault:
        log.warning("%s; remove this person and enrol them again", fault)
        return None
    if person is None or not person.rules.allows_door(door):
        return None
    palms = tuple(store.palms.of(person_id))
    return Record(person, tuple(palm.digest for palm in palms), palms)
