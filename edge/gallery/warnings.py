"""What whoever changes people should be told, since the doors may not do what they meant."""

from collections.abc import Callable, Collection, Iterator, Sequence

from msgspec import UNSET

from edge.core.config import Config
from edge.core.event import Stamp
from edge.core.group import EVERY_DOOR, Group, grants_at
from edge.core.person import Person
from edge.core.rules import Rules
from edge.gallery.person_change import PersonChange
from edge.store.store import Store
from edge.system.clock import days_ahead

NO_HUB_CLOCK = (
    "the hub has no source of time, so it gives its doors none and deletes no old event. Give it NTP"
    " or a real-time clock (`rtc` in its config), or set `trust_system_clock = true` if its clock is right."
)
_NAMED = 5  # people in one warning


def about_changes(store: Store, config: Config, here: Stamp, changes: Sequence[PersonChange]) -> Iterator[str]:
    """`here` gives this machine's name and clock."""
    changes = [change for change in changes if not change.problems]
    rules = {change.after.rules for change in changes if change.update.sets_a_rule}
    yield from _about_rules(store, here, rules)
    yield from _about_cards(store, config, changes)
    yield from _about_members(store, [change for change in changes if change.update.groups or change.update.until_time])
    if grouped := [each for each in changes if each.after.groups and _limits_own_rules_alone(each)]:
        yield f"the groups of {_some(grouped)} still open their doors, at their hours. Change those too, or suspend."
    if early := [change for change in changes if change.update.consent and days_ahead(change.update.consent) > 1]:
        yield f"the consent of {_some(early)} is dated in the future. Check the date."
    if not store.is_hub():
        return
    if unasked := [change for change in changes if change.adds_palm and not change.after.consent]:
        yield f"no consent to enrolment is recorded for {_some(unasked)}. Ask them, and record the day as `consent`."
    if doorless := [each for each in changes if not _has_a_door(each.after) and (each.adds_palm or not each.before)]:
        yield f"no door is given to {_some(doorless)}, so none opens for them. Set their doors, or `all`."


def about_loss_of_access(store: Store) -> Iterator[str]:
    for door in store.terminals.all():
        if door.status.unadopted:
            yield (
                f"{door.name} still lets in people of its own ({door.status.unadopted:,}), and this person"
                f" may be among them. Run: palmgate hub adopt {door.name}"
            )


def about_group(store: Store, here: Stamp, group: Group) -> Iterator[str]:
    rules = [Rules(None if door == EVERY_DOOR else (door,), grant.schedule) for door, grant in group.doors.items()]
    yield from _about_rules(store, here, rules)
    yield from _about_old_doors(store, lambda door: bool(group.grant_at(door)), "lets nobody in through a group")


def _about_members(store: Store, changes: Sequence[PersonChange]) -> Iterator[str]:
    if everywhere := [each for each in changes if each.update.groups and each.after.rules.doors is None]:
        yield f"the own rules of {_some(everywhere)} open every door, besides their groups. Set their doors to `none`."
    timed = [each.after.rules for each in changes if each.update.until_time]
    yield from _about_old_doors(
        store, lambda door: any(each.allows_door(door) for each in timed), "applies an until_time on every day"
    )


def _about_old_doors(store: Store, is_concerned: Callable[[str], bool], what: str) -> Iterator[str]:
    for door in store.terminals.all():
        if door.seen and not door.status.version and is_concerned(door.name):
            yield f"{door.name} runs release 0.1.0, which {what}. Upgrade it."


def _about_rules(store: Store, here: Stamp, rules: Collection[Rules]) -> Iterator[str]:
    has_time = {here.terminal: here.clock_trusted}
    if store.is_hub():
        has_time = {door.name: here.clock_trusted or door.status.clock_trusted for door in store.terminals.all()}
    timed = [each for each in rules if each.needs_time]
    for door in has_time:
        if not has_time[door] and any(each.allows_door(door) for each in timed):
            yield (
                f"{door} has no source of time, so it denies everyone with a schedule or a date."
                " Give it NTP, a real-time clock (`rtc` in its config) or a hub that has one."
            )
    if timed and store.is_hub() and not here.clock_trusted:
        yield NO_HUB_CLOCK
    if unknown := sorted({door for each in rules for door in each.doors or ()}.difference(has_time)):
        yield f"no door here is named {', '.join(unknown)}. The doors are: {', '.join(has_time) or 'none yet'}."


def _about_cards(store: Store, config: Config, changes: Sequence[PersonChange]) -> Iterator[str]:
    if cardless := [change for change in changes if change.update.card_alone and not change.after.card]:
        yield f"no card is recorded for {_some(cardless)}, so `card_alone` lets them in nowhere yet."
    panels = {config.terminal: config.card_bits}
    if store.is_hub():
        panels = {door.name: door.status.card_bits for door in store.terminals.all()}
    for door, bits in panels.items():
        if bits is None:
            continue
        too_long = [each for each in changes if int(each.after.card or 0).bit_length() > bits]
        if too_long := [each for each in too_long if grants_at(door, each.after.rules, store.groups.of(each.after))]:
            yield f"the card of {_some(too_long)} has over {bits} bits, so {door} cannot give it to its access panel."


def _limits_own_rules_alone(change: PersonChange) -> bool:
    """Whether it asks for hours, or for no door, as though their groups would obey."""
    update = change.update
    return update.groups is UNSET and (update.schedule not in (UNSET, None) or _shuts_all(change))


def _shuts_all(change: PersonChange) -> bool:
    """Taking away `all` is what a new member is told to do."""
    return change.update.doors == () and not (change.before and change.before.rules.doors is None)


def _has_a_door(person: Person) -> bool:
    return person.rules.doors != () or bool(person.groups)


def _some(changes: Sequence[PersonChange]) -> str:
    people = list(dict.fromkeys(change.after.id for change in changes))
    return ", ".join(people[:_NAMED]) + (f" and {len(people) - _NAMED:,} more" if people[_NAMED:] else "")
