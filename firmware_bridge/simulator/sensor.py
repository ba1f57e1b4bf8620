"""A sensor that obeys its exposure time and gain, a few frames late."""

from collections import deque
from typing import Any

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.cameras.exposure import Setting

USUAL = Setting(0.004, 1)
LEAST, MOST = Setting(0.0001, 1), Setting(0.06, 8)
_READ_NOISE = 0.5  # grey levels, before the gain


class SimulatedSensor:
    """The `Controls` of an `ExposureControl`. With a `light` of 1, its usual setting shows a scene as it was drawn."""

    def __init__(self, light: float = 1.0, *, delay: int = 3, gamma: float = 1.0) -> None:
        self.light = light
        self.setting = USUAL
        self._gamma = gamma
        self._pending = deque([USUAL] * delay)
        self._rng = np.random.default_rng(11)

    def expose(self, scene: NDArray[Any]) -> NDArray[np.uint8]:
        """The next frame, of a scene in grey levels."""
        self._pending.append(self.setting)
        setting = self._pending.popleft()
        grey = scene * np.float32((self.light * setting.light / USUAL.light) ** (1 / self._gamma))
        noise = self._rng.standard_normal(scene.shape, np.float32) * np.float32(_READ_NOISE * setting.gain)
        return np.asarray((grey + noise + 0.5).clip(0, 255), np.uint8)

    def limits(self) -> tuple[Setting, Setting] | None:
        return LEAST, MOST

    def get(self) -> Setting:
        return self.setting

    def set(self, setting: Setting) -> Setting:
        self.setting = Setting(round(setting.seconds, 4), round(setting.gain, 1))
        return self.setting

    def release(self) -> None:
        self.setting = USUAL
