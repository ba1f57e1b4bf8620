"""The errors that a user is meant to read."""

from edge.core.reasons import Reason


class PalmgateError(Exception):
    """Bad usage, config or input, with a message that names the cause."""


class Refusal(Exception):
    """A frame or a palm that cannot be used."""

    def __init__(self, reason: Reason, detail: str = "") -> None:
        super().__init__(f"{reason.explanation} ({detail})" if detail else reason.explanation)
        self.reason, self.detail = reason, detail

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.reason, self.detail)


class StoreFault(PalmgateError):
    """The gallery cannot be used. Nothing was changed, and nobody may be let in."""

    def __init__(self, reason: Reason, detail: str) -> None:
        super().__init__(f"{reason.explanation} ({reason}): {detail}")
        self.reason, self.detail = reason, detail

    def __reduce__(self) -> tuple[object, ...]:
        return type(self), (self.reason, self.detail)
