"""Tells a stuck camera from a still scene. A working sensor has noise, so it never repeats a picture exactly.

A blank picture is given longer, and its camera is seldom restarted: some cameras round darkness down to one value.
"""

import math
import zlib
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.limits import BLANK_RESTART_S, BLANK_S, FROZEN_RESTART_S, FROZEN_S

RECENT_FRAMES = 8  # a stuck driver may go round its ring of buffers
BLANK_SHARE = 0.99  # of the pixels have one value

FROZEN = "the picture is frozen"
BLANK = "the picture is blank, without even noise: check the lens and the light"


class FreezeWatch:
    """Times are monotonic seconds, passed in. It outlives restarts of the camera.

    With `may_be_blank`, a blank picture may repeat for ever, as that of a depth sensor with nothing in range does.
    """

    def __init__(self, *, may_be_blank: bool = False) -> None:
        self._may_be_blank = may_be_blank
        self._recent: deque[int] = deque(maxlen=RECENT_FRAMES)
        self._blanks: deque[bool] = deque(maxlen=RECENT_FRAMES)  # whether each was a repeat, and blank
        self._condemned: set[int] = set()  # the frozen pictures that last caused a restart
        self._changed: float | None = None
        self._restarted = -math.inf

    def fault(self, now: float, pixels: NDArray[Any]) -> str | None:
        """Why this picture must be withheld. The first new picture ends any fault."""
        digest = zlib.crc32(pixels.data)
        is_new = digest not in self._recent and digest not in self._condemned
        is_blank = not is_new and _is_blank(pixels)
        self._recent.append(digest)
        self._blanks.append(is_blank)
        stays_blank = all(self._blanks)
        if is_new or (stays_blank and self._may_be_blank) or self._changed is None:
            self._changed = now
        if stays_blank:
            return BLANK if now - self._changed >= BLANK_S else None
        is_frozen = now - self._changed >= FROZEN_S or (digest in self._condemned and not is_blank)
        return FROZEN if is_frozen else None

    def is_stuck(self, now: float) -> bool:
        """Whether it is time to restart the camera."""
        patience = BLANK_RESTART_S if all(self._blanks) else FROZEN_RESTART_S
        return self._changed is not None and now - max(self._changed, self._restarted) >= patience

    def note_restart(self, now: float) -> None:
        """If the restarted camera shows the same picture again, that is no new visitor, and the fault stands."""
        self._restarted = now
        if not all(self._blanks):
            self._condemned, self._changed = set(self._recent), None


def _is_blank(pixels: NDArray[Any]) -> bool:
    sparse = pixels[::4, ::4]
    return bool(np.mean(sparse == np.median(sparse)) >= BLANK_SHARE)
