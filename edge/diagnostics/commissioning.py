"""Whether one mounting tells a hand from a sheet, by the very steps that the door takes."""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial

from edge.core.errors import PalmgateError
from edge.core.reasons import Advice, Fault
from edge.door.presentation import CapturedSample
from edge.recognition.hand_check.check import check_hand
from edge.terminal.live_shape import LiveShape
from edge.terminal.recognition import Acquisition

TRIES = 5  # of the hand, and then of the sheet
EMPTY_FRAMES = 3  # between the two


@dataclass(slots=True)
class Tries:
    passed: int = 0
    flaws: Counter[str] = field(default_factory=Counter)


@dataclass(frozen=True, slots=True)
class Commissioning:
    hand: Tries
    sheet: Tries

    @property
    def tells_apart(self) -> bool:
        return self.hand.passed >= TRIES - 1 and not self.sheet.passed


def commission(camera: LiveShape, tell: Callable[[str], None], is_over: Callable[[], bool]) -> Commissioning:
    """Raises PalmgateError for a fault, or once `is_over`."""

    def look(is_wanted: bool) -> Acquisition:
        if is_over():
            raise PalmgateError("the hand check was not tried to its end")
        acquired = camera.acquire(is_wanted=is_wanted)
        if camera.fault is Fault.NO_SHAPE or isinstance(acquired, Fault):
            raise PalmgateError((acquired if isinstance(acquired, Fault) else Fault.NO_SHAPE).explanation)
        return acquired

    tell("Hold your open hand still, where people will hold theirs.")
    hand = _try_out(partial(look, True), tell)
    tell("Take your hand away.")
    empty = 0
    while empty < EMPTY_FRAMES:
        empty = empty + 1 if look(False) in (Advice.NO_HAND, Advice.NO_PALM) else 0
    tell("Now hold a life-size print of a hand there, and bend it a little.")
    return Commissioning(hand, _try_out(partial(look, True), tell))


def _try_out(look: Callable[[], Acquisition], tell: Callable[[str], None]) -> Tries:
    tries, last = Tries(), None
    while tries.passed + tries.flaws.total() < TRIES:
        acquired = look()
        if isinstance(acquired, CapturedSample):
            if (check := check_hand(acquired.capture)) is None:
                raise PalmgateError(
                    "this camera gives depth alone, which matches no photograph: there is nothing to try"
                )
            if check.flaw:
                tries.flaws[check.flaw] += 1
            else:
                tries.passed += 1
            tell(f"  {check.flaw or 'a hand'}")
        elif acquired not in (last, Advice.NO_HAND, Advice.HOLD_STILL):
            last = acquired
            tell(f"  ({acquired.explanation})")
    return tries
