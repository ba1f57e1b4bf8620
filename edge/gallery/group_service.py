"""Changing groups and named schedules, for every interface."""

import time
from collections.abc import Mapping, Sequence

from msgspec.structs import replace

from edge.core import limits
from edge.core.dates import folded
from edge.core.errors import PalmgateError
from edge.core.group import EVERY_DOOR, Grant, Group, group_name
from edge.core.person_text import parse_hours
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Audit
from edge.core.schedule import schedule_text
from edge.gallery import warnings
from edge.gallery.people_service import PeopleService, Receipt, refuse_if_paired
from edge.gallery.person_change import BATCH_PEOPLE
from edge.store.database import GIVE_WAY_SECONDS
from edge.store.groups import GROUPS


class GroupService:
    def __init__(self, people: PeopleService) -> None:
        self._people = people
        self._store = people.store

    def get(self, name: str) -> Group:
        if group := self._store.groups.get(group_name(name)):
            return group
        raise PalmgateError(f"no group is named {name}")

    def put(self, name: str, doors: Mapping[str, str]) -> Receipt:
        """Make or replace it. Each door, or `all`, has its hours as text, or the name of a schedule."""
        with self._store.database.transaction():
            self._write(self._found(name), {door: self._grant(text) for door, text in doors.items()})
        return self._receipt(self.get(name))

    def change(self, name: str, doors: Sequence[str] | None, schedule: str | None, *, keep_others: bool) -> Receipt:
        """With no `doors`, the schedule is for all that it opens. With no schedule, a door keeps its hours."""
        with self._store.database.transaction():
            group = self.get(name) if doors is None else self._found(name)
            grants = {
                door: _as_before(group, door) if schedule is None else self._grant(schedule)
                for door in (_opened(group) if doors is None else doors)
            }
            self._write(group, group.doors | grants if keep_others or doors is None else grants)
        return self._receipt(self.get(name))

    def remove(self, name: str) -> Receipt:
        """It loses its doors first, so nobody has anything by it while its members are taken out."""
        with self._store.database.transaction():
            self._write(group := self.get(name), {})
        while True:
            with self._store.database.transaction():
                if self.get(name).doors:
                    raise PalmgateError(f"someone gave {group.name} doors again meanwhile")
                if not (members := self._store.groups.members(group.name, BATCH_PEOPLE)):
                    self._store.groups.put(Group(group.name), is_removed=True)
                    self._log(f"removed {group.name}")
                    break
                for person in filter(None, map(self._store.people.get, members)):
                    others = tuple(each for each in person.groups if each != group.name)
                    self._people.write(self._people.allowed(person.id, PersonUpdate(groups=others)), is_urgent=False)
            time.sleep(GIVE_WAY_SECONDS)
        return self._receipt()

    def set_schedule(self, name: str, text: str) -> Receipt:
        """Every door of a group that follows it changes with it."""
        name, hours = self._schedule_named(name) or group_name(name), parse_hours(text)
        if hours is None or _reads_as_hours(name):
            raise PalmgateError("a named schedule needs hours, and a name that cannot be read as hours")
        refuse_if_paired(self._store.folder)
        with self._store.database.transaction():
            policy = self._store.site.policy()
            if len(schedules := policy.schedules | {name: hours}) > limits.NAMED_SCHEDULES:
                raise PalmgateError(f"a site has at most {limits.NAMED_SCHEDULES} named schedules")
            self._store.site.put_policy(replace(policy, schedules=schedules))
            self._log(f"the schedule {name} is {schedule_text(hours)}")
            for group in self._following(name):
                followers = [door for door, grant in group.doors.items() if grant.schedule_name == name]
                self._write(group, group.doors | dict.fromkeys(followers, Grant(hours, name)))
        return self._receipt()

    def remove_schedule(self, name: str) -> None:
        refuse_if_paired(self._store.folder)
        with self._store.database.transaction():
            policy, known = self._store.site.policy(), self._schedule_named(name)
            if known is None:
                raise PalmgateError(f"no schedule is named {name}")
            if groups := self._following(known):
                raise PalmgateError(f"the group {groups[0].name} follows {known}; give it other hours first")
            others = {each: hours for each, hours in policy.schedules.items() if each != known}
            self._store.site.put_policy(replace(policy, schedules=others))
            self._log(f"removed the schedule {known}")

    def _found(self, name: str) -> Group:
        group = self._store.groups.get(name := group_name(name))
        if group is None and self._store.groups.count() >= limits.GROUPS:
            raise PalmgateError(f"a site has at most {limits.GROUPS:,} groups")
        return group or Group(name)

    def _following(self, schedule: str) -> list[Group]:
        groups = self._store.groups.all()
        return [group for group in groups if any(grant.schedule_name == schedule for grant in group.doors.values())]

    def _schedule_named(self, text: str) -> str | None:
        return next((name for name in self._store.site.policy().schedules if folded(name) == folded(text)), None)

    def _grant(self, text: str) -> Grant:
        if len(text) > limits.DETAIL_CHARACTERS:
            raise PalmgateError(f"the hours are longer than the limit of {limits.DETAIL_CHARACTERS:,} characters")
        name = self._schedule_named(text)
        return Grant(self._store.site.policy().schedules[name], name) if name else Grant(parse_hours(text))

    def _write(self, before: Group, doors: Mapping[str, Grant]) -> None:
        refuse_if_paired(self._store.folder)
        group = Group(before.name, dict(sorted(doors.items())))
        if sum(1 + len(grant.schedule or ()) for grant in doors.values()) > limits.GROUP_RANGES:
            raise PalmgateError(f"a group has at most {limits.GROUP_RANGES:,} doors and ranges of hours in all")
        if group != self._store.groups.get(group.name):
            with self._store.database.taking_access():
                self._store.groups.put(group)
                self._log(f"{group.name} had {doors_text(before)}, and has {doors_text(group)}")

    def _log(self, what: str) -> None:
        self._store.audit_log.change(Audit.GROUP_CHANGED, self._people.by, what=what)

    def _receipt(self, *groups: Group) -> Receipt:
        said = [each for group in groups for each in warnings.about_group(self._store, self._people.here(), group)]
        return self._people.after_loss(Receipt(warnings=said), [GROUPS])


def hours_by_door(group: Group) -> dict[str, str]:
    return {door: _hours_text(grant) for door, grant in group.doors.items()}


def _hours_text(grant: Grant) -> str:
    """As `GroupService` reads them."""
    return grant.schedule_name or ("always" if grant.schedule is None else schedule_text(grant.schedule))


def doors_text(group: Group) -> str:
    return ", ".join(f"{door} ({hours})" for door, hours in hours_by_door(group).items()) or "no door"


def doors_of(names: Sequence[str] | None) -> Sequence[str]:
    """From a list in which None is every door."""
    return [EVERY_DOOR] if names is None else names


def _opened(group: Group) -> list[str]:
    """A door that is `never` beside others is an exception, and stays one."""
    return [door for door, grant in group.doors.items() if grant.schedule != ()] or list(group.doors)


def _as_before(group: Group, door: str) -> Grant:
    """A door that is new to the group must not be open for longer than its others, unasked."""
    grant, others = group.grant_at(door), set(group.doors.values())
    if grant is None and len(others) > 1:
        raise PalmgateError(f"the doors of {group.name} have different hours, so give those for {door}")
    return grant or next(iter(others), Grant())


def _reads_as_hours(name: str) -> bool:
    try:
        parse_hours(name)
    except PalmgateError:
        return False
    return True
