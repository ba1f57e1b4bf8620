"""A mechanical contact, with its bounce taken out. Times are monotonic seconds, passed in."""

SETTLE_SECONDS = 0.05


class Switch:
    """Its first reading is where it starts, and is no change."""

    def __init__(self) -> None:
        self.is_closed: bool | None = None
        self._differs_since: float | None = None

    def has_changed(self, now: float, reading: bool | None) -> bool:
        """Take in a reading, or None if the switch is not wired."""
        if self.is_closed in (None, reading):
            self.is_closed, self._differs_since = reading, None
        elif self._differs_since is None:
            self._differs_since = now
        elif now - self._differs_since >= SETTLE_SECONDS:
            self.is_closed, self._differs_since = reading, None
            return True
        return False
