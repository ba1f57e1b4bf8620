"""What passes between the decision loop and whoever asks it to enrol or unlock: a shell, or the hub."""

from collections import deque
from typing import Literal, Protocol

import msgspec

from edge.core.person import Id
from edge.core.person_update import PersonUpdate

Step = Literal["prompt", "advice", "enrolled", "unlocked", "failed"]


class EnrolRequest(msgspec.Struct, frozen=True, tag="enrol", forbid_unknown_fields=True):
    person: Id
    replace: bool
    by: str = ""
    deadline: float | None = None  # CLOCK_MONOTONIC; it must not be begun later
    update: PersonUpdate = PersonUpdate()
    must_exist: bool = False  # as for a second hand, whose owner may have been removed since the first


class UnlockRequest(msgspec.Struct, frozen=True, tag="unlock", forbid_unknown_fields=True):
    by: str
    deadline: float  # CLOCK_MONOTONIC; after it, the visitor may have gone


Request = EnrolRequest | UnlockRequest


class RequestProgress(msgspec.Struct, frozen=True):
    step: Step
    text: str
    samples: int = 0  # taken so far
    warnings: tuple[str, ...] = ()  # of the people service, with `enrolled`

    @property
    def is_last(self) -> bool:
        return self.step in ("enrolled", "unlocked", "failed")


class Requester(Protocol):
    """Both methods are called from the decision loop, so neither may wait or raise."""

    def tell(self, progress: RequestProgress) -> None: ...

    def has_cancelled(self) -> bool: ...


RequestQueue = deque[tuple[Request, Requester]]  # any thread appends, and the decision loop takes
