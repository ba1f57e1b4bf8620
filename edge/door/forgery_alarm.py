"""When refused pictures of members' palms need someone's attention. Times are monotonic seconds, passed in."""

import math
from collections import deque

from edge.core.limits import FORGERIES_AN_ALARM, FORGERY_SECONDS


class ForgeryAlarm:
    """Only time ends it, since the accept that follows may be the forger's."""

    def __init__(self) -> None:
        self._times: deque[float] = deque(maxlen=FORGERIES_AN_ALARM)
        self._ends = -math.inf

    def refused(self, now: float) -> None:
        self._times.append(now)
        if self.holds(now) or (len(self._times) == FORGERIES_AN_ALARM and now - self._times[0] <= FORGERY_SECONDS):
            self._ends = now + FORGERY_SECONDS

    def holds(self, now: float) -> bool:
        return now < self._ends
