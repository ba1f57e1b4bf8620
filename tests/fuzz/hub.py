"""MQTT payloads at the hub: changed envelopes, and whatever a stolen terminal can properly sign."""

from contextlib import suppress
from datetime import date

import msgspec
from msgspec.structs import replace

from edge.core.errors import PalmgateError
from edge.core.event import EventType
from edge.core.person import Person
from edge.core.reasons import Reason
from edge.hub.desk import Desk
from edge.hub.intake import Intake
from edge.hub.newcomers import Request
from edge.link import protocol
from edge.link.envelope import Sender, Statement, seal
from edge.link.pairing import Position
from tests.fuzz import mutate
from tests.fuzz.site import Saved, Site, access, check_person, check_readable
from tests.hub.bench import refusals

TOPIC = "palmgate/front/sync/pull"


class Target:
    def __init__(self, folder):
        site = self._site = Site(folder)
        front, hub = site.front, site.hub
        self._commands = [hub.enrol("front", Request(Person("cy")), "root")]
        self._commands += [hub.command("front", order, "root") for order in (protocol.Offer(""), protocol.SelfTest())]
        site.store.database.run("UPDATE commands SET sent = 1")
        self._saved, palm = Saved(site.store), site.store.palms.of("ada")[0]
        events = [front.store.events.append(front.stamp(), EventType.ACCEPT, Reason.MATCH, "ada") for _ in range(2)]
        cursor, epoch = Position.find(front.store).cursor, front.store.meta.get("epoch")
        status = protocol.Status(False, 2, 0, ("dee",), "ok", ("sync_stale",))
        pull = protocol.Pull("n", "", 256_000, front.pairing.voucher, cursor, "", status, epoch)
        held = tuple(Statement(*row) for row in front.store.database.run("SELECT body, signature FROM held"))
        enrol, offer, selftest = self._commands
        responses = [
            protocol.Response(enrol, 0, "done", palm=palm),
            protocol.Response(offer, 0, "progress", person=Person("dee", "Dee", "7", date(2026, 1, 1)), palm=palm),
            protocol.Response(selftest, 0, "done", checks=(protocol.Check("disk", "passed", "9 GB"),)),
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
        site.desk = Desk(site.hub)
        before = self._not_its_to_change()
        pull = replace(chance.choice(self._pulls), ticket=site.desk._tickets["front"].current)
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
        hub.ledger.catch_up()
        site.desk.nudge(site.now)
        for door in hub.doors.all():
            hub.lag(door)
        for newcomer in hub.newcomers.waiting():
            with suppress(PalmgateError):
                Intake(hub).owners(newcomer.palm)
        for response in (response for command in self._commands for response in hub.orders.responses(command)):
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
