"""Commands, the console and the API change a person in one way, and say the same of it."""

import html
import re
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import UTC, datetime

import pytest

from edge.core.event import EventType, Stamp
from edge.core.person import Person
from edge.core.person_update import PersonUpdate
from edge.core.reasons import Matching
from edge.core.rules import Rules
from edge.core.terminal_status import Cursor, Status
from edge.gallery import person_change
from edge.hub.doors.pairing import add_terminal
from edge.store.event_log import EventFilter
from tests.hub.site import run_here


class Commands:
    """Each method of an interface gives whether it was done, and what was said."""

    def __init__(self, hub, web, folder):
        self.hub, self.web, self.folder = hub, web, folder

    def run(self, *arguments):
        done = run_here(["palmgate", *map(str, arguments), "--state", str(self.hub.folder.path)])
        return done.returncode == 0, done.stdout + done.stderr

    def set_doors(self, person, doors):
        return self.run("rules", person, "--doors", ",".join(doors) or "none")

    def set_card(self, person, card):
        return self.run("rules", person, "--card", card)

    def set_card_alone(self, person, is_so):
        return self.run("rules", person, "--card-alone", "yes" if is_so else "no")

    def erase(self, person):
        return self.run("remove", person)

    def import_table(self, table):
        (self.folder / "table.csv").write_text(table)
        return self.run("rules", "--csv", self.folder / "table.csv")


class Pages(Commands):
    def post(self, path, **fields):
        page = self.web.post(path, **fields)
        return page.status_code == 200, html.unescape(page.text)

    def save(self, person, **fields):
        was = re.findall(r'name="was" value="(.*?)"', self.web.pages.get("/person", params={"id": person}).text)
        return self.post("/person", person=person, was=was, **{"door": ["front", "lab"]} | fields)

    def set_doors(self, person, doors):
        return self.save(person, door=doors)

    def set_card(self, person, card):
        return self.save(person, card=card)

    def set_card_alone(self, person, is_so):
        return self.save(person, **{"card_alone": "yes"} if is_so else {})

    def erase(self, person):
        return self.post("/person/erase", person=person)

    def preview(self, table):
        return re.search(r'name="id" value="(.+?)"', self.web.post("/import", {"table": table.encode()}).text)[1]

    def import_table(self, table):
        return self.post("/import/preview", id=self.preview(table))


class Api(Commands):
    def request(self, method, path, **options):
        answer = self.web.api.request(method, f"/api/{path}", **options)
        return answer.status_code == 200, answer.text

    def set_doors(self, person, doors):
        return self.request("PATCH", f"people/{person}", json={"doors": doors})

    def set_card(self, person, card):
        return self.request("PATCH", f"people/{person}", json={"card": card})

    def set_card_alone(self, person, is_so):
        return self.request("PATCH", f"people/{person}", json={"card_alone": is_so})

    def erase(self, person):
        return self.request("DELETE", f"people/{person}")

    def import_table(self, table):
        return self.request("POST", "imports", files={"table": table.encode()})


@pytest.fixture
def people(hub):
    """Two people, and two doors that are offline. `lab` has three people of its own."""
    for door in ("front", "lab"):
        add_terminal(hub, door, "a test")
    hub.terminals.heard("lab", Cursor(), Status(unadopted=3), b"")
    hub.terminals.went_offline("lab")
    for person in ("a", "b"):
        hub.store.people.put(Person(person, rules=Rules(doors=("front", "lab"))))
    hub.revisions.catch_up()
    return hub.store.people


@pytest.fixture(params=[Commands, Pages, Api])
def interface(request, hub, people, web, tmp_path):
    return request.param(hub, web, tmp_path)


@pytest.mark.parametrize("kind", [Pages, Api])
@pytest.mark.parametrize("doors", [["any"], ["All"], ["none"], ["front/lab"], ["front,vault"], ["front", "all"]])
def test_an_item_of_a_list_of_doors_is_one_doors_name(hub, people, web, kind, doors):
    people.put(before := Person("a", rules=Rules(doors=("front",))))
    is_done, said = kind(hub, web, None).set_doors("a", doors)
    assert (is_done, "is not a door's name" in said, people.get("a")) == (False, True, before)


def test_a_word_for_every_door_is_refused_among_names(interface, people):
    assert not interface.set_doors("a", ["front", "any"])[0]
    assert people.get("a").rules.doors == ("front", "lab")


def test_a_card_alone_is_given_and_is_taken_as_a_loss_of_access(interface, people):
    is_done, said = interface.set_card_alone("a", True)
    assert (is_done, people.get("a").card_alone, "o card is recorded for a" in said) == (True, True, True)
    is_done, said = interface.set_card_alone("a", False)
    assert (is_done, people.get("a").card_alone, "still lets in people" in said) == (True, False, True)


def test_a_misspelt_door_is_warned_of(interface):
    is_done, said = interface.set_doors("a", ["frnot"])
    assert is_done
    assert "door here is named frnot" in said


@pytest.mark.parametrize(
    "take_access",
    [
        lambda interface: interface.set_doors("a", []),
        lambda interface: interface.erase("a"),
        lambda interface: interface.import_table("person,doors\na,none\n"),
    ],
)
def test_a_loss_of_access_names_the_doors_that_may_not_obey(interface, take_access):
    is_done, said = take_access(interface)
    assert is_done
    assert re.search(r'signed for by front|let them in: front|"unsigned":\["front"', said)
    assert "still lets in people of its own (3)" in said


def test_a_card_is_checked_in_the_transaction_that_writes_it(interface, hub, people, monkeypatch):
    holders, in_transaction = type(people).holders, []

    def watched(self, card):
        with (
            pytest.raises(Exception, match="locked"),
            closing(sqlite3.connect(hub.folder.database, timeout=0)) as other,
        ):
            other.execute("BEGIN IMMEDIATE")
        in_transaction.append(card)
        return holders(self, card)

    monkeypatch.setattr(type(people), "holders", watched)
    assert interface.set_card("a", "42")[0]
    is_done, said = interface.set_card("b", "042")
    assert (is_done, "belongs to a" in said, in_transaction) == (False, True, ["42", "042"])


def test_of_many_who_ask_for_one_card_at_once_one_gets_it(hub, people, web):
    crowd = [f"p{number}" for number in range(8)]
    for person in crowd:
        people.put(Person(person))
    with ThreadPoolExecutor(len(crowd)) as pool:
        done = [is_done for is_done, _ in pool.map(lambda person: Api(hub, web, None).set_card(person, "42"), crowd)]
    assert (sum(done), len(people.holders("42"))) == (1, 1)


def test_an_import_confirmed_after_its_preview_gives_nobody_a_card_taken_since(interface, hub, people, web):
    pages = Pages(hub, web, None)
    preview = pages.preview("person,card\nnew,42\n")
    assert interface.set_card("b", "42")[0]
    assert "1 refused" in pages.post("/import/preview", id=preview)[1]
    assert (people.holders("42"), people.get("new")) == (["b"], None)


@pytest.mark.parametrize("is_ring", [False, True])
def test_cards_pass_along_a_table_that_is_longer_than_a_batch(interface, people, monkeypatch, is_ring):
    monkeypatch.setattr(person_change, "BATCH_PEOPLE", 2)
    for number in range(7):
        people.put(Person(f"p{number}", card=str(number + 1)))
    cards = [str((number + 1) % 7 + 1 if is_ring else number + 2) for number in range(7)]
    assert interface.import_table("person,card\n" + "".join(f"p{n},{card}\n" for n, card in enumerate(cards)))[0]
    assert [people.get(f"p{number}").card for number in range(7)] == cards


def test_a_palm_from_files_and_its_audit_entry_are_one_commit(hub, people, hands):
    hub.store.database.run("CREATE TRIGGER full BEFORE INSERT ON events BEGIN SELECT RAISE(ABORT, 'no room'); END")
    assert not Commands(hub, None, None).run("enroll", "a", *hands.samples(1))[0]
    assert people.member("a").palms == 0


def test_enrolling_from_files_asks_for_consent(hub, people, hands):
    commands = Commands(hub, None, None)
    assert "no consent to enrolment is recorded for a" in commands.run("enroll", "a", *hands.samples(1))[1]
    assert "consent" not in commands.run("enroll", "b", "--consent", "2026-03-01", *hands.samples(2))[1]
    details = [event.detail.partition(", by")[0] for event in hub.store.events.read(EventFilter("b"))]
    assert details == ["consent", "a palm"]


def test_someone_added_with_no_doors_gets_none_and_the_answer_says_so(interface, hub, people, web):
    assert "door is given to listed" in interface.import_table("person\nlisted\n")[1]
    assert "door is given to posted" in Api(hub, web, None).request("POST", "people", json={"person": "posted"})[1]
    assert 'value="chosen" checked' in web.pages.get("/people/new").text
    assert "door is given to typed" in Pages(hub, web, None).post("/people/new", person="typed")[1]
    assert {people.get(person).rules.doors for person in ("listed", "posted", "typed")} == {()}


def test_an_old_list_adds_no_erased_person_and_its_preview_shows_old_and_new(interface, hub, people, web):
    interface.erase("a")
    interface.import_table("person,doors\na,front\nc,front\n")
    assert people.get("a") is None
    page = web.post("/import", {"table": b"person,doors\na,front\nb,all\n"}, add_erased="true").text
    assert ("front, lab → <strong>all" in page, "Left out" in page) == (True, False)


def test_an_old_list_returns_a_card_only_when_asked_to(interface, hub, people, web):
    for card in ("7", "none", "7"):
        interface.import_table(f"person,card\na,{card}\nnew{len(people.ids())},\n")
    assert people.get("a").card is None
    table = b"person,card\na,7\n"
    assert "tick that choice" in web.post("/import", {"table": table}).text
    assert "Left out" not in web.post("/import", {"table": table}, return_cards="true").text
    web.api.post("/api/imports?return_cards=true", files={"table": table})
    assert people.get("a").card == "7"


def test_a_reused_id_does_not_put_the_leavers_entries_under_the_newcomers_name(hub, people, web):
    def enters():
        hub.store.events.append(Stamp("front", datetime.now(UTC), True), EventType.ACCEPT, Matching.MATCH, "a")

    enters()
    hub.people("me").erase("a")
    enters()  # at a door that had not heard yet
    hub.people("me").add("a", PersonUpdate(name="Newcomer"))
    enters()
    assert web.pages.get("/events", params={"type": "accept"}).text.count("Newcomer") == 1
    assert web.pages.get("/person", params={"id": "a"}).text.count("Accepted") == 1
