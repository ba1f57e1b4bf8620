"""The doors that a state folder's rules are for, and warnings about rules that they cannot follow."""

from collections.abc import Iterable

from edge.cli.printing import note
from edge.core.config import Config
from edge.core.details import unknown_doors
from edge.core.person import Person
from edge.core.state import StateFolder
from edge.gallery.store import Store
from edge.terminal.clock import Clock


def doors_with_time(store: Store, folder: StateFolder, config: Config) -> dict[str, bool]:
    """Every door that this store's people are for, and whether it has a source of time."""
    has_time = Clock(config, folder, read_only=True).stamp().clock_trusted
    if store.is_hub():
        from edge.hub.doors import Doors

        return {door.name: has_time or door.status.clock_trusted for door in Doors(store).all()}
    return {config.terminal: has_time}


def warn_about_hub_clock(folder: StateFolder, config: Config) -> None:
    if not Clock(config, folder, read_only=True).stamp().clock_trusted:
        note(
            "Warning: the hub has no source of time, so it gives its doors none and deletes no old event. Give it NTP"
            " or a real-time clock (`rtc` in its config), or set `trust_system_clock = true` if its clock is right."
        )


def warn_about_rules(people: Iterable[Person], store: Store, folder: StateFolder, config: Config) -> None:
    rules = {person.rules for person in people}
    doors = doors_with_time(store, folder, config)
    for door, has_time in doors.items():
        if not has_time and any(each.needs_time and each.allows_door(door) for each in rules):
            note(
                f"Warning: {door} has no source of time, so it denies everyone with a schedule or a date."
                " Give it NTP, a real-time clock (`rtc` in its config) or a hub that has one."
            )
    if store.is_hub() and any(each.needs_time for each in rules):
        warn_about_hub_clock(folder, config)
    if warning := unknown_doors(rules, doors):
        note(f"Warning: {warning}")
