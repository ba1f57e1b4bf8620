"""A picture with the depth frame that came nearest to it in time. Without one, there is no picture either."""

from dataclasses import replace

import numpy as np

from firmware_bridge.frame import Frame, Region
from firmware_bridge.limits import PAIRING_S
from firmware_bridge.source import BridgeError, MeteredSource, Stream

KEPT_FRAMES = 9  # of depth: enough to see a stuck driver go round its ring of buffers
_AT_ONCE_NS = 5_000_000  # two streams of one sensor come this close together, in either order
_TRIES = 4  # a slow depth stream has a frame for only some of the pictures


class PairedCamera:
    """Both streams have one field of view, at any resolutions and frame rates."""

    live = True

    def __init__(self, pictures: Stream, depth: Stream) -> None:
        self._pictures, self._depth = pictures, depth

    def read(self) -> Frame:
        for _ in range(_TRIES):
            picture = self._pictures.read()
            try:
                depth = self._nearest(picture.captured_ns)
            except BridgeError as error:
                raise BridgeError(f"the depth stream: {error}") from error
            if abs(depth.captured_ns - picture.captured_ns) <= PAIRING_S * 1e9:
                return replace(picture, depth=depth)
        raise BridgeError(f"the depth stream has no frame within {PAIRING_S:g} s of the picture: raise its frame rate")

    def meter(self, palm: Region | None) -> None:
        if isinstance(self._pictures, MeteredSource):
            self._pictures.meter(palm)

    def _nearest(self, captured_ns: int) -> Frame:
        """An exact repeat is refused at once: the shape of the last hand must not vouch for the next picture."""
        frames = self._depth.recent()
        if frames[-1].captured_ns < captured_ns - _AT_ONCE_NS:
            frames = self._depth.recent(frames[-1].sequence)
        nearest = min(frames, key=lambda frame: abs(frame.captured_ns - captured_ns))
        sparse = nearest.pixels[::4, ::4]
        if sparse.any() and sum(np.array_equal(sparse, frame.pixels[::4, ::4]) for frame in frames) > 1:
            raise BridgeError("it is frozen")
        return nearest
