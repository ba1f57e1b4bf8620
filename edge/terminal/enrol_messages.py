"""What passes between a live enrolment and whoever started it."""

from typing import Literal, Protocol

import msgspec

from edge.core.person import Person

Step = Literal["prompt", "advice", "enrolled", "failed"]


class EnrolRequest(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    person: Person
    replace: bool


class Progress(msgspec.Struct, frozen=True):
    step: Step
    text: str

    @property
    def is_last(self) -> bool:
        return self.step in ("enrolled", "failed")


class Operator(Protocol):
    """Both methods are called from the decision loop, so neither may wait or raise."""

    def tell(self, progress: Progress) -> None: ...

    def has_cancelled(self) -> bool: ...
