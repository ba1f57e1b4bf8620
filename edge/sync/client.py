"""A terminal's end of the sync: payloads in, payloads out, and the store. It knows no socket, and time is passed in."""

import logging
import math
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import count
from typing import Any, Protocol

import msgspec
from msgspec.structs import replace

from edge.core import limits
from edge.core.commands import Command, Offer, Release, Response, Settle, Step, Unblock
from edge.core.errors import PalmgateError, Refusal, StoreFault
from edge.core.event import Event, EventType, Stamp
from edge.core.reasons import BadMessage, Denial, Fault, Reason
from edge.core.terminal_status import Status
from edge.store.database import BRIEF_WAIT_SECONDS
from edge.store.store import Store
from edge.store.vetoes import EVERYONE, Cause, of_group
from edge.sync import protocol
from edge.sync.conversation import Conversation
from edge.sync.envelope import Envelope, Sender, decode, seal
from edge.sync.pairing import Pairing, Position
from edge.sync.protocol import Announce, NewKey, Page, Pull, Room
from edge.sync.refusal_log import RefusalLog
from edge.sync.replica import Replica
from edge.system.version import own_version

STALE_SECONDS = 300.0
LOG_BATCH = 500  # events in one pull

log = logging.getLogger(__name__)


class ReceivedCommand:
    """A command being carried out. Any thread may answer it."""

    def __init__(self, command: Command, deadline: float, send: Callable[[Response], None]) -> None:
        self.command = command
        self.deadline = deadline  # monotonic: it must not be begun later
        self._send = send
        self._indexes = count()

    def answer(self, step: Step, text: str = "", **fields: Any) -> None:
        self._send(Response(self.command.id, next(self._indexes), step, text[: limits.SYNC_TEXT_CHARACTERS], **fields))


class LocalTerminal(Protocol):
    """What the sync needs of the terminal. Each is called on the link's thread, and must not wait."""

    hand_check: str

    def stamp(self) -> Stamp: ...

    def set_time(self, now: datetime, /) -> None: ...

    def condition(self) -> tuple[str, Iterable[Reason]]:
        """The camera's state, and the faults that hold."""

    def pass_on(self, event: Event, /) -> None:
        """The sync has committed this event."""

    def carry_out(self, received: ReceivedCommand) -> None:
        """An unlock, a self-test, an enrolment or its cancellation."""


class SyncClient:
    topics = protocol.TO_TERMINAL

    def __init__(
        self, store: Store, pairing: Pairing, terminal: LocalTerminal, now: float, card_bits: int | None = None
    ) -> None:
        self.conversation = Conversation()
        self.is_stale = False
        self.is_whole = False  # the last page left nothing to fetch
        self.logged: int | None = None  # the last event that the hub has signed for, once it has said
        self.wake: Callable[[], None] = lambda: None
        store.database.erasure_wait_seconds = BRIEF_WAIT_SECONDS
        self._store = store
        self._pairing = pairing
        self._terminal = terminal
        self._started = now
        self._card_bits = card_bits
        self._replica = Replica(store, pairing)
        self.is_retired = bool((position := Position.find(store)) and position.is_retired)
        self._refusal_log = RefusalLog()
        self._responses: deque[Response] = deque()
        self._sent_responses = self._sent_hand_back = self._sent_after = self._sent_seq = 0
        self._last_complaint = ""
        self._next_try = self._next_offer = -math.inf

    @property
    def answered(self) -> float:
        """When the question that the hub last answered was asked."""
        return self.conversation.answered

    def is_in_step(self, seq: int) -> bool:
        """Whether the hub has nothing more to send, and has signed for the log up to `seq`."""
        return self.is_whole and (self.logged or 0) >= seq

    def faults(self) -> set[Reason]:
        """The terminal's, and the sync's own."""
        own = {Fault.SYNC_STALE: self.is_stale, Fault.RETIRED: self.is_retired}
        return {*self._terminal.condition()[1], *filter(own.get, own)}

    def reconnected(self) -> None:
        self.conversation.ask_afresh()

    def speak(self, now: float) -> tuple[str, bytes] | None:
        """The topic (under the terminal's root) and payload to publish now, if any."""
        if now < self._next_try:
            return None
        try:
            return self._speak(now)
        except PalmgateError as error:
            self._complain(error, now)
            return None

    def hear(self, topic: str, payload: bytes, now: float, *, retained: bool = False) -> None:
        try:
            try:
                self._hear(payload, now, retained)
            except Refusal as refusal:
                if detail := self._refusal_log.detail(refusal.reason, topic, now):
                    self._record(EventType.REFUSED, refusal.reason, detail)
        except PalmgateError as error:
            self._complain(error, now)
            self.conversation.ask_soon()

    def watch(self, now: float) -> None:
        """Raise or clear `sync_stale`. It needs no broker."""
        is_stale = now - max(self.conversation.answered, self._started) >= STALE_SECONDS
        if is_stale != self.is_stale:
            self.is_stale = is_stale
            try:
                self._record(EventType.FAULT if is_stale else EventType.FAULT_CLEARED, Fault.SYNC_STALE)
            except PalmgateError as error:
                self._complain(error, now)

    def _speak(self, now: float) -> tuple[str, bytes] | None:
        if self.conversation.is_idle and (self._responses or (now >= self._next_offer and self._unsent_events(1))):
            self.conversation.ask_soon()
        nonce = self.conversation.ask(now)
        if nonce is None:
            return None
        position = self._replica.position()
        hand_back = self._replica.to_hand_back(position)
        pull = Pull(
            nonce,
            self.conversation.ticket,
            self.conversation.room,
            self._pairing.voucher,
            position.cursor,
            self._replica.site_digest(),
            self._status(),
            self._store.meta.get("epoch"),
            events_after=self.logged or 0,
            log_start=self._store.events.start(),
            handing_back=bool(hand_back),
        )
        room, events = Room(self.conversation.room, pull), self._unsent_events(LOG_BATCH)
        pull = replace(
            pull,
            hand_back=room.fill(hand_back.values()),
            responses=room.fill(self._responses.copy()),
            events=room.fill(msgspec.Raw(msgspec.json.encode(event)) for event in events),
        )
        self._sent_responses, self._sent_hand_back = len(pull.responses), [0, *hand_back][len(pull.hand_back)]
        self._sent_seq = events[len(pull.events) - 1].seq if pull.events else 0
        self._sent_after = pull.events_after
        payload = seal(pull, Sender.TERMINAL, self._pairing.terminal, self._pairing.keys, position.hub)
        return protocol.RESPONSE if pull.responses else protocol.PULL, payload

    def _unsent_events(self, most: int) -> list[Event]:
        return (
            [] if self.logged is None else self._store.events.after(max(self.logged, self._store.events.start()), most)
        )

    def _status(self) -> Status:
        blocked = tuple(self._store.blocklist.all()[: limits.BLOCKS_REPORTED])
        people, unadopted = self._store.people.count(), self._store.replica.count_unadopted()
        camera, faults = self._terminal.condition()[0], tuple(sorted(self.faults()))
        lockdown, is_trusted = self._store.stored_lockdown(), self._terminal.stamp().clock_trusted
        fitted = self._terminal.hand_check, own_version(), self._card_bits
        return Status(lockdown, people, unadopted, blocked, camera, faults, is_trusted, *fitted)

    def _hear(self, payload: bytes, now: float, retained: bool) -> None:
        envelope = Envelope.parse(payload, Sender.HUB, self._pairing.terminal, retained=retained)
        if not envelope.is_from(self._replica.position().hub):
            raise Refusal(BadMessage.BAD_SIGNATURE)
        message = decode(envelope.open(self._pairing.keys), protocol.FROM_HUB)
        if isinstance(message, Announce):
            self.conversation.hear_announcement(message, now)
            return
        deadline = self.conversation.hear_answer(message, now)
        if isinstance(message, NewKey):
            self._replica.pin(message.keys)
            log.info("The hub has a new key: %s.", message.keys.id.hex())
        elif isinstance(message, Page) and message.retired:
            self._retire(message)
        elif isinstance(message, Page):
            self._follow(message, deadline)

    def _follow(self, page: Page, deadline: float) -> None:
        lockdown = None
        # After a lost write-ahead log, or on a cloned card, the hub has other events under our next numbers.
        logged = min(page.logged, max(self._sent_seq, self._store.events.delivered()))
        with self._vetoing(page), self._store.database.transaction():
            has_changed = self._replica.apply(page, self._sent_hand_back)
            if logged != self.logged:
                self._store.events.mark_delivered(logged)
            if page.lockdown is not None:
                lockdown = self._set_lockdown(True, page.lockdown)
        if page.whole and not self._store.database.log_is_emptied:  # a kill or a long read may have prevented it
            self._store.database.empty_write_ahead_log()
        if page.time is not None:
            self._terminal.set_time(page.time)
        if lockdown is not None:
            self._terminal.pass_on(lockdown)
        for _ in range(self._sent_responses):
            self._responses.popleft()
        self.conversation.page_applied()
        self.logged, self.is_whole, self._last_complaint = logged, page.whole and not has_changed, ""
        if self._sent_after <= logged < self._sent_seq:  # the hub is taking them no faster
            self._next_offer = self.conversation.answered + limits.HEARTBEAT_SECONDS
        if has_changed or page.command is not None:
            self.conversation.ask_soon()
        if page.command is not None:
            self._obey(ReceivedCommand(page.command, deadline, self._respond))

    def _retire(self, page: Page) -> None:
        with self._vetoing(page):
            is_news = self._replica.retire()
        self.conversation.page_applied()
        self.logged, self.is_retired = None, True
        if is_news:
            log.warning("The hub has removed this terminal, so it has erased its people. Pair it again, or unpair it.")
            self._record(EventType.FAULT, Fault.RETIRED)
            self.conversation.ask_soon()  # so that the hub knows

    @contextmanager
    def _vetoing(self, page: Page) -> Iterator[None]:
        """Whoever loses anything by a page that cannot be stored is kept out until the sync has caught up."""
        try:
            yield
        except StoreFault:
            narrowings = (decode(statement.body, protocol.NARROWING) for statement in page.narrowings)
            people = [
                of_group(each.group.name) if isinstance(each, protocol.GroupRestriction) else each.person
                for each in narrowings
                if not isinstance(each, protocol.Retirement)
            ]
            try:
                for person in people if page.lockdown is None else [EVERYONE, *people]:
                    self._store.vetoes.lay(Cause.HUB, person)
            except OSError as error:
                log.error("A loss of access could not be noted anywhere: %s", error)
            raise
        if page.whole:
            self._store.vetoes.lift_all(Cause.HUB)

    def _obey(self, received: ReceivedCommand) -> None:
        try:
            match received.command.order:
                case Release():
                    if event := self._set_lockdown(False, received.command.by):
                        self._terminal.pass_on(event)
                case Unblock(person):
                    self._replica.unblock(person)
                case Offer(after):
                    for offered, palm in self._replica.offer(after):
                        received.answer("progress", person=offered, palm=palm)
                case Settle():
                    self._replica.settle()
                case _:
                    self._terminal.carry_out(received)
                    return
        except PalmgateError as error:
            received.answer("failed", str(error))
        else:
            received.answer("done")

    def _respond(self, response: Response) -> None:
        self._responses.append(response)
        self.wake()

    def _set_lockdown(self, locked: bool, by: str) -> Event | None:
        with self._store.database.transaction():
            if self._store.stored_lockdown() == locked:
                return None
            self._store.set_lockdown(locked)
            event_type = EventType.ALARM if locked else EventType.ALARM_CLEARED
            return self._store.events.append(self._terminal.stamp(), event_type, Denial.LOCKDOWN, detail=by)

    def _record(self, event_type: EventType, reason: Reason, detail: str | None = None) -> None:
        self._terminal.pass_on(self._store.events.append(self._terminal.stamp(), event_type, reason, detail=detail))

    def _complain(self, error: PalmgateError, now: float) -> None:
        if str(error) != self._last_complaint:
            log.error("The sync is held up: %s", error)
        self._last_complaint, self._next_try = str(error), now + limits.STORE_WAIT_SECONDS
