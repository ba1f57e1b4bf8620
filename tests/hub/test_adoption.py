"""`hub adopt`, with a terminal on the bench and the operator's answers typed."""

import io
import sys
from contextlib import nullcontext
from functools import cache

import pytest
import typer

from edge.cli.hub import enrolment
from edge.core.group import Grant, Group
from edge.core.person import Person
from edge.core.rules import Hours, Rules
from edge.gallery.warnings import about_loss_of_access
from edge.hub.doors import commands
from edge.hub.doors.pairing import add_terminal
from edge.sync.pairing import pair
from edge.system.state_folder import StateFolder
from tests.hub.bench import Door, opened
from tests.hub.site import contents
from tests.hub.test_confirmation import palm_of

palm = cache(palm_of)


class Keyboard(io.StringIO):
    def isatty(self):
        return True


def put(store, person, hand, **rules):
    store.people.put(Person(person, rules=Rules(**rules)))
    store.palms.add(person, palm(hand))


def summary(store):
    return {name: (person.rules.doors, len(palms)) for name, (person, palms) in contents(store).items()}


@pytest.fixture
def paired(bench):
    """Pairs as `front` a terminal that was called `door`, and had these people."""

    def pair_with(**people):
        pairing = add_terminal(bench.hub, "front", "me")
        folder = StateFolder(bench.root / f"front-{pairing.keys.public.id.hex()}")
        with opened(folder) as store:
            for person, (hand, doors) in people.items():
                put(store, person, hand, doors=doors)
        pair(folder, pairing, "door")
        bench.doors["front"] = Door(bench, "front", pairing)
        bench.settle()
        return bench.doors["front"].store

    return pair_with


@pytest.fixture
def adopt(bench, monkeypatch):
    def run(keys):
        with monkeypatch.context() as patch:
            patch.setattr(enrolment, "open_hub", lambda *_: nullcontext(bench.hub))
            patch.setattr(commands.time, "sleep", lambda _: bench.settle())
            patch.setattr(sys, "stdin", Keyboard(keys))
            enrolment.adopt(None, "front")
            assert sys.stdin.read() == ""
        bench.settle()

    return run


HERE, LAB, BOTH = ("front",), ("lab",), ("front", "lab")


@pytest.mark.parametrize(
    ("person", "hand", "keys", "after"),
    [
        ("ada", 2, "y\n", {"ada": (BOTH, 2)}),
        ("ada", 2, "\nmaybe\nn\nada2\n", {"ada": (LAB, 1), "ada2": (HERE, 1)}),
        ("ada", 2, "n\n\n", {"ada": (LAB, 1)}),
        ("al", 1, "y\n", {"ada": (BOTH, 1)}),
        ("al", 1, "n\n", {"ada": (LAB, 1)}),
        ("gone", 2, "n\n", {"ada": (LAB, 1)}),
        ("gone", 2, "y\n", {"ada": (LAB, 1), "gone": (HERE, 1)}),
        ("cy", 2, "", {"ada": (LAB, 1), "cy": (HERE, 1)}),
    ],
)
def test_a_shared_id_a_shared_palm_and_a_removed_id_are_asked_about(bench, paired, adopt, person, hand, keys, after):
    put(bench.store, "ada", 1, doors=LAB)
    put(bench.store, "gone", 3)
    bench.store.people.remove("gone")
    bench.hub.revisions.catch_up()
    front = paired(**{person: (hand, None)})
    adopt(keys)
    assert (summary(bench.store), contents(front)) == (after, contents(bench.store, "front"))


@pytest.mark.parametrize(("keys", "end"), [("", typer.Abort), ("n\nada\n", typer.Exit)])
def test_no_answer_or_a_taken_id_loses_nobody(bench, paired, adopt, keys, end):
    put(bench.store, "ada", 1, doors=LAB)
    front = paired(ada=(2, None))
    with pytest.raises(end):
        adopt(keys)
    bench.settle()
    assert (summary(bench.store), front.palms.of("ada")) == ({"ada": (LAB, 1)}, [palm(2)])


def test_pairing_and_adoption_neither_give_nor_take_this_door(bench, paired, adopt):
    put(bench.store, "cy", 3, doors=LAB)
    front = paired(ada=(1, ("door",)), bo=(2, LAB), cy=(3, LAB))
    assert summary(front) == {"ada": (HERE, 1), "bo": (LAB, 1), "cy": (LAB, 1)}
    adopt("")
    assert summary(bench.store) == {"ada": (HERE, 1), "bo": ((), 1), "cy": (LAB, 1)}
    assert list(contents(front)) == ["ada"]


def test_a_removal_warns_of_a_door_with_people_of_its_own(bench, paired, adopt):
    paired(al=(1, None))
    assert "palmgate hub adopt front" in next(about_loss_of_access(bench.store))
    adopt("")
    assert list(about_loss_of_access(bench.store)) == []


def test_a_terminal_cannot_put_its_people_in_the_hubs_groups(bench, paired, adopt):
    bench.store.groups.put(Group("IT", {"all": Grant()}))
    paired(ada=(1, None)).people.put(Person("ada", groups=("IT",)))
    adopt("")
    assert bench.store.people.get("ada") == Person("ada", rules=Rules(doors=HERE))


@pytest.mark.parametrize("granted", ["front", "lab"])
def test_a_member_of_a_group_gains_no_hours_by_adoption(bench, paired, adopt, granted):
    evening = (Hours(0, 18 * 60, 22 * 60),)
    bench.store.groups.put(Group("Cleaners", {granted: Grant(evening)}))
    put(bench.store, "ada", 1)
    bench.store.people.put(Person("ada", rules=Rules(doors=()), groups=("Cleaners",)))
    paired(ada=(1, None)).people.put(Person("ada", rules=Rules(schedule=evening)))
    adopt("" if granted == "front" else "y\n")
    assert bench.store.people.get("ada").rules == (Rules(doors=()) if granted == "front" else Rules(HERE, evening))
