"""Each bad message changes nothing, and is logged."""

from datetime import UTC, datetime

import pytest
from msgspec.structs import replace

from edge.core import limits
from edge.core.commands import Response, Unlock
from edge.core.person import Person
from edge.core.terminal_status import Cursor
from edge.hub import setup
from edge.hub.doors import commands
from edge.hub.enrolment import at_door
from edge.hub.identity import Identity
from edge.store.hub import commands as queue
from edge.store.hub.waiting_palms import PalmRequest
from edge.sync import protocol
from edge.sync.envelope import Envelope, Keys, Sender, seal
from edge.sync.pairing import Position
from tests.hub.bench import CHANCE, enrol, refusals
from tests.hub.site import contents
from tests.made_up_palms import made_up_palm


@pytest.fixture
def door(bench):
    door = bench.add("front")
    bench.add("lab")
    enrol(bench.store, "ada")
    bench.settle()
    return door


@pytest.fixture
def unlock(bench, door):
    """A true answer to the door's open question, with a command in it."""
    bench.hub.commands.send("front", Unlock(), "me")
    return bench.answer_for(door)


def page_in(payload, door):
    envelope = Envelope.parse(payload, Sender.HUB, door.name, retained=False)
    return protocol.FROM_HUB.decode(envelope.open(door.pairing.keys))


def from_hub(bench, door, message, keys=None):
    return seal(message, Sender.HUB, door.name, keys or Identity.of(bench.store).keys[0], door.pairing.keys.public)


def pull_from(bench, door, **fields):
    door.client.conversation.ask_afresh()
    ((topic, payload),) = door.speak()
    keys = Identity.of(bench.store).keys[0]
    pull = protocol.FROM_TERMINAL.decode(Envelope.parse(payload, Sender.TERMINAL, door.name, retained=False).open(keys))
    return topic, seal(replace(pull, **fields), Sender.TERMINAL, door.name, door.pairing.keys, keys.public)


def test_replayed_unlock_is_refused_even_after_a_restart(door, unlock):
    door.hear(unlock)
    door.hear(unlock)
    door.restart()
    door.speak()
    door.hear(unlock)
    assert (len(door.commands), refusals(door.store)) == (1, ["replayed_message"] * 2)


def test_delayed_unlock_is_refused(bench, door, unlock):
    bench.now += limits.NONCE_SECONDS
    door.hear(unlock)
    assert (door.commands, refusals(door.store)) == ([], ["delayed_message"])


def test_retained_unlock_is_refused(door, unlock):
    door.hear(unlock, retained=True)
    assert (door.commands, refusals(door.store)) == ([], ["retained_message"])


def test_unsigned_oversized_and_altered_unlocks_are_refused_and_spoil_nothing(door, unlock):
    door.hear(unlock[:-64])
    door.hear(unlock + bytes(limits.SYNC_MESSAGE_BYTES))
    for place in range(len(unlock)):
        door.hear(unlock[:place] + bytes([unlock[place] ^ 1]) + unlock[place + 1 :])
    assert (door.commands, refusals(door.store)[:3]) == ([], ["bad_signature", "oversized_message", "bad_signature"])
    assert len(refusals(door.store)) == limits.REFUSALS_AT_ONCE
    door.hear(unlock)
    assert len(door.commands) == 1


def test_unlock_for_another_terminal_is_refused(bench, unlock):
    lab = bench.doors["lab"]
    lab.hear(unlock)
    assert (lab.commands, refusals(lab.store)) == ([], ["misdirected_message"])


def test_unlock_signed_by_another_terminal_or_a_replaced_key_is_refused(bench, door, unlock):
    page, old_keys = page_in(unlock, door), Identity.of(bench.store).keys[0]
    door.hear(from_hub(bench, door, page, bench.doors["lab"].pairing.keys))
    setup.replace_key(bench.hub, "me")
    bench.settle()
    fresh = page_in(bench.answer_for(door), door)
    door.hear(from_hub(bench, door, replace(fresh, command=page.command), old_keys))
    assert (door.commands, refusals(door.store)) == ([], ["bad_signature"] * 2)


@pytest.mark.parametrize("older", ["number", "epoch"])
def test_older_revision_is_refused(bench, door, older):
    old = Position.find(door.store).cursor
    record = protocol.Record(Person("ada"), (), ())
    bench.store.people.remove("ada")
    if older == "epoch":
        bench.hub.store.revisions.begin_epoch()
    bench.settle()
    page = page_in(bench.answer_for(door), door)
    door.hear(from_hub(bench, door, replace(page, cursor=old, records=(record,))))
    assert (contents(door.store), refusals(door.store)) == ({}, ["older_revision"])


def test_replayed_announcement_is_refused(bench, door):
    _, announcement = bench.restart_hub()[0]
    door.hear(announcement)
    door.hear(announcement)
    assert refusals(door.store) == ["replayed_message"]


def test_hub_refuses_pulls_that_are_replayed_delayed_or_from_another_terminal(bench, door):
    lab, hub_keys = bench.doors["lab"], Identity.of(bench.store).keys[0].public
    held_back = pull_from(bench, door, cursor=Cursor("lie"))
    topic, payload = pull_from(bench, door)
    assert bench.deliver(topic, payload)
    bench.hub.commands.send("front", Unlock(), "me")
    before = bench.hub.terminals.get("front")
    posing = protocol.Pull("n", "", 0, door.pairing.voucher, Cursor(), "", protocol.Status(), "")
    forged = seal(posing, Sender.TERMINAL, "front", lab.pairing.keys, hub_keys)
    for bad in (payload, forged, pull_from(bench, lab)[1], b"{}", bytes(300_000)):
        assert bench.deliver(topic, bad) == []
    assert bench.deliver(topic, payload, retained=True) == []
    assert [topic for topic, _ in bench.deliver(*held_back)] == ["palmgate/front/sync/page"]
    assert bench.hub.terminals.get("front") == before
    assert refusals(bench.store) == [
        *["replayed_message", "bad_signature", "misdirected_message", "bad_signature", "oversized_message"],
        *["retained_message", "delayed_message"],
    ]


def test_a_terminal_cannot_add_change_or_remove_a_person_unasked(bench, door):
    before = contents(bench.store)
    elsewhere = at_door.begin(bench.hub, "lab", PalmRequest(Person("bo")), "me")
    bench.settle()
    responses = tuple(
        Response(command, 0, "done", person=Person("eve"), palm=made_up_palm(CHANCE)) for command in ("x", elsewhere)
    )
    removal = Keys.new().state(protocol.Removal("e", 1, datetime.now(UTC), "ada"))
    assert bench.deliver(*pull_from(bench, door, responses=responses, hand_back=(removal,)))
    assert (contents(bench.store), bench.hub.store.waiting_palms.all()) == (before, [])


def test_a_command_that_waited_for_an_absent_door_is_never_sent(bench, door, monkeypatch):
    command = bench.hub.commands.send("front", Unlock(), "me")
    monkeypatch.setattr(queue, "SEND_SECONDS", 0)
    bench.settle()
    with pytest.raises(commands.DoorFailed, match="nothing was sent"):
        list(bench.hub.commands.follow(command))
    assert door.commands == []


def test_a_release_still_queued_does_not_undo_a_later_lockdown(bench, door):
    bench.hub.commands.release("front", "me")
    bench.hub.commands.lock_down(["front"], "me")
    for _ in range(5):
        door.hear(bench.answer_for(door))
        assert door.store.stored_lockdown()
