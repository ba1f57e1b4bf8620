"""Tells a frozen camera from a still scene. A working sensor has noise, so it never repeats a picture exactly.

A blank picture may repeat for ever: that is how darkness looks, or a depth sensor with nothing in range.
"""

import zlib
from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.limits import FROZEN_RESTART_S, FROZEN_S

RECENT_FRAMES = 8  # a stuck driver may go round its ring of buffers
BLANK_SHARE = 0.99  # of the pixels have one value


class FreezeWatch:
    """Times are monotonic seconds, passed in. It outlives restarts of the camera."""

    def __init__(self) -> None:
        self._recent: deque[int] = deque(maxlen=RECENT_FRAMES)
        self._condemned: set[int] = set()  # the pictures that last caused a restart
        self._changed: float | None = None

    def is_frozen(self, now: float, pixels: NDArray[Any]) -> bool:
        digest = zlib.crc32(pixels.data)
        is_new = digest not in self._recent and digest not in self._condemned
        self._recent.append(digest)
        is_steady_blank = not is_new and len(set(self._recent)) == 1 and _is_blank(pixels)
        if is_new or is_steady_blank or self._changed is None:
            self._changed = now
        return now - self._changed >= FROZEN_S or (digest in self._condemned and not _is_blank(pixels))

    def is_stuck(self, now: float) -> bool:
        """Whether only a restart can help."""
        return self._changed is not None and now - self._changed >= FROZEN_RESTART_S

    def condemn(self) -> None:
        """If the restarted camera shows the same picture again, that is no new visitor."""
        self._condemned, self._changed = set(self._recent), None


def _is_blank(pixels: NDArray[Any]) -> bool:
    sparse = pixels[::4, ::4]
    return bool(np.mean(sparse == np.median(sparse)) >= BLANK_SHARE)
