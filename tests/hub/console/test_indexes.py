import random
from datetime import UTC, datetime, timedelta
from itertools import product

from edge.core.event import EventType, Stamp
from edge.core.person import Person
from edge.core.reasons import Advice, Denial, Matching
from edge.core.rules import Site
from edge.demo.history import make_up_history
from edge.hub.console.people_search import PeopleSearch
from edge.hub.console.trends import Trends
from edge.store.event_log import EventFilter
from edge.store.hub.event_search import newest

NOW = datetime(2027, 3, 10, 12, tzinfo=UTC)


def test_the_directory_follows_changes_even_past_the_end_of_the_feed(hub):
    store, directory = hub.store, PeopleSearch()

    def found(text):
        return [member.person.id for member in directory.search(store, text, 0, 5).members]

    store.people.put(Person("B7", "Zoë Núñez", card="4242"))
    store.people.put(Person("c", "zoe adams"))
    assert [found(text) for text in ("ZOE", "nunez zoë", "b7", "4242", "%")] == [["c", "B7"], *[["B7"]] * 3, []]
    store.people.put(Person("c", "Renamed"))
    store.people.remove("B7")
    assert (directory.search(store, "zoe", 0, 5).total, found("")) == (0, ["c"])
    store.people.remove("c")
    store.people.put(Person("d"))
    store.database.run("DELETE FROM people_changes WHERE person = 'c'")
    assert directory.search(store, "", 0, 5).total == 1


def test_pages_of_the_log_hold_just_what_a_plain_read_does(hub):
    store, chance = hub.store, random.Random(0)
    kinds = [(EventType.ACCEPT, Matching.MATCH), (EventType.DENY, Denial.LOCKDOWN), (EventType.ALARM, Denial.LOCKDOWN)]
    with store.database.transaction():
        for _ in range(120):
            stamp = Stamp(chance.choice("ab"), NOW + timedelta(chance.randrange(9)), True)
            store.events.append(stamp, *chance.choice(kinds), chance.choice(["p", None]))
    choices = ("p", "a", EventType.DENY, Denial.LOCKDOWN, NOW + timedelta(2), NOW + timedelta(6))
    for values in product(*((None, choice) for choice in choices)):
        wanted = EventFilter(*values)
        pages = [newest(store, wanted, 7)]
        while pages[-1].older:
            pages.append(newest(store, wanted, 7, pages[-1].older))
        plain = list(store.events.read(wanted))
        expected = sorted(plain, key=lambda event: event.time) if any(values) else plain
        assert [event for page in pages for event in page.events] == expected[::-1], wanted


def test_first_try_acceptance_follows_its_definition(hub):
    store, trends = hub.store, Trends(365)
    store.site.put(Site("Pacific/Auckland"))  # where it is already the 11th

    def log(seconds, reason, person=None, door="front", **stamp):
        stamp = Stamp(door, NOW + timedelta(seconds=seconds), **{"clock_trusted": True} | stamp)
        store.events.append(stamp, EventType.ACCEPT if reason is Matching.MATCH else EventType.DENY, reason, person)

    log(0, Matching.MATCH, "a")  # a first try
    log(5, Advice.BLURRED)  # one visit of three tries
    log(6, Matching.MATCH, "c", door="lab")
    trends.refresh(store, NOW)
    log(25, Matching.UNKNOWN_PALM)
    log(50, Matching.MATCH, "b")
    log(55, Denial.SUSPENDED, "c")  # no visit
    log(60, Matching.UNKNOWN_PALM)  # gave up
    log(100, Matching.MATCH, "a")  # a first try
    log(200, Advice.GLARE, replay=True)
    log(300, Advice.GLARE, clock_trusted=False)
    front, lab = trends.of(store, ["front", "lab"], NOW)
    assert (front.first_try, lab.first_try, front.days[-1].visits, front.days[-1].day.day) == (0.5, 1, 4, 11)
    assert front.denials == {"unknown_palm": 2, "blurred": 1, "suspended": 1}
    assert trends.of(store, ["front"], NOW + timedelta(14))[0].first_try is None
    assert Trends(retention_days=2).of(store, ["front"], NOW + timedelta(2))[0].denials == {}


def test_a_dirty_window_and_a_bad_enrolment_stand_out_until_the_person_is_erased(hub):
    store, trends, people = hub.store, Trends(365), list("abcdefgh")
    for person in people:
        store.people.put(Person(person))
    store.site.put(Site("UTC"))
    make_up_history(store, ["clean", "dirty"], people, 3000, 14, NOW)
    doors = trends.of(store, ["clean", "dirty"], NOW)
    assert [(door.terminal, door.needs_attention) for door in doors] == [("dirty", True), ("clean", False)]
    assert [each.person for each in trends.frequent_retries(store, NOW)] == ["a"]
    store.people.remove("a")
    assert trends.frequent_retries(store, NOW) == []
