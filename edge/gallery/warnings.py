"""What whoever changes people should be told, since the doors may not do what they meant."""

from collections.abc import Iterator, Sequence

from edge.core.config import Config
from edge.core.event import Stamp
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
    if early := [change for change in changes if change.update.consent and days_ahead(change.update.consent) > 1]:
        yield f"the consent of {_some(early)} is dated in the future. Check the date."
    yield from _about_cards(store, config, changes)
    if not store.is_hub():
        return
    if unasked := [change for change in changes if change.adds_palm and not change.after.consent]:
        yield f"no consent to enrolment is recorded for {_some(unasked)}. Ask them, and record the day as `consent`."
    if doorless := [each for each in changes if each.after.rules.doors == () and (each.adds_palm or not each.before)]:
        yield f"no door is given to {_some(doorless)}, so none opens for them. Set their doors, or `all`."


def about_loss_of_access(store: Store) -> Iterator[str]:
    for door in store.terminals.all():
        if door.status.unadopted:
            yield (
                f"{door.name} still lets in people of its own ({door.status.unadopted:,}), and this person"
                f" may be among them. Run: palmgate hub adopt {door.name}"
            )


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
        if too_long := [each for each in too_long if each.after.rules.allows_door(door)]:
            yield f"the card of {_some(too_long)} has over {bits} bits, so {door} cannot give it to its access panel."


def _some(changes: Sequence[PersonChange]) -> str:
    people = list(dict.fromkeys(change.after.id for change in changes))
    return ", ".join(people[:_NAMED]) + (f" and {len(people) - _NAMED:,} more" if people[_NAMED:] else "")
