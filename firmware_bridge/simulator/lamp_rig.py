"""Three lamps and a camera with latency and a rolling shutter, for `LampCamera` to drive. Time is simulated too."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.cameras.lamps import KEPT_FRAMES, NAMES
from firmware_bridge.frame import Frame, LampFrames

Light = NDArray[np.float32]

_DRAWN_AT_REST = 3  # of the frames that nobody has read


@dataclass(frozen=True, slots=True)
class Shutter:
    """In seconds."""

    period: float = 1 / 30
    exposure: float = 0.004
    readout: float = 0.018  # from the first row to the last; 0 is a global shutter
    latency: float = 0.03  # from the end of the last row's exposure to the frame's coming
    jitter: float = 0.003  # the most by which a frame, or the end of a sleep, is later still
    gamma: float = 1.0


class LampHistory:
    """When each lamp was on."""

    def __init__(self) -> None:
        self.switches: list[tuple[float, tuple[bool, ...]]] = []

    def shares(self, starts: NDArray[np.float64], exposure: float) -> Light:
        """(rows, 3): how much of each row's exposure each lamp was on for."""
        times = np.array([*(time for time, _ in self.switches), np.inf])
        states = np.array([state for _, state in self.switches], float).reshape(-1, len(NAMES))
        return np.asarray(np.diff(np.clip((times - starts[:, None]) / exposure, 0, 1)) @ states, np.float32)


class LampRig:
    """The `Stream`, the `Outputs` and the clock of a `LampCamera`.

    `scene` says what is in view at a time, under each lamp and under none. Its light follows `shown`, which is what
    the lamps do unless a test puts a recording there.
    """

    def __init__(self, scene: Callable[[float], LampFrames], shutter: Shutter | None = None, seed: int = 0) -> None:
        self.scene = scene
        self.lamps = self.shown = LampHistory()
        self.power = np.ones(len(NAMES), np.float32)
        self._shutter = shutter or Shutter()
        self._rng = np.random.default_rng([7, seed])
        self._now = 0.0
        self._frames: deque[Frame] = deque([Frame(scene(0).dark)], KEPT_FRAMES)
        self._noise: Light | None = None

    def now(self) -> float:
        return self._now

    def sleep(self, seconds: float) -> None:
        self._now += seconds + self._rng.uniform(0, self._shutter.jitter / 2)

    def write(self, active: Mapping[str, bool]) -> None:
        self.lamps.switches.append((self._now, tuple(active[name] for name in NAMES)))

    def read(self) -> Frame:
        return self._catch_up(int(self._now / self._shutter.period), _DRAWN_AT_REST)[-1]

    def recent(self, after: int = 0) -> list[Frame]:
        return self._catch_up(after, KEPT_FRAMES)

    def _catch_up(self, after: int, drawn: int) -> list[Frame]:
        """Frames that came long ago count only for their times, so they are not drawn."""
        self._now = max(self._now, (after + 1.001) * self._shutter.period)
        newest, last = int(self._now / self._shutter.period), self._frames[-1].sequence
        for number in range(max(last, newest - KEPT_FRAMES) + 1, newest + 1):
            came = number * self._shutter.period + self._rng.uniform(0, self._shutter.jitter)
            pixels = self._pixels(number) if number > newest - drawn else self._frames[-1].pixels
            self._frames.append(Frame(pixels, sequence=number, captured_ns=round(came * 1e9)))
        self._now = max(self._now, self._frames[-1].captured_ns / 1e9)
        return [*self._frames]

    def _pixels(self, number: int) -> NDArray[np.uint8]:
        shutter = self._shutter
        last_row = number * shutter.period - shutter.latency - shutter.exposure
        scene = self.scene(last_row)
        rows = last_row + np.linspace(-shutter.readout, 0, len(scene.dark))
        shares = self.shown.shares(rows, shutter.exposure) * self.power
        light = scene.dark.astype(np.float32)
        for image, share in zip(scene.lit, shares.T, strict=True):
            if share.any():
                light += np.subtract(image, scene.dark, dtype=np.float32) * share[:, None]
        if shutter.gamma != 1:
            light = 255 * (light.clip(0) / 255) ** (1 / shutter.gamma)
        if self._noise is None:
            self._noise = self._rng.standard_normal(2 * light.size, np.float32) + np.float32(0.5)
        light += self._noise[self._rng.integers(light.size) :][: light.size].reshape(light.shape)
        return np.asarray(light.clip(0, 255, light), np.uint8)
