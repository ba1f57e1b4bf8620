"""Whether a hand is at the camera, with flicker taken out. Times are monotonic seconds, passed in."""

from enum import Enum, auto

from edge.core.reasons import Advice, Reason

ARRIVAL_SECONDS = 0.2  # anything but a usable palm must stay this long: a passing shadow is no visitor
LEAVING_SECONDS = 0.25  # the scene must stay empty this long: one missed frame is no departure
CLUTTER_SECONDS = 3.0  # something that shows no palm for this long is scenery, and must not block the door
SHAPE_SECONDS = 6.0  # the same for a shape that draws advice, which may be a hand until its presentation is over
SHAPES = {Advice.SPREAD_FINGERS, Advice.TOO_FAR, Advice.TOO_NEAR, Advice.TOO_DARK, Advice.DEPTH_HOLES}


class Change(Enum):
    ARRIVED = auto()
    LEFT = auto()


class Presence:
    """Turns what each frame shows into arrivals and departures, which always alternate.

    With `occupied`, whatever is in view at first must leave before anything can arrive.
    """

    def __init__(self, *, occupied: bool = False) -> None:
        self.occupied = occupied
        self._cluttered = False
        self._something_since: float | None = None
        self._empty_since: float | None = None
        self._palmless_since: float | None = None
        self._shape_since: float | None = None

    def see(self, now: float, advice: Reason | None) -> Change | None:
        """Take in one frame: `advice` is why it cannot be used, or None if it shows a usable palm."""
        empty = advice is Advice.NO_HAND
        palmless = empty or advice is Advice.NO_PALM
        self._empty_since = _since(self._empty_since, now, empty)
        self._palmless_since = _since(self._palmless_since, now, palmless)
        shape_at_most = palmless or advice in SHAPES
        self._shape_since = _since(self._shape_since, now, shape_at_most)
        ignored = shape_at_most if self._cluttered else empty
        self._something_since = _since(self._something_since, now, not ignored)

        if _lasted(self._empty_since, now, LEAVING_SECONDS):
            self._cluttered = False
            return self._become(occupied=False)
        if self.occupied and (
            _lasted(self._palmless_since, now, CLUTTER_SECONDS) or _lasted(self._shape_since, now, SHAPE_SECONDS)
        ):
            self._cluttered, self._something_since = True, None
            return self._become(occupied=False)
        if advice is None or _lasted(self._something_since, now, ARRIVAL_SECONDS):
            return self._become(occupied=True)
        return None

    def _become(self, *, occupied: bool) -> Change | None:
        if occupied == self.occupied:
            return None
        self.occupied = occupied
        self._palmless_since = self._shape_since = None
        return Change.ARRIVED if occupied else Change.LEFT


def _since(start: float | None, now: float, holds: bool) -> float | None:
    if not holds:
        return None
    return now if start is None else start


def _lasted(start: float | None, now: float, seconds: float) -> bool:
    return start is not None and now - start >= seconds
