"""MQTT payloads at a terminal: changed envelopes, and malformed contents that its hub has properly signed."""

from datetime import UTC, date, datetime

import msgspec
from msgspec.structs import replace

from edge.core import rules
from edge.core.commands import Cancel, Command, Enrol, Offer, Release, SelfTest, Settle, Unblock, Unlock
from edge.core.config import Config
from edge.core.person import Person
from edge.hub.identity import Identity
from edge.sync import protocol
from edge.sync.envelope import Keys, Sender, Statement, seal
from edge.sync.pairing import Position
from edge.system.clock import Clock
from edge.terminal.admission import judge
from tests.fuzz import mutate
from tests.fuzz.site import Saved, Site, access, check_readable
from tests.hub.bench import refusals

RULES = rules.Rules(("front",), (rules.Hours(0, 60, 120),), date(2020, 1, 1), date(2090, 1, 1))
ORDERS = [Unlock(), Release(), Enrol("cy"), Unblock("cy"), Offer("")]
ORDERS += [Settle(), Cancel("c"), SelfTest()]


class Target:
    def __init__(self, folder):
        site = Site(folder)
        self._door, self._keys = site.front, Identity.of(site.store).keys[0]
        self._saved, self._palm = Saved(self._door.store), site.store.palms.of("ada")[0]
        self._cursor = Position.find(self._door.store).cursor

    def feed(self, chance):
        door = self._door
        self._saved.put_back()
        door.commands, door.times = [], []
        door.restart()
        door.speak()
        nonce, before = door.client.conversation._nonce, (access(door.store), Position.find(door.store))
        message = self._message(nonce, chance)
        if chance.random() < 0.25:
            real = self._seal(message)
            forged = chance.choice((mutate.in_bytes(real, chance),) * 3 + (_forged(real),))
            if forged == real:
                return "unchanged"
            door.hear(forged)
            assert (access(door.store), Position.find(door.store)) == before
            assert (door.commands, door.times, door.store.stored_lockdown()) == ([], [], False)
            assert refusals(door.store)
            return "envelope refused"
        contents = bytes(mutate.in_json(message, chance))
        contents = mutate.in_bytes(contents, chance) if chance.random() < 0.1 else contents
        door.hear(self._seal(msgspec.Raw(contents)))
        assert nonce.encode() in contents or not (door.commands or door.times)
        self._check_works()
        if refusals(door.store):
            assert (access(door.store), Position.find(door.store)) == before
            return "contents refused"
        return "read"

    def _check_works(self):
        door, store = self._door, self._door.store
        check_readable(store)
        clock = Clock(Config(), door.folder, read_only=True)
        for time in door.times:
            clock.set_from_hub(time)
        clock.stamp().time.astimezone()
        for palm, person in store.database.run("SELECT id, person FROM palms"):
            judge(store, clock.stamp(), person, palm)
        door.client.conversation.ask_afresh()
        assert door.client.speak(10_000), "it has stopped asking"

    def _message(self, nonce, chance):
        now, epoch = datetime.now(UTC), self._cursor.epoch
        cursor = chance.choice((replace(self._cursor, records=99), protocol.Cursor("later")))
        page = protocol.Page(nonce, "ticket", now, 99, cursor, 0, whole=True)
        match chance.randrange(8):
            case 0:
                return chance.choice((protocol.Announce("run", 1, epoch, 9), protocol.Retry(nonce, "ticket")))
            case 1:
                return protocol.NewKey(nonce, Keys.new().public)
            case 2:
                return replace(page, lockdown="root", site=rules.Site("Europe/Paris", (date(2027, 5, 1),)))
            case 3:
                return replace(page, command=Command("c", "root", chance.choice(ORDERS)))
            case 4:
                removal = protocol.Removal(epoch, 99, now, "bob")
                restriction = protocol.Restriction(epoch, 98, now, "ada", RULES, (self._palm.digest,))
                body = bytes(mutate.in_json(chance.choice((removal, restriction)), chance))
                return replace(page, narrowings=(self._keys.state(restriction), Statement(body, bytes(64))))
        person = Person("cy", "Cy", "0042", date(2026, 1, 1), RULES)
        return replace(page, records=(protocol.Record(person, (self._palm.digest,), (self._palm,)),))

    def _seal(self, message):
        return seal(message, Sender.HUB, "front", self._keys, self._door.pairing.keys.public)


def _forged(real):
    """The same bytes, signed by another key."""
    return real[:-64] + Keys.new().signer.sign(real[:-64])
