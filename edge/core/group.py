"""A group grants doors, each with its hours. A person may enter where their own rules or any of their groups allow."""

import re
from collections.abc import Collection, Iterable

from msgspec import Struct
from msgspec.structs import replace

from edge.core import limits
from edge.core.dates import folded
from edge.core.errors import PalmgateError
from edge.core.rules import Rules, Schedule, shared_hours
from edge.core.unicode_text import normalised

EVERY_DOOR = "all"  # no door may have this name

_NAME = re.compile(rf"\w[\w &'’().+-]{{0,{limits.GROUP_NAME_CHARACTERS - 1}}}")


class Grant(Struct, frozen=True, omit_defaults=True):
    """The hours at one door. With a `schedule_name`, they follow that named schedule."""

    schedule: Schedule | None = None
    schedule_name: str | None = None


class Group(Struct, frozen=True):
    name: str
    doors: dict[str, Grant] = {}

    def grant_at(self, door: str) -> Grant | None:
        return self.doors.get(door, self.doors.get(EVERY_DOOR))

    def at(self, door: str) -> "Group":
        """As much as that door needs to know."""
        grant = self.grant_at(door)
        return Group(self.name, {door: Grant(grant.schedule)} if grant else {})

    def within(self, limit: "Group") -> "Group":
        """Less whatever `limit` does not grant."""
        doors = {}
        for door in sorted({*self.doors, *limit.doors}):
            if (ours := self.grant_at(door)) and (theirs := limit.grant_at(door)):
                hours = (
                    ours.schedule if ours.schedule == theirs.schedule else shared_hours(ours.schedule, theirs.schedule)
                )
                doors[door] = ours if hours == ours.schedule else Grant(hours)
        return Group(self.name, doors)

    def loses_by(self, later: "Group") -> bool:
        kept = self.within(later)
        return any(self.grant_at(door) != kept.grant_at(door) for door in {*self.doors, *later.doors})

    def gains_a_door_by(self, later: "Group") -> bool:
        return any(self.grant_at(door) is None for door in later.doors)


def group_name(text: str) -> str:
    """Of a group or a named schedule. Letter case does not count."""
    name = " ".join(normalised(text[: 4 * limits.GROUP_NAME_CHARACTERS]).split())
    if not _NAME.fullmatch(name) or folded(name) == "none":
        raise PalmgateError(
            f"{name!r} cannot be the name: give up to {limits.GROUP_NAME_CHARACTERS} letters, digits and spaces"
        )
    return name


def group_names(names: Collection[str]) -> tuple[str, ...]:
    if len(names) > limits.GROUPS_A_PERSON:
        raise PalmgateError(f"a person has at most {limits.GROUPS_A_PERSON} groups")
    return tuple(sorted(set(map(group_name, names))))


def grants_at(door: str, rules: Rules, groups: Iterable[Group]) -> dict[str | None, Schedule | None]:
    """A person's hours at a door, by the group that grants them. None stands for their own rules."""
    own: dict[str | None, Schedule | None] = {None: rules.schedule} if rules.allows_door(door) else {}
    return own | {group.name: grant.schedule for group in groups if (grant := group.grant_at(door))}


def rules_at(door: str, rules: Rules, groups: Iterable[Group]) -> Rules:
    """Rules that decide at this one door as the person's own and their groups do together."""
    grants = grants_at(door, rules, groups)
    if grants.keys() <= {None}:
        return rules
    hours = sorted({hours for schedule in grants.values() for hours in schedule or ()})
    return replace(rules, doors=(door,), schedule=None if None in grants.values() else tuple(hours))
