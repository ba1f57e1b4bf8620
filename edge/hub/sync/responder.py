"""The hub's end of the sync: payloads in, payloads out, and the store. It knows no socket, and time is passed in.

Invariants: a terminal changes no person, except by handing back a narrowing that this hub signed; an answer leaves
only after what it acknowledges is committed; and no record overtakes a narrowing.
"""

import logging
import math
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import datetime
from itertools import takewhile

import msgspec
from msgspec.structs import replace

from edge.core import limits
from edge.core.commands import Command, Enrol, Offer, Response, SelfTest
from edge.core.errors import Refusal, StoreFault
from edge.core.event import EventType
from edge.core.reasons import Audit, BadMessage, Reason
from edge.core.terminal_status import Cursor
from edge.hub.doors.lockdown import lockdown_order, note_signed_lockdown
from edge.hub.hub import Hub
from edge.hub.identity import Identity
from edge.hub.sync import feeds, log_collection
from edge.hub.sync.announcer import Announcer
from edge.hub.sync.hand_back import claim_of, take_back
from edge.hub.sync.tickets import Ticket
from edge.link.connection import Message
from edge.store.hub.audit_log import HUB_NAME
from edge.store.hub.terminals import PairedTerminal
from edge.sync import protocol
from edge.sync.envelope import Envelope, Keys, PublicKeys, Sender, decode, seal
from edge.sync.protocol import Answer, NewKey, Page, Pull, Retry, Room, Voucher
from edge.sync.refusal_log import RefusalLog
from edge.system.rate import Allowance

FLOOD_NOTICE_SECONDS = 3600.0
_ROW_BYTES = 100  # that an event takes in the indexes, or that one which cannot be read takes as a gap
RETIRED_EPOCH = "retired"
_WHOLE_LOG = 2**52  # or it would go on offering its events
SETBACK_SECONDS = 60.0  # a hub whose own clock has fallen back further vouches for no time

TrustedTime = Callable[[], datetime | None]  # None while the hub's clock cannot be believed

log = logging.getLogger(__name__)


@dataclass(frozen=True, slots=True)
class _Question:
    name: str
    terminal_keys: PublicKeys
    keys: Keys  # the hub's, as that terminal knows them
    pull: Pull
    door: PairedTerminal | None  # None for a terminal that has been removed or replaced


class Responder:
    def __init__(self, hub: Hub, clock: TrustedTime = lambda: None) -> None:
        self._hub = hub
        self._clock = clock
        self._store = hub.store
        self._tickets: dict[str, Ticket] = defaultdict(Ticket)
        self._refusal_log = RefusalLog()
        self._log_allowances: dict[str, Allowance] = defaultdict(
            lambda: Allowance(limits.LOG_BYTES_AT_ONCE, limits.LOG_BYTES_A_SECOND)
        )
        self._floods: dict[str, float] = {}  # when each door's was last logged
        self._may_begin_epoch = True
        self._announcer = Announcer(hub)

    def greet(self, now: float) -> list[tuple[str, bytes]]:
        """On each new connection: tell every terminal that its open question may be lost."""
        return self._announcer.greet(now)

    def nudge(self, now: float) -> list[tuple[str, bytes]]:
        """The topics and payloads that tell terminals of a change or a command."""
        return self._announcer.nudge(now)

    def answer(self, messages: Sequence[Message], now: float) -> Iterator[tuple[str, bytes]]:
        """All the writing is one short commit. The pages are made after it, so other writers are not kept out.

        If that commit fails, doors are still told of their lockdowns before the fault is raised.
        """
        identity = Identity.of(self._store)
        try:
            with self._store.database.transaction():
                answers = [taken for message in messages if (taken := self._take_in(message, identity, now))]
        except StoreFault:
            for message in messages:
                yield from self._lockdown_alone(message, identity, now)
            raise
        site = self._store.site.get().named()
        for question, answer in answers:
            if isinstance(answer, Page) and not answer.retired:
                has_site = protocol.site_digest(site) == question.pull.site
                answer = self._filled(answer if has_site else replace(answer, site=site), question)
            yield self._sealed(answer, question, identity, now)

    def _sealed(self, answer: Answer, question: _Question, identity: Identity, now: float) -> tuple[str, bytes]:
        will_return = not isinstance(answer, Page) or answer.cursor != question.pull.cursor or answer.command
        self._announcer.answered(question.name, now, will_return=bool(will_return))
        leaf = protocol.COMMAND if isinstance(answer, Page) and answer.command else protocol.PAGE
        payload = seal(answer, Sender.HUB, question.name, question.keys, question.terminal_keys)
        return f"{identity.prefix}/{question.name}/{leaf}", payload

    def _lockdown_alone(self, message: Message, identity: Identity, now: float) -> Iterator[tuple[str, bytes]]:
        """A page that signs for nothing, so that it needs no commit."""
        with suppress(Refusal, StoreFault):
            question = self._open(message, _terminal_of(message, identity), identity)
            pull, by = question.pull, question.door and lockdown_order(self._store, question.door)
            if by and pull.status.lockdown:
                note_signed_lockdown(self._store, question.name)
            elif by and not pull.hand_back:  # any page would sign for what is handed back
                page = Page(pull.nonce, pull.ticket, None, pull.cursor.urgent, pull.cursor, pull.events_after, by)
                yield self._sealed(page, question, identity, now)

    def _take_in(self, message: Message, identity: Identity, now: float) -> tuple[_Question, Answer] | None:
        name = _terminal_of(message, identity)
        if message.topic.endswith("/status"):  # unsigned, so it only saves waiting for a door that has gone
            if message.payload == b"offline":
                self._hub.terminals.went_offline(name)
            return None
        try:
            question = self._open(message, name, identity)
            if question.door is None:
                return question, self._retire(question)
            if question.keys is not identity.keys[0]:
                return question, NewKey(question.pull.nonce, identity.keys[0].public)
            ticket = self._tickets[name]
            if ticket.redeem(question.pull):
                return question, self._act(question.door, question, ticket.current, identity, now)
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
        if door is not None and envelope.is_from(known := PublicKeys.from_json(door.keys)):
            return _Question(name, known, keys, decode(envelope.open(keys), protocol.FROM_TERMINAL), door)
        with suppress(Refusal):
            pull = decode(envelope.open(keys), protocol.FROM_TERMINAL)
            voucher = decode(pull.voucher.body, protocol.VOUCHER)
            signers = [each for each in identity.keys if each.public.stated(pull.voucher)]
            if signers and voucher.terminal == name and envelope.is_from(voucher.keys):
                if self._hub.terminals.is_superseded(name, voucher.issued):
                    return _Question(name, voucher.keys, keys, pull, None)
                if keys is signers[0] is identity.keys[0] and self._readmit(voucher):
                    return _Question(name, voucher.keys, keys, pull, self._hub.terminals.get(name))
        raise Refusal(BadMessage.BAD_SIGNATURE)

    def _readmit(self, voucher: Voucher) -> bool:
        """A terminal paired after the backup that this hub was restored from shows the hub's own voucher."""
        if is_new := self._hub.terminals.admit(voucher.terminal, voucher.issued, voucher.keys.to_json()):
            detail = f"{voucher.terminal}, known again by its voucher"
            self._store.audit_log.append(EventType.CHANGE, Audit.PAIRED, detail=detail)
        return is_new

    def _retire(self, question: _Question) -> Page:
        """To a terminal that does not know `retired`, this is a lockdown and an empty gallery."""
        pull = question.pull
        if not pull.status.people and self._hub.terminals.note_erased(question.name, question.terminal_keys.to_json()):
            self._store.audit_log.append(EventType.CHANGE, Audit.TERMINAL_ERASED, detail=question.name)
        cursor = Cursor(RETIRED_EPOCH)
        return Page(pull.nonce, "", None, 0, cursor, _WHOLE_LOG, HUB_NAME, whole=True, retired=True)

    def _act(self, door: PairedTerminal, question: _Question, ticket: str, identity: Identity, now: float) -> Page:
        hub, pull = self._hub, question.pull
        epoch, revision = self._store.revisions.epoch(), self._store.revisions.latest()
        if pull.cursor.epoch == epoch and pull.cursor.urgent > revision:
            self._recover(door.name)
            epoch = self._store.revisions.epoch()
        for statement in pull.hand_back:
            if any(keys.public.stated(statement) for keys in identity.keys):
                take_back(hub, statement, door.name)
            else:
                self._refuse(BadMessage.BAD_SIGNATURE, f"{door.name}, which hands back {claim_of(statement)}", now)
        if pull.cursor.epoch == epoch and not pull.handing_back:
            self._store.revisions.stop_awaiting(door.name)
        for response in pull.responses:
            self._take_response(response, door.name)
        if pull.status.version and not door.status.version and pull.cursor.records:
            hub.revisions.share_groups_again(door.name)
        hub.terminals.heard(door.name, pull.cursor, pull.status, question.keys.public.id)
        events = self._allowed_events(door.name, pull, now)
        logged = log_collection.collect(
            self._store, door.name, pull.log_epoch, events, after=pull.events_after, start=pull.log_start
        )
        cursor = pull.cursor if pull.cursor.epoch == epoch else Cursor(epoch)
        time, command = self._time(door), self._command(door.name)
        return Page(
            pull.nonce, ticket, time, revision, cursor, logged, lockdown_order(self._store, door), command=command
        )

    def _allowed_events(self, door: str, pull: Pull, now: float) -> Sequence[msgspec.Raw]:
        """A stolen terminal must not fill the disk. An honest one keeps the rest, and offers them again."""
        allowance = self._log_allowances[door]
        events = list(takewhile(lambda event: allowance.take(len(event) + _ROW_BYTES, now), pull.events))
        if len(events) == len(pull.events):
            return events
        if now - self._floods.get(door, -math.inf) >= FLOOD_NOTICE_SECONDS:
            self._floods[door] = now
            self._refuse(BadMessage.TOO_MANY_EVENTS, door, now)
        return events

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

    def _take_response(self, response: Response, door: str) -> None:
        order = self._store.commands.asked(door, response)
        if order is None or response.index >= limits.RESPONSES_A_COMMAND:
            return
        if isinstance(order, Enrol) and response.palm is not None:
            self._store.waiting_palms.arrive(response.command, *filter(None, (response.palm, response.depth_palm)))
        if isinstance(order, SelfTest) and response.step == "done":
            self._hub.terminals.tested(door, response.checks)
        self._store.commands.keep(
            response if isinstance(order, Offer) else replace(response, palm=None, depth_palm=None)
        )

    def _filled(self, page: Page, question: _Question) -> Page:
        pull = question.pull
        room = Room(pull.room, page)
        if max(page.cursor.urgent, page.cursor.narrowings, page.cursor.records) > page.revision:
            return page
        page = feeds.with_narrowings(
            self._store,
            page,
            room,
            None if pull.status.unadopted else question.name,
            knows_groups=bool(pull.status.version),
        )
        must_wait = page.cursor.epoch != pull.cursor.epoch or pull.handing_back or page.command is not None
        must_wait = must_wait or self._store.revisions.must_wait(question.name)
        if must_wait or min(page.cursor.urgent, page.cursor.narrowings) < page.revision:
            return page
        page = feeds.with_records(self._store, page, room, question.name, knows_groups=bool(pull.status.version))
        is_last = (page.cursor.records, page.cursor.part) == (page.revision, 0)
        return replace(page, whole=is_last and self._store.revisions.rests_at(page.revision))


def _terminal_of(message: Message, identity: Identity) -> str:
    return message.topic.removeprefix(f"{identity.prefix}/").partition("/")[0]
