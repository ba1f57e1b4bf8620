"""A hub's lockdown orders. One that the store cannot take is kept as a veto, and still reaches its door."""

from collections.abc import Sequence
from contextlib import suppress

from edge.core.commands import Release
from edge.core.errors import StoreFault
from edge.core.reasons import Audit
from edge.store.hub.audit_log import HUB_NAME
from edge.store.hub.terminals import PairedTerminal
from edge.store.store import Store
from edge.store.vetoes import Cause


def order_lockdown(store: Store, doors: Sequence[str], by: str) -> None:
    """The order stands until it is released."""
    doors = [store.terminals.get(door).name for door in doors]
    try:
        _write(store, doors, by)
    except StoreFault:
        for door in doors:
            store.vetoes.lay(Cause.LOCKDOWN, door)


def store_lockdowns(store: Store) -> None:
    """Write the orders that were kept as vetoes. Raises StoreFault while that still fails."""
    if doors := _vetoed(store, Cause.LOCKDOWN):
        _write(store, doors, HUB_NAME)
        for door in doors:
            store.vetoes.lift(door, Cause.LOCKDOWN, Cause.SIGNED_LOCKDOWN)


def lockdown_order(store: Store, door: PairedTerminal) -> str | None:
    """Who has ordered one, if anyone has."""
    return door.lockdown or (HUB_NAME if store.vetoes.has(Cause.LOCKDOWN, door.name) else None)


def has_signed_lockdown(store: Store, door: PairedTerminal) -> bool:
    return door.status.lockdown or store.vetoes.has(Cause.SIGNED_LOCKDOWN, door.name)


def note_signed_lockdown(store: Store, door: str) -> None:
    """For when the store cannot take the door's status either."""
    with suppress(OSError):
        if store.vetoes.has(Cause.LOCKDOWN, door):
            store.vetoes.lay(Cause.SIGNED_LOCKDOWN, door)


def unstored_and_unsigned(store: Store) -> set[str]:
    return {*_vetoed(store, Cause.LOCKDOWN)} - {*_vetoed(store, Cause.SIGNED_LOCKDOWN)}


def _vetoed(store: Store, cause: Cause) -> list[str]:
    return store.vetoes.of(cause, lambda: (door.name for door in store.terminals.all()))


def _write(store: Store, doors: Sequence[str], by: str) -> None:
    with store.database.transaction():
        for door in doors:
            store.terminals.order_lockdown(door, by)
            store.commands.withdraw(door, Release)
            store.audit_log.change(Audit.ORDERED, by, what=f"lockdown at {door}")
