from datetime import UTC, date, datetime

import pytest

from edge.core.config import LogSettings
from edge.core.event import Stamp
from edge.core.person import Person
from edge.core.rules import Rules, Site
from edge.gallery.enrolment import Enroller
from edge.gallery.gallery import Gallery
from edge.store.store import Store
from edge.terminal.admission import admit, note_expiries
from edge.terminal.housekeeping import housekeeping
from tests.hands import candidate


@pytest.fixture
def store(folder):
    with Store.open(folder) as store:
        Enroller(Gallery(store), 1e-5).enrol(candidate("a", 0))
        store.site.put(Site("UTC"))
        yield store


def on(day, trusted=True):
    return Stamp("front", datetime(2027, 3, day, 12, tzinfo=UTC), trusted)


def tries(store, day=1):
    event = admit(store, on(day), "a", 1)
    assert (event.person, event.event_type) == ("a", "accept" if event.reason == "match" else "deny")
    return event.reason


def until(store, day, name=""):
    store.people.put(Person("a", name, rules=Rules(valid_until=day and date(2027, 3, day))))


def test_lockdown_and_blocks_set_by_another_process_hold_at_once(store, folder):
    with Store.open(folder) as other:
        other.set_lockdown(True)
        assert tries(store) == "lockdown"
        other.set_lockdown(False)
        other.blocklist.add("a")
        other.people.put(Person("a"))
        assert tries(store) == "blocked"
        other.blocklist.remove("a")
        assert tries(store) == "match"


@pytest.mark.parametrize("later", [11, None])
def test_an_expiry_stays_until_it_is_put_off(store, later):
    until(store, 10)
    assert [tries(store, day) for day in (10, 11, 5)] == ["match", "expired", "expired"]
    until(store, 10, name="Ann")
    until(store, 9)
    assert tries(store, 5) == "expired"
    until(store, later)
    assert tries(store, 5) == "match"


def test_an_expiry_is_seen_without_a_visit_but_only_by_a_trusted_clock(store, folder):
    class Later:
        def stamp(self):
            return on(20)

    until(store, 10)
    note_expiries(store, on(20, trusted=False))
    assert tries(store, 5) == "match"
    with Store.open(folder) as other, housekeeping(other, Later(), LogSettings()):
        pass
    assert tries(store, 5) == "expired"
