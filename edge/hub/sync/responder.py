"""The hub's end of the sync: payloads in, payloads out, and the store. It knows no socket, and time is passed in.

Invariants: a terminal changes no person, except by handing back a narrowing that this hub signed; an answer leaves
only after what it acknowledges is committed; and no record overtakes a narrowing.
"""

import logging
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime

from msgspec.structs import replace

from edge.core.commands import Command, Enrol, Offer, Response, SelfTest
from edge.core.errors import PalmgateError, Refusal
from edge.core.event import EventType
from edge.core.reasons import Audit, BadMessage, Reason
from edge.core.terminal_status import Cursor
from edge.hub.doors.pairing import revoke_certificates
from edge.hub.hub import Hub
from edge.hub.identity import Identity
from edge.hub.sync import feeds, log_collection
from edge.hub.sync.announcer import Announcer
from edge.hub.sync.tickets import Ticket
from edge.link.connection import Message
from edge.store.hub.terminals import PairedTerminal
from edge.sync import protocol
from edge.sync.envelope import Envelope, Keys, PublicKeys, Sender, Statement, decode, seal
from edge.sync.narrowing import narrow
from edge.sync.protocol import Answer, NewKey, Page, Pull, Retry, Room
from edge.sync.refusal_log import RefusalLog

SETBACK_SECONDS = 60.0  # a hub whose own clock has fallen back further vouches for no time

TrustedTime = Callable[[], datetime | None]  # None while the hub's clock cannot be believed

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Question:
    door: PairedTerminal
    keys: Keys  # the hub's, as that terminal knows them
    pull: Pull


class Responder:
    def __init__(self, hub: Hub, clock: TrustedTime = lambda: None) -> None:
        self._hub = hub
        self._clock = clock
        self._store = hub.store
        self._tickets: dict[str, Ticket] = defaultdict(Ticket)
        self._refusal_log = RefusalLog()
        self._may_begin_epoch = True
        self._announcer = Announcer(hub)

    def greet(self, now: float) -> list[tuple[str, bytes]]:
        """On each new connection: tell every terminal that its open question may be lost."""
        return self._announcer.greet(now)

    def nudge(self, now: float) -> list[tuple[str, bytes]]:
        """The topics and payloads that tell terminals of a change or a command."""
        return self._announcer.nudge(now)

    def answer(self, messages: Sequence[Message], now: float) -> Iterator[tuple[str, bytes]]:
        """All the writing is one short commit. The pages are made after it, so other writers are not kept out."""
        identity = Identity.of(self._store)
        with self._store.database.transaction():
            answers = [taken for message in messages if (taken := self._take_in(message, identity, now))]
        site = self._store.site.get().named()
        digest = protocol.site_digest(site)
        for question, answer in answers:
            door = question.door
            if isinstance(answer, Page):
                answer = self._filled(answer if digest == question.pull.site else replace(answer, site=site), question)
            will_return = not isinstance(answer, Page) or answer.cursor != question.pull.cursor or answer.command
            self._announcer.answered(door.name, now, will_return=bool(will_return))
            leaf = protocol.COMMAND if isinstance(answer, Page) and answer.command else protocol.PAGE
            yield (
                f"{identity.prefix}/{door.name}/{leaf}",
                seal(answer, Sender.HUB, door.name, question.keys, PublicKeys.from_json(door.keys)),
            )

    def _take_in(self, message: Message, identity: Identity, now: float) -> tuple[_Question, Answer] | None:
        name, _, leaf = message.topic.removeprefix(f"{identity.prefix}/").partition("/")
        if leaf == "status":  # unsigned, so it only saves waiting for a door that has gone
            if message.payload == b"offline":
                self._hub.terminals.went_offline(name)
            return None
        try:
            question = self._open(message, name, identity)
            if question.keys is not identity.keys[0]:
                return question, NewKey(question.pull.nonce, identity.keys[0].public)
            ticket = self._tickets[name]
            if ticket.redeem(question.pull):
                return question, self._act(question, ticket.current, identity, now)
        except Refusal as refusal:
            self._refuse(refusal.reason, message.topic, now)
            return None
        if ticket.has_been_used and question.pull.ticket:
            self._refuse(BadMessage.DELAYED_MESSAGE, message.topic, now)
        return question, Retry(question.pull.nonce, ticket.current)

    def _refuse(self, reason: Reason, topic: str, now: float) -> None:
        if detail := self._refusal_log.detail(reason, topic, now):
            self._store.audit_log.append(EventType.REFUSED, reason, detail=detail)

    def _open(self, message: Message, name: str, identity: Identity) -> _Question:
        envelope = Envelope.parse(message.payload, Sender.TERMINAL, name, retained=message.retained)
        keys, door = identity.find_keys(envelope.hub_key), self._hub.terminals.find(name)
        if keys is None:
            raise Refusal(BadMessage.BAD_SIGNATURE)
        if door is None or not envelope.is_from(PublicKeys.from_json(door.keys)):
            door = self._readmit(envelope, name, identity.keys[0])
        return _Question(door, keys, decode(envelope.open(keys), protocol.FROM_TERMINAL))

    def _readmit(self, envelope: Envelope, name: str, keys: Keys) -> PairedTerminal:
        """A terminal paired after the backup that this hub was restored from shows the hub's own voucher."""
        with suppress(Refusal):
            statement = decode(envelope.open(keys), protocol.FROM_TERMINAL).voucher
            voucher = decode(statement.body, protocol.VOUCHER)
            is_vouched = keys.public.stated(statement) and voucher.terminal == name and envelope.is_from(voucher.keys)
            if is_vouched and self._hub.terminals.admit(name, voucher.issued, voucher.keys.to_json()):
                self._store.audit_log.append(
                    EventType.CHANGE, Audit.PAIRED, detail=f"{name}, known again by its voucher"
                )
                return self._hub.terminals.get(name)
        raise Refusal(BadMessage.BAD_SIGNATURE)

    def _act(self, question: _Question, ticket: str, identity: Identity, now: float) -> Page:
        hub, door, pull = self._hub, question.door, question.pull
        epoch, revision = self._store.revisions.epoch(), self._store.revisions.latest()
        if pull.cursor.epoch == epoch and pull.cursor.urgent > revision:
            self._recover(door.name)
            epoch = self._store.revisions.epoch()
        for statement in pull.hand_back:
            self._take_back(statement, door.name, identity, now)
        for response in pull.responses:
            self._take_response(response, door.name)
        hub.terminals.heard(door.name, pull.cursor, pull.status, question.keys.public.id)
        logged = log_collection.collect(self._store, door.name, pull.log_epoch, pull.events_after, pull.events)
        cursor = pull.cursor if pull.cursor.epoch == epoch else Cursor(epoch)
        time, command = self._time(door), self._command(door.name)
        return Page(pull.nonce, ticket, time, revision, cursor, logged, door.lockdown, command=command)

    def _time(self, door: PairedTerminal) -> datetime | None:
        time, reached = self._clock(), max(self._store.meta.get("steady_time") or 0, door.issued.timestamp())
        return time if time and time.timestamp() >= reached - SETBACK_SECONDS else None

    def _command(self, door: str) -> Command | None:
        command = self._store.commands.take(door)
        if command is not None:
            log.info("Sent %s to %s for %s.", type(command.order).__name__.lower(), door, command.by)
        return command

    def _recover(self, door: str) -> None:
        """The file was put back by some other means than `restore`. Once a run, so that no terminal can keep it up."""
        if self._may_begin_epoch:
            self._may_begin_epoch = False
            self._store.revisions.begin_epoch()
            log.warning("%s has a later revision than this hub, which starts a new epoch as if restored.", door)
            self._store.audit_log.append(EventType.CHANGE, Audit.RESTORED, detail=f"{door} had a later revision")

    def _take_back(self, statement: Statement, door: str, identity: Identity, now: float) -> None:
        if not any(keys.public.stated(statement) for keys in identity.keys):
            self._refuse(BadMessage.BAD_SIGNATURE, f"{door}, which hands back {_claim(statement)}", now)
            return
        narrowing = decode(statement.body, protocol.NARROWING)
        if not self._hub.revisions.note(narrowing, statement):
            return
        detail = f"a {type(narrowing).__name__.lower()} of {narrowing.time:%Y-%m-%d %H:%M} UTC, from {door}"
        if isinstance(narrowing, protocol.Retirement):
            self._hub.terminals.retire(narrowing.terminal, narrowing.issued)
            try:
                revoke_certificates(self._hub)
            except (OSError, PalmgateError) as error:  # the hub refuses that terminal either way
                log.warning("The broker will go on admitting the old %s: %s.", narrowing.terminal, error)
            self._store.audit_log.append(EventType.CHANGE, Audit.HANDED_BACK, detail=f"{narrowing.terminal}: {detail}")
            return
        is_removal = isinstance(narrowing, protocol.Removal)
        if self._store.remove_person(narrowing.person) if is_removal else narrow(self._store, narrowing):
            log.warning("Applied again to %s: %s.", narrowing.person, detail)
            self._store.audit_log.append(EventType.CHANGE, Audit.HANDED_BACK, narrowing.person, detail)

    def _take_response(self, response: Response, door: str) -> None:
        order = self._store.commands.asked(door, response)
        if order is None:
            return
        if isinstance(order, Enrol) and response.palm is not None:
            self._store.waiting_palms.arrive(response.command, response.palm)
        if isinstance(order, SelfTest) and response.step == "done":
            self._hub.terminals.tested(door, response.checks)
        self._store.commands.keep(response if isinstance(order, Offer) else replace(response, palm=None))

    def _filled(self, page: Page, question: _Question) -> Page:
        pull = question.pull
        room = Room(pull.room, page)
        if max(page.cursor.urgent, page.cursor.narrowings, page.cursor.records) > page.revision:
            return page
        page = feeds.with_narrowings(self._store, page, room)
        must_wait = page.cursor.epoch != pull.cursor.epoch or pull.handing_back or page.command is not None
        if must_wait or min(page.cursor.urgent, page.cursor.narrowings) < page.revision:
            return page
        page = feeds.with_records(self._store, page, room, question.door.name)
        is_last = (page.cursor.records, page.cursor.part) == (page.revision, 0)
        return replace(page, whole=is_last and self._store.revisions.rests_at(page.revision))


def _claim(statement: Statement) -> str:
    """It may be true: a backup from before a new key does not have that key."""
    with suppress(Refusal):
        narrowing = decode(statement.body, protocol.NARROWING)
        whom = narrowing.terminal if isinstance(narrowing, protocol.Retirement) else narrowing.person
        return f"a {type(narrowing).__name__.lower()} of {whom!r}"
    return "something unreadable"
