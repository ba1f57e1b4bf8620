"""Logging refused messages, at a rate that lets no flood fill the card."""

import logging

from edge.core import limits
from edge.core.reasons import Reason
from edge.system.rate import Allowance

log = logging.getLogger(__name__)


class RefusalLog:
    """Those past the allowance are counted, and the next one logged says how many."""

    def __init__(self) -> None:
        self._allowance = Allowance(limits.REFUSALS_AT_ONCE, 1 / limits.REFUSAL_SECONDS)
        self._unlogged = 0

    def detail(self, reason: Reason, topic: str, now: float) -> str | None:
        """The event's detail, or None if this one is only counted."""
        if not self._allowance.take(1, now):
            self._unlogged += 1
            return None
        topic = topic[: limits.REFUSAL_TOPIC_CHARACTERS]
        detail = f"{topic}, after {self._unlogged:,} more that were not logged" if self._unlogged else topic
        self._unlogged = 0
        log.warning("Refused a message on %s: %s.", detail, reason.explanation)
        return detail
