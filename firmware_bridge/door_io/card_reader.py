"""What every card reader gives the door."""

from collections import deque
from typing import NamedTuple, Protocol

WAITING_CARDS = 8


class CardRead(NamedTuple):
    number: str | None  # decimal digits; None for what is not a card of this site's format
    time: float  # monotonic


class CardReader(Protocol):
    """A thread of its own adds to `cards`."""

    cards: deque[CardRead]

    @property
    def is_online(self) -> bool: ...
