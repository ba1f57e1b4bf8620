"""What a terminal tells its hub of itself with every pull."""

from typing import Annotated

from msgspec import Meta, Struct

from edge.core import limits
from edge.core.message_fields import Count, Text, Token


class Cursor(Struct, frozen=True):
    """How far a terminal has got in the hub's three feeds. If `part` is not 0, record `records` has more palms."""

    epoch: Token = ""
    urgent: Count = 0
    narrowings: Count = 0
    records: Count = 0
    part: Count = 0


class Status(Struct, frozen=True):
    lockdown: bool = False
    people: Count = 0
    unadopted: Count = 0
    blocked: Annotated[tuple[Text, ...], Meta(max_length=limits.BLOCKS_REPORTED)] = ()
    camera: Token = "starting"
    faults: Annotated[tuple[Token, ...], Meta(max_length=limits.FAULTS_REPORTED)] = ()
    clock_trusted: bool = False
    hand_check: Token = ""  # the config's. A release that has no such check says nothing
    version: Token = ""  # of palmgate. Release 0.1.0 says nothing, and knows no groups
    card_bits: Count | None = None  # of the card numbers that it can give its access panel, if it has one
