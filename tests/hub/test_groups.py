"""Groups, from the hub to each door's decision."""

import random
from datetime import UTC, date, datetime, time
from itertools import product

import pytest
from msgspec.structs import replace

from edge.core.errors import PalmgateError
from edge.core.event import EventType, Stamp
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Matching
from edge.gallery.audits import entrants
from edge.gallery.group_service import GroupService
from edge.gallery.people_service import PeopleService
from edge.gallery.site_service import SiteService
from edge.store.event_log import EventFilter
from edge.store.hub import event_search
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


def test_new_hours_leave_a_door_that_is_never_opened(bench, groups):
    groups.put("Cleaners", {"all": "evenings", "server": "never"})
    groups.change("Cleaners", None, "Mon 08:00-10:00", keep_others=False)
    bench.settle()
    assert verdicts(bench, 9) == ["match", "match", "outside_hours"]
    for hours in ("never", "always"):
        groups.change("Cleaners", ["front"] if hours == "never" else None, hours, keep_others=False)
    bench.settle()
    assert verdicts(bench, 9) == ["match", None, None]


@pytest.mark.parametrize("update", [PersonUpdate(doors=()), PersonUpdate(schedule=())])
def test_shutting_a_members_own_rules_warns_that_their_groups_still_open(people, groups, update):
    assert any("groups of ada still open" in each for each in people.change("ada", update).warnings)
    assert not any("still open" in each for each in people.change("ada", replace(update, groups=())).warnings)


def test_a_visitor_keeps_a_last_day(people):
    people.add("guest", PersonUpdate(visitor=True, valid_until=MONDAY))
    with pytest.raises(PalmgateError, match="needs a last day"):
        people.change("guest", PersonUpdate(valid_until=None))
    people.change("guest", PersonUpdate(valid_until=None, visitor=False))


def test_a_plan_does_not_prolong_a_stay_that_was_cut_short_meanwhile(people):
    people.add("guest", PersonUpdate(valid_until=MONDAY))
    planned = people.allowed("guest", PersonUpdate(valid_until=date(2031, 4, 1)))
    people.change("guest", PersonUpdate(until_time=time(10)))
    assert [change.outcome for change in people.apply([planned]).changes] == ["refused"]


def test_a_door_that_missed_the_narrowing_of_a_group_newer_than_the_backup_hears_of_it(bench, people):
    front, _, lab = (bench.add(name) for name in ("front", "gone", "lab"))
    bench.settle()
    enrol(bench.store, "ada", doors=())
    image, groups = bench.backup(), GroupService(people)
    groups.put("Cleaners", {"all": "always"})
    people.change("ada", PersonUpdate(groups=("Cleaners",)))
    bench.settle()
    bench.doors.pop("gone").store.close()  # the restored hub waits for it, and sends nobody meanwhile
    del bench.doors["lab"]
    groups.put("Cleaners", {"front": "always"})
    bench.settle()
    bench.restore(image)
    bench.settle()
    bench.doors = {"front": front, "lab": lab}
    bench.settle()
    assert verdicts(bench, 9)[1] in ("wrong_door", None)


def test_an_upgraded_terminal_applies_an_until_time_on_the_last_day_alone(bench, people, monkeypatch):
    monkeypatch.setattr("edge.sync.client.own_version", lambda: "")
    bench.add("old")
    enrol(bench.store, "guest", doors=("old",), valid_until=date(2031, 3, 4))
    people.change("guest", PersonUpdate(until_time=time(17)))
    bench.settle()
    assert verdicts(bench, 19, "guest") == ["outside_hours"]
    monkeypatch.undo()
    bench.settle()
    assert verdicts(bench, 19, "guest") == ["match"]


def test_who_may_enter_is_the_same_before_and_after_a_change_is_shared(bench, people, groups):
    doors = {"all": None, "here": ("front", "server"), "near": ("front-2",), "none": (), "moved": ("server",)}
    for person, theirs in doors.items():
        people.add(person, PersonUpdate(doors=theirs))
    bench.settle()
    people.change("moved", PersonUpdate(doors=("front",)))
    for _ in range(2):
        assert [each.person for each in entrants(bench.store, "front")] == ["ada", "all", "here", "moved"]
        bench.settle()


def test_a_hubs_audits_find_the_events_that_a_scan_finds(bench):
    for number in range(1200):
        stamp = Stamp("front", datetime(2031, 3, 1 + number % 5, 23 - number % 24, tzinfo=UTC), True)
        kind = (EventType.ACCEPT, Matching.MATCH) if number % 7 else (EventType.DENY, Matching.UNKNOWN_PALM)
        bench.store.events.append(stamp, *kind, f"p{number % 2}")
    since, until = (datetime(2031, 3, day, tzinfo=UTC) for day in (2, 5))
    for wanted in (EventFilter("p1"), EventFilter(event_type=EventType.ACCEPT, since=since, until=until)):
        assert list(event_search.every(bench.store, wanted)) == list(bench.store.events.read(wanted)) != []


@pytest.mark.parametrize("seed", range(6))
def test_random_changes_and_restores_leave_no_door_wider_than_was_asked(bench, people, seed):
    chance, doors, hours = random.Random(seed), ("front", "lab"), {"Mon 08:00-10:00": {9}, "Mon 19:00-20:00": {19}}
    hours |= {"always": {9, 19}, "never": set()}
    grants, members, ends_at_noon = {"A": {}, "B": {}}, {"ada": (), "bo": ()}, {"ada": False, "bo": False}
    for door in doors:
        bench.add(door)
    for name in grants:
        GroupService(people).put(name, {})
    for person in members:
        enrol(bench.store, person, doors=(), valid_until=MONDAY)

    def asked():
        return {
            (person, door, hour)
            for person, door in product(members, doors)
            for name in members[person]
            for hour in hours[grants[name].get(door, grants[name].get("all", "never"))]
            if hour < 12 or not ends_at_noon[person]
        }

    def let_in():
        bench.settle()
        return {
            (person, door, hour)
            for person, hour in product(members, (9, 19))
            for door, verdict in zip(doors, verdicts(bench, hour, person), strict=True)
            if verdict == "match"
        }

    images = []
    for _ in range(25):
        name, person, turn = chance.choice("AB"), chance.choice(sorted(members)), chance.random()
        if turn < 0.45:
            grants[name] = {door: chance.choice(sorted(hours)) for door in chance.sample((*doors, "all"), 2)}
            GroupService(people).put(name, grants[name])
        else:
            members[person], ends_at_noon[person] = tuple(chance.sample("AB", chance.randrange(3))), turn > 0.8
            update = PersonUpdate(groups=members[person], until_time=time(12) if ends_at_noon[person] else None)
            people.change(person, update)
        if chance.random() < 0.5:
            bench.turn()
        else:
            assert let_in() == asked()
            images.append(bench.backup())
    assert let_in() == asked()
    for image in chance.sample(images, 2):
        bench.restore(image)
        assert let_in() <= asked()
