"""Groups, from the hub to each door's decision."""

from datetime import UTC, date, datetime, time

import pytest
from msgspec.structs import replace

from edge.core.errors import PalmgateError
from edge.core.event import Stamp
from edge.core.person_update import PersonUpdate
from edge.gallery.group_service import GroupService
from edge.gallery.people_service import PeopleService
from edge.gallery.site_service import SiteService
from edge.terminal.admission import judge
from tests.hub.bench import enrol

MONDAY = date(2031, 3, 3)


@pytest.fixture
def people(bench):
    SiteService(bench.store, "me").set_calendar("UTC", set(), set())
    return PeopleService(bench.store, "me")


@pytest.fixture
def groups(bench, people):
    for door in ("front", "offices", "server"):
        bench.add(door)
    groups = GroupService(people)
    groups.set_schedule("Evenings", "Mon-Fri 18:00-22:00")
    groups.put("Cleaners", {"front": "always", "offices": "evenings"})
    enrol(bench.store, "ada", doors=())
    people.change("ada", PersonUpdate(groups=("cleaners",)))
    bench.settle()
    return groups


def verdicts(bench, hour, person="ada"):
    """By door. None if it does not hold their palm."""
    found = {}
    for name, door in bench.doors.items():
        stamp, palms = Stamp(name, datetime.combine(MONDAY, time(hour), UTC), True), door.store.palms.listed(person)
        found[name] = judge(door.store, stamp, person, palms[0][0]) if palms else None
    return list(found.values())


def test_each_door_has_its_own_hours_and_the_rest_never_get_the_palm(bench, groups):
    assert verdicts(bench, 9) == ["match", "outside_hours", None]
    assert verdicts(bench, 19) == ["match", "match", None]


def test_own_rules_and_groups_add_up_and_a_suspension_holds_for_all(bench, people, groups):
    groups.put("Early", {"all": "Mon 08:00-10:00"})
    people.change("ada", PersonUpdate(groups=("Cleaners", "Early")))
    bench.settle()
    assert (verdicts(bench, 9), verdicts(bench, 19)) == (["match"] * 3, ["match", "match", "outside_hours"])
    people.change("ada", PersonUpdate(suspended=True))
    bench.settle()
    assert verdicts(bench, 9) == ["suspended"] * 3


def test_narrowing_is_one_statement_whatever_the_size_and_a_lost_door_erases_the_members(bench, people, groups):
    for number in range(150):
        people.add(f"p{number}", PersonUpdate(groups=("Cleaners",)))
    bench.settle()
    before = len(bench.store.revisions.all_statements())
    groups.change("Cleaners", ["offices"], None, keep_others=False)
    bench.turn(31)
    bench.turn()
    assert verdicts(bench, 19)[0] in ("wrong_door", None)
    bench.settle()
    assert len(bench.store.revisions.all_statements()) == before + 1
    assert [door.store.people.count() for door in bench.doors.values()] == [0, 151, 0]
    groups.change("Cleaners", ["server"], None, keep_others=True)
    bench.settle()
    assert (verdicts(bench, 9), verdicts(bench, 19)) == ([None, *["outside_hours"] * 2], [None, "match", "match"])


def test_a_named_schedule_changes_the_groups_that_follow_it(bench, groups):
    groups.set_schedule("evenings", "Mon 20:00-21:00")
    bench.settle()
    assert (verdicts(bench, 19)[1], verdicts(bench, 20)[1]) == ("outside_hours", "match")
    with pytest.raises(PalmgateError, match="Cleaners follows"):
        groups.remove_schedule("evenings")
    with pytest.raises(PalmgateError, match="different hours"):
        groups.change("Cleaners", ["server"], None, keep_others=True)


def test_a_new_group_of_an_old_name_has_no_members(bench, groups):
    groups.remove("Cleaners")
    groups.put("Cleaners", {"all": "always"})
    bench.settle()
    assert verdicts(bench, 19) == [None] * 3


@pytest.mark.parametrize("loss", ["hours", "door", "group", "membership", "time"])
def test_a_restored_hub_gives_nothing_back(bench, people, groups, loss):
    image = bench.backup()
    {
        "hours": lambda: groups.set_schedule("evenings", "Mon 20:00-21:00"),
        "door": lambda: groups.put("Cleaners", {"front": "always"}),
        "group": lambda: groups.remove("Cleaners"),
        "membership": lambda: people.change("ada", PersonUpdate(groups=())),
        "time": lambda: people.change("ada", PersonUpdate(valid_until=MONDAY, until_time=time(17))),
    }[loss]()
    bench.settle()
    narrowed = verdicts(bench, 19)
    bench.restore(image)
    bench.settle()
    bench.add("later")
    bench.settle()
    assert narrowed[1] != "match"
    assert verdicts(bench, 19)[:3] == narrowed


def test_a_released_terminal_is_sent_nothing_of_groups_until_it_is_upgraded(bench, people, groups, monkeypatch):
    monkeypatch.setattr("edge.sync.client.own_version", lambda: "")
    old = bench.add("old")
    enrol(bench.store, "guest", doors=("old",), valid_until=MONDAY)
    people.change("guest", PersonUpdate(until_time=time(17)))
    bench.settle()
    assert any("old runs release" in each for each in groups.put("Cleaners", {"all": "Mon 19:00-20:00"}).warnings)
    bench.settle()
    assert (old.store.people.ids(), old.store.groups.all()) == (["guest"], [])
    assert not any(b"group_restriction" in body for _, body, _ in old.store.replica.held(0, 1000, 1000))
    old.store.people.put(replace(old.store.people.get("guest"), until_time=None))  # a field that it would not read
    assert [verdicts(bench, hour, "guest")[3] for hour in (16, 17)] == ["match", "outside_hours"]
    monkeypatch.undo()
    bench.settle()
    assert verdicts(bench, 19) == ["match"] * 4


def test_more_groups_than_a_page_holds_all_arrive(bench, people, groups):
    hours = "; ".join(f"daily {hour}:00-{hour}:30" for hour in range(13, 22))
    for number in range(250):
        groups.put(f"g{number}", {"front": hours})
    bench.settle()
    assert bench.doors["front"].store.groups.count() == 251


def test_palms_go_when_a_visit_ends_or_a_leavers_time_is_up(bench, people):
    site = SiteService(bench.store, "me")
    for person in ("guest", "leaver", "member"):
        enrol(bench.store, person, valid_until=None if person == "member" else MONDAY)
    people.change("guest", PersonUpdate(visitor=True, until_time=time(17)))

    def with_palms(day, hour, steady=None):
        now = datetime(2031, 3, day, hour, tzinfo=UTC)
        bench.store.meta.put("steady_time", (steady or now).timestamp())
        site.do_chores(now)
        return [member.person.id for member in bench.store.people.members() if member.palms]

    assert with_palms(3, 16) == ["guest", "leaver", "member"]
    assert with_palms(3, 17) == with_palms(30, 0) == ["leaver", "member"]
    site.erase_leavers_after(7)
    assert with_palms(10, 23) == with_palms(30, 0, steady=datetime(2031, 3, 4, tzinfo=UTC)) == ["leaver", "member"]
    assert with_palms(11, 0) == ["member"]


def test_yearly_holidays_stay_ahead(bench, people):
    site = SiteService(bench.store, "me")
    site.set_calendar("UTC", {date(2000, 2, 29), date(2000, 12, 25)}, set(), yearly=True)
    site.do_chores(datetime(2060, 1, 1, tzinfo=UTC))
    assert {date(2060, 2, 29), date(2063, 12, 25)} <= set(bench.store.site.get().holidays)
