"""What a terminal and its hub say to each other, inside envelopes. docs/protocol.md gives the rules."""

import hashlib
from collections.abc import Iterable
from datetime import datetime
from datetime import time as time_of_day
from typing import Annotated, TypeVar

import msgspec
from msgspec import Meta, Struct

from edge.core import limits
from edge.core.commands import Command, Response
from edge.core.group import Group
from edge.core.message_fields import Count, Text, Token
from edge.core.palm import PackedPalm
from edge.core.person import Person
from edge.core.rules import Rules, Site
from edge.core.terminal_status import Cursor, Status
from edge.sync.envelope import PublicKeys, Statement

T = TypeVar("T")

PULL, RESPONSE = "sync/pull", "response"  # topics that a terminal writes, under its own root
ANNOUNCE, PAGE, COMMAND = "sync/announce", "sync/page", "command"  # and those that it reads
TO_HUB, TO_TERMINAL = (PULL, RESPONSE), (ANNOUNCE, PAGE, COMMAND)
ENVELOPE_BYTES = 512  # more than an envelope adds

Time = Annotated[datetime, Meta(tz=True)]


class Voucher(Struct, frozen=True, tag="voucher"):
    """The hub paired this terminal. It lets a hub restored from an earlier backup know the terminal again."""

    terminal: str
    keys: PublicKeys
    issued: Time


class Narrowing(Struct, frozen=True):
    """A loss of access. The hub signs it as a statement, and every terminal keeps it."""

    epoch: Token
    number: Count
    time: Time


class Removal(Narrowing, frozen=True, tag="removal"):
    person: str


class Restriction(Narrowing, frozen=True, tag="restriction", omit_defaults=True):
    """The person has no more than these rules and groups allow, and has lost the palms with these digests.

    It names no card, since every door keeps it. A new card comes after it, in the person's record.
    """

    person: str
    rules: Rules
    erased: tuple[bytes, ...]
    takes_card: bool = False
    takes_card_alone: bool = False
    groups: tuple[str, ...] = ()
    until_time: time_of_day | None = None

    @property
    def limit(self) -> Person:
        return Person(self.person, rules=self.rules, groups=self.groups, until_time=self.until_time)

    @property
    def is_of_rules_alone(self) -> bool:
        return not (self.erased or self.takes_card or self.takes_card_alone)


class GroupRestriction(Narrowing, frozen=True, tag="group_restriction"):
    """The group grants no more than this. It goes only to a terminal whose status has a `version`."""

    group: Group


class Retirement(Narrowing, frozen=True, tag="retirement"):
    """The terminal's voucher of this time, and any earlier one, is void."""

    terminal: str
    issued: Time


AnyNarrowing = Removal | Restriction | GroupRestriction | Retirement


class Pull(Struct, frozen=True):
    """All that a terminal ever sends. Each of `events` follows event.json."""

    nonce: Token
    ticket: Token
    room: Annotated[int, Meta(ge=0, le=limits.SYNC_MESSAGE_BYTES)]
    voucher: Statement
    cursor: Cursor
    site: Token
    status: Status
    log_epoch: Token
    events_after: Count = 0
    log_start: Count = 0
    handing_back: bool = False
    hand_back: tuple[Statement, ...] = ()
    responses: tuple[Response, ...] = ()
    events: tuple[msgspec.Raw, ...] = ()


class Record(Struct, frozen=True):
    """A person as the hub has them now. `digests` names all their palms, and `palms` may be only some."""

    person: Person
    digests: tuple[bytes, ...]
    palms: tuple[PackedPalm, ...]


class Page(Struct, frozen=True, tag="page"):
    nonce: Token
    ticket: Token
    time: Time | None
    revision: Count
    cursor: Cursor
    logged: Count
    lockdown: Text | None = None
    site: Site | None = None
    narrowings: tuple[Statement, ...] = ()
    records: tuple[Record, ...] = ()
    command: Command | None = None
    whole: bool = False
    retired: bool = False
    groups: tuple[Group, ...] = ()

    def __post_init__(self) -> None:
        if self.time is not None and self.time.year not in limits.YEARS:
            raise ValueError("no clock could show that time")


class Retry(Struct, frozen=True, tag="retry"):
    """The pull changed nothing. Send it again with this ticket."""

    nonce: Token
    ticket: Token


class NewKey(Struct, frozen=True, tag="new_key"):
    """The only thing that a replaced hub key still signs."""

    nonce: Token
    keys: PublicKeys

    def __post_init__(self) -> None:
        self.keys.check()


class Announce(Struct, frozen=True, tag="announce"):
    """There is something to pull. `count` grows within one `run`."""

    run: Token
    count: Count
    epoch: Token
    revision: Count


Answer = Page | Retry | NewKey

FROM_HUB: "msgspec.json.Decoder[Answer | Announce]" = msgspec.json.Decoder(Answer | Announce)
FROM_TERMINAL = msgspec.json.Decoder(Pull)
NARROWING: "msgspec.json.Decoder[AnyNarrowing]" = msgspec.json.Decoder(AnyNarrowing)
VOUCHER = msgspec.json.Decoder(Voucher)


def site_digest(site: Site) -> str:
    """SHA-256, in hex, of the zone and the holidays, one a line."""
    return hashlib.sha256("\n".join([site.time_zone or "", *map(str, site.holidays)]).encode()).hexdigest()


class Room:
    """The bytes left in a message. Its first item is always let in, so that a small room cannot stop the sync."""

    def __init__(self, size: int, message: Struct) -> None:
        self.is_full = False
        self._left = size - ENVELOPE_BYTES - len(msgspec.json.encode(message))
        self._is_empty = True

    def takes(self, item: object) -> bool:
        self._left -= len(msgspec.json.encode(item)) + 1
        self.is_full |= self._left < 0 and not self._is_empty
        self._is_empty = False
        return not self.is_full

    def fill(self, items: Iterable[T]) -> tuple[T, ...]:
        taken = []
        for item in items:
            if not self.takes(item):
                break
            taken.append(item)
        return tuple(taken)
