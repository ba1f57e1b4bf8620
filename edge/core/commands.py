"""What a hub can order a terminal to do, and the terminal's responses. docs/protocol.md gives the rules."""

from typing import Literal

from msgspec import Struct

from edge.core.message_fields import Count, Text, Token
from edge.core.palm import PackedPalm
from edge.core.person import Person

Step = Literal["progress", "done", "failed"]


class Unlock(Struct, frozen=True, tag="unlock"):
    """Open the door once."""


class Release(Struct, frozen=True, tag="release"):
    """End a lockdown."""


class SelfTest(Struct, frozen=True, tag="selftest"):
    """Run the terminal's checks."""


class Enrol(Struct, frozen=True, tag="enrol"):
    """Take a palm at the camera and send it to the hub, storing nothing."""

    person: str


class Cancel(Struct, frozen=True, tag="cancel"):
    command: Token


class Unblock(Struct, frozen=True, tag="unblock"):
    person: str


class Offer(Struct, frozen=True, tag="offer"):
    """Send the next few people from before the pairing, in order of id."""

    after: str


class Settle(Struct, frozen=True, tag="settle"):
    """Adoption is over: keep only what the hub sends."""


Order = Unlock | Release | SelfTest | Enrol | Cancel | Unblock | Offer | Settle


class Command(Struct, frozen=True):
    id: Token
    by: Text
    order: Order


class Check(Struct, frozen=True):
    name: Text
    outcome: Literal["passed", "failed", "skipped"]
    text: Text


class Response(Struct, frozen=True, omit_defaults=True):
    """A command gets any number of `progress` responses, then one `done` or `failed`. `index` counts them from 0."""

    command: Token
    index: Count
    step: Step
    text: Text = ""
    checks: tuple[Check, ...] = ()
    person: Person | None = None
    palm: PackedPalm | None = None
    samples: Count = 0  # that an enrolment has taken so far
    depth_palm: PackedPalm | None = None  # of an enrolment's hand, where its paired depth resolves creases
