"""Logging refused messages, at a rate that lets no flood fill the card."""

import logging
import math

from edge.core import limits
from edge.core.reasons import Reason

log = logging.getLogger(__name__)


class RefusalLog:
    """A token bucket. Those that find it empty are counted, and the next one logged says how many."""

    def __init__(self) -> None:
        self._tokens = 0.0
        self._filled = -math.inf
        self._unlogged = 0

    def detail(self, reason: Reason, topic: str, now: float) -> str | None:
        """The event's detail, or None if this one is only counted."""
        earned = (now - self._filled) / limits.REFUSAL_SECONDS
        self._tokens, self._filled = min(self._tokens + earned, limits.REFUSALS_AT_ONCE), now
        if self._tokens < 1:
            self._unlogged += 1
            return None
        topic = topic[: limits.REFUSAL_TOPIC_CHARACTERS]
        detail = f"{topic}, after {self._unlogged:,} more that were not logged" if self._unlogged else topic
        self._tokens, self._unlogged = self._tokens - 1, 0
        log.warning("Refused a message on %s: %s.", detail, reason.explanation)
        return detail
