"""Taking back the losses of access that a restore has undone, from the terminals that kept them."""

import logging
from contextlib import suppress

from edge.core.errors import PalmgateError, Refusal
from edge.core.event import EventType
from edge.core.reasons import Audit
from edge.gallery.kept_losses import keep_losses
from edge.hub.doors.pairing import revoke_certificates
from edge.hub.hub import Hub
from edge.hub.identity import Identity
from edge.store.hub.revisions import Route
from edge.store.people import UNKNOWN_CARD
from edge.store.store import Store
from edge.sync import protocol
from edge.sync.envelope import Statement, decode
from edge.sync.narrowing import narrow

log = logging.getLogger(__name__)


def take_back(hub: Hub, statement: Statement, door: str) -> None:
    """The caller has checked that it is this hub's own."""
    store, narrowing = hub.store, decode(statement.body, protocol.NARROWING)
    if not hub.revisions.note(narrowing, statement, Route()):
        return
    detail = f"a {type(narrowing).__name__.lower()} of {narrowing.time:%Y-%m-%d %H:%M} UTC, from {door}"
    if isinstance(narrowing, protocol.Retirement):
        if hub.terminals.retire(narrowing.terminal, narrowing.issued):
            store.revisions.stop_awaiting(narrowing.terminal)
        try:
            revoke_certificates(hub)
        except (OSError, PalmgateError) as error:  # the hub refuses that terminal either way
            log.warning("The broker will go on admitting the old %s: %s.", narrowing.terminal, error)
        store.audit_log.append(EventType.CHANGE, Audit.HANDED_BACK, detail=f"{narrowing.terminal}: {detail}")
    elif isinstance(narrowing, protocol.GroupRestriction):
        if (group := store.groups.get(narrowing.group.name)) and group.loses_by(narrowing.group):
            with store.database.taking_access():
                store.groups.put(group.within(narrowing.group))
            store.audit_log.append(EventType.CHANGE, Audit.HANDED_BACK, detail=f"{group.name}: {detail}")
        else:  # it was made or widened after the backup, and a door that waits may still have it so
            hub.revisions.repeat(narrowing)
    elif _apply(store, narrowing):
        log.warning("Applied again to %s: %s.", narrowing.person, detail)
        store.audit_log.append(EventType.CHANGE, Audit.HANDED_BACK, narrowing.person, detail)
    elif isinstance(narrowing, protocol.Removal) or narrowing.rules.suspended or narrowing.takes_card:
        # They were added after the backup. An old table may list them, and a door that waits may still have them.
        store.erasures.add(narrowing.person)
        hub.revisions.repeat(narrowing)


def _apply(store: Store, narrowing: protocol.Removal | protocol.Restriction) -> bool:
    """False if there is no such person."""
    if isinstance(narrowing, protocol.Removal):
        return store.remove_person(narrowing.person)
    if (was_here := narrow(store, narrowing)) and store.people.get(narrowing.person):
        store.people.set_suspended_by_table(narrowing.person, False)
        if narrowing.takes_card:
            store.people.note_taken_card(narrowing.person, UNKNOWN_CARD)
    return was_here


def take_over_losses(restored: Store, replaced: Store) -> None:
    """A hub's store that a restore replaces, and that can still be read, knows all that the terminals would tell."""
    if not (restored.is_hub() and replaced.is_hub()) or Identity.of(restored).site != Identity.of(replaced).site:
        return
    hub = Hub(restored)
    with restored.database.transaction():
        for body, signature in replaced.revisions.all_statements():
            take_back(hub, Statement(body, signature), "the replaced store")
        keep_losses(restored, replaced)  # it may have stopped before it signed some
        for door in replaced.terminals.all():
            if door.lockdown and restored.terminals.find(door.name):
                restored.terminals.order_lockdown(door.name, door.lockdown)


def resume_sync(hub: Hub, by: str) -> list[str]:
    """Wait no longer for the terminals that have not handed back, and return their names."""
    with hub.store.database.transaction():
        for terminal in (awaited := hub.store.revisions.awaited()):
            hub.store.revisions.stop_awaiting(terminal)
            hub.store.audit_log.change(Audit.SYNC_RESUMED, by, what=terminal)
    return awaited


def claim_of(statement: Statement) -> str:
    """It may be true: a backup from before a new key does not have that key."""
    with suppress(Refusal):
        narrowing = decode(statement.body, protocol.NARROWING)
        if isinstance(narrowing, protocol.GroupRestriction):
            return f"a restriction of the group {narrowing.group.name!r}"
        whom = narrowing.terminal if isinstance(narrowing, protocol.Retirement) else narrowing.person
        return f"a {type(narrowing).__name__.lower()} of {whom!r}"
    return "something unreadable"
