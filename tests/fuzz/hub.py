"""MQTT payloads at the hub: changed envelopes, and whatever a stolen terminal can properly sign."""

from contextlib import suppress
from datetime import date

import msgspec
from msgspec.structs import replace

from edge.core.commands import Check, Offer, Response, SelfTest
from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.person import Person
from edge.core.reasons import Matching
from edge.gallery.duplicates import owners_of
from edge.gallery.gallery import Gallery
from edge.gallery.packing import unpack
from edge.hub.enrolment import at_door
from edge.hub.sync.responder import Responder
from edge.store.hub.waiting_palms import PalmRequest
from edge.sync import protocol
from edge.sync.envelope import Sender, Statement, seal
from edge.sync.pairing import Position
from tests.fuzz import mutate
from tests.fuzz.site import Saved, Site, access, check_person, check_readable
from tests.hub.bench import refusals

TOPIC = "palmgate/front/sync/pull"


class Target:
    def __init__(self, folder):
        site = self._site = Site(folder)
        front, hub = site.front, site.hub
        self._commands = [at_door.begin(hub, "front", PalmRequest(Person("cy")), "root")]
        self._commands += [hub.commands.send("front", order, "root") for order in (Offer(""), SelfTest())]
        site.store.database.run("UPDATE commands SET sent = 1")
        self._saved, palm = Saved(site.store), site.store.palms.of("ada")[0]
        events = [front.store.events.append(front.stamp(), EventType.ACCEPT, Matching.MATCH, "ada") for _ in range(2)]
        cursor, epoch = Position.find(front.store).cursor, front.store.meta.get("epoch")
        status = protocol.Status(False, 2, 0, ("dee",), "ok", ("sync_stale",))
        pull = protocol.Pull("n", "", 256_000, front.pairing.voucher, cursor, "", status, epoch)
        held = tuple(Statement(*row) for row in front.store.database.run("SELECT body, signature FROM held"))
        enrol, offer, selftest = self._commands
        responses = [
            Response(enrol, 0, "done", palm=palm),
            Response(offer, 0, "progress", person=Person("dee", "Dee", "7", date(2026, 1, 1)), palm=palm),
            Response(selftest, 0, "done", checks=(Check("disk", "passed", "9 GB"),)),
        ]
        self._pulls = [
            replace(pull, cursor=protocol.Cursor(cursor.epoch), handing_back=True, hand_back=held),
            replace(pull, cursor=replace(cursor, records=1, part=1)),
            *[replace(pull, events=tuple(events))] * 2,
            *(replace(pull, responses=(response,)) for response in responses),
        ]

    def feed(self, chance):
        site = self._site
        self._saved.put_back()
        site.responder = Responder(site.hub)
        before = self._not_its_to_change()
        pull = replace(chance.choice(self._pulls), ticket=site.responder._tickets["front"].current)
        if chance.random() < 0.2:
            real = self._seal(pull)
            topic, payload = chance.choice([(TOPIC, mutate.in_bytes(real, chance))] * 4 + [_elsewhere(real, chance)])
            if (topic, payload) == (TOPIC, real):
                return "unchanged"
            assert not site.deliver(topic, payload)
            outcome = "envelope refused"
        else:
            contents = bytes(mutate.in_json(pull, chance))
            contents = mutate.in_bytes(contents, chance) if chance.random() < 0.1 else contents
            site.deliver(TOPIC, self._seal(msgspec.Raw(contents)))
            outcome = "contents refused" if refusals(site.store) else "read"
        assert self._not_its_to_change() == before
        self._check_works()
        return outcome

    def _check_works(self):
        site, hub = self._site, self._site.hub
        check_readable(site.store)
        hub.revisions.catch_up()
        site.responder.nudge(site.now)
        for door in hub.terminals.all():
            hub.revisions.lag(door)
        for waiting in hub.store.waiting_palms.all():
            with suppress(PalmgateError):
                for palm in waiting.palms:
                    owners_of(unpack(palm), Gallery(hub.store))
        for response in (response for command in self._commands for response in hub.store.commands.responses(command)):
            if response.person is not None:
                check_person(response.person)

    def _not_its_to_change(self):
        run = self._site.store.database.run
        other_door = run("SELECT * FROM terminals WHERE name != 'front'"), run("SELECT keys FROM terminals")
        return access(self._site.store), other_door, run("SELECT * FROM events WHERE terminal = 'back'")

    def _seal(self, pull):
        pairing = self._site.front.pairing
        return seal(pull, Sender.TERMINAL, "front", pairing.keys, pairing.hub)


def _elsewhere(payload, chance):
    return f"palmgate/{chance.choice(('back', 'hub', '', '007', 'x' * 60_000))}/sync/pull", payload
