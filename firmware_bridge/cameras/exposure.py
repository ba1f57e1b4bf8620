"""Sets a camera's exposure time and gain for the palm, and gives them back when the palm has gone.

Invariants: a palm that the camera exposes well changes nothing. No frame is metered until the last change shows.
Nothing changes during a burst of the lamps. A camera that refuses a setting is left to itself until its next start.
"""

import logging
import math
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.frame import Exposure, Frame, Region

HOLD_S = 0.5  # a palm's exposure outlasts the last request for it by this long
SILENCE_S = 1.5  # the same while no frame is asked for: the daemon may be matching that palm
SCENE_S = 0.25  # between two looks at a scene with no palm
BLACK_SCENE_S = 0.004  # the most for a black scene: it may be a good backdrop, before which a lit hand will come
SETTLING_FRAMES = 8  # a change that has not shown after so many never will
BURNT_GREY = 230  # video clips at 235
_BLACK_GREY, _DIM_GREY, _BRIGHT_GREY, _CLIPPED_GREY = 3, 40, 128, 250
_HIGHLIGHT = 0.82  # a palm's ninth decile counts as a median of this share of it
_HEADROOM = 0.95  # of the brightest that a palm may be
_RESPONSE = 1.3  # light is grey to a power from 1 to 2.2. The steps converge at either end
_LARGEST_STEP = 6.0
_SHOWN = 0.1  # of the logarithm of the picture's mean
_SAMPLES = 24  # along a side

log = logging.getLogger(__name__)


class Aim(NamedTuple):
    """A palm's grey, and the exposure time beyond which gain is raised instead."""

    darkest: float
    best: float
    brightest: float
    longest_s: float


FOR_MATCHING = Aim(60, 130, 200, 0.01)  # a hand at 25 cm a second smears by 2.5 mm
FOR_LAMPS = Aim(70, 100, 140, 0.004)  # a lamp must add to the palm without clipping it, and within one frame


class Setting(NamedTuple):
    seconds: float
    gain: float  # from 1 up. Drivers name no unit, so it is only a guess at the true factor

    @property
    def light(self) -> float:
        return self.seconds * self.gain


class Controls(Protocol):
    """A camera's exposure time and gain. Each method may raise OSError."""

    def limits(self) -> tuple[Setting, Setting] | None:
        """The least and the most. None if the camera has no such controls, or somebody else has set them."""

    def get(self) -> Setting: ...

    def set(self, setting: Setting) -> Setting:
        """Turn off the camera's own control, and return the nearest setting that it has."""

    def release(self) -> None:
        """Leave the camera as it was before the first `set`."""


class ExposureControl:
    """The camera's thread calls `see` with every picture. The other methods may come from any thread."""

    def __init__(
        self, controls: Controls, aim: Aim = FOR_MATCHING, monotonic: Callable[[], float] = time.monotonic
    ) -> None:
        self._controls, self._aim, self._now = controls, aim, monotonic
        self._lock = threading.RLock()
        self._is_starting, self._is_fixed = True, False
        self._limits: tuple[Setting, Setting] | None = None  # None while the camera is left to itself
        self._own = Setting(0, 1)  # the camera's, when it was last taken over
        self._setting: Setting | None = None  # None is the camera's own
        self._at_rest: Setting | None = None  # for the scene with no palm
        self._metered = self._held_until = self._next_look = -math.inf
        self._frames_to_settle = 0
        self._brightness: float | None = None  # of the last picture before a change, until that has shown
        self._pixels: NDArray[Any] | None = None

    def see(self, pixels: NDArray[Any]) -> Exposure:
        """How this picture was exposed."""
        with self._lock, self._unless_refused():
            self._pixels = pixels
            if self._is_starting:
                self._is_starting = False
                self._controls.release()
                self._limits = self._controls.limits()
            if self._limits is None:
                return Exposure.FIXED
            if self._frames_to_settle:
                self._settle(pixels)
                return Exposure.CHANGING
            if self._is_fixed or self._now() < self._held_until:
                return Exposure.AT_REST if self._setting == self._at_rest else Exposure.FOR_PALM
            if self._setting != self._at_rest:
                self._return_to_rest()
            elif self._now() >= self._next_look:
                self._next_look = self._now() + SCENE_S
                self._keep_scene_in_range(_samples(pixels))
            return Exposure.CHANGING if self._frames_to_settle else Exposure.AT_REST
        return Exposure.FIXED

    def meter(self, frame: Frame, palm: Region | None) -> None:
        """Expose for this part of a recent frame. None says that a frame was asked for with no such wish."""
        with self._lock, self._unless_refused():
            if self._limits is None or palm is None or not palm.lies_within(frame.pixels.shape):
                self._held_until = min(self._held_until, self._metered + HOLD_S)
                return
            self._hold()
            if self._frames_to_settle or frame.exposure is Exposure.CHANGING:
                return
            low, median, high = palm_greys(frame.pixels, palm)
            level = max(median, _HIGHLIGHT * high, 1)
            if low >= BURNT_GREY:  # by how much, nothing tells
                self._scale(1 / _LARGEST_STEP)
            elif median >= _CLIPPED_GREY:
                self._scale(2 / _LARGEST_STEP)
            elif not self._aim.darkest <= level <= self._aim.brightest:
                self._scale(min((self._aim.best / level) ** _RESPONSE, _LARGEST_STEP))
            elif self._at_rest and self._setting == self._at_rest:  # what a white backdrop took, the palm gets back
                spare = min(self._own.light / self._at_rest.light, _HEADROOM * self._aim.brightest / level)
                self._scale(max(spare, 1))

    @contextmanager
    def fixed(self, frame: Frame, palm: Region) -> Iterator[bool]:
        """Whether the exposure suits this palm and has settled. Either way, it stays as it is during the block."""
        with self._lock:
            self.meter(frame, palm)
            if self._limits and self._setting is None and not self._frames_to_settle:
                with self._unless_refused():
                    self._scale(1, must_take_over=True)  # or the camera would answer the lamps by itself
            is_settled = not self._frames_to_settle and frame.exposure is not Exposure.CHANGING
            self._is_fixed = True
        try:
            yield is_settled
        finally:
            with self._lock:
                self._is_fixed = False
                self._hold()

    def release(self) -> None:
        """The camera has stopped. The next picture is that of a new start, and perhaps of another camera."""
        with self._lock:
            self._give_up()
            self._is_starting = True

    def _hold(self) -> None:
        self._metered = self._now()
        self._held_until = self._metered + SILENCE_S

    def _settle(self, pixels: NDArray[Any]) -> None:
        """Time and gain may take effect a frame apart, so the frame in which a change first shows is not used."""
        self._frames_to_settle -= 1
        if self._brightness is not None and abs(_brightness(pixels) - self._brightness) > _SHOWN:
            self._brightness, self._frames_to_settle = None, min(self._frames_to_settle, 1)

    def _keep_scene_in_range(self, greys: NDArray[Any]) -> None:
        """No hand would show in a picture that is all white or all black. Any other is left as the camera has it."""
        low, high, top = np.quantile(greys, (0.25, 0.75, 0.99)).tolist()
        if self._at_rest and (high < _DIM_GREY if self._at_rest.light < self._own.light else top > _BRIGHT_GREY):
            self._at_rest = None
            self._return_to_rest()
        elif low >= BURNT_GREY:
            self._scale(1 / 2)
        elif top < _BLACK_GREY and (light := self._present().light) < BLACK_SCENE_S:
            self._scale(min(BLACK_SCENE_S / light, _LARGEST_STEP))
        self._at_rest = self._setting

    def _return_to_rest(self) -> None:
        if self._at_rest:
            self._change_to(self._at_rest)
        else:
            self._controls.release()
            self._setting, self._frames_to_settle, self._brightness = None, SETTLING_FRAMES // 2, None

    def _present(self) -> Setting:
        return self._setting or self._controls.get()

    def _scale(self, factor: float, *, must_take_over: bool = False) -> None:
        """Time first, up to the aim's limit, and then gain. Then time again, as far as the camera itself went."""
        if self._setting is None:
            self._limits = self._controls.limits()  # somebody may have set it since
            self._own = self._controls.get()
        if self._limits is None:
            return
        (least, most), present = self._limits, self._setting or self._own
        light = factor * present.light
        seconds = min(light, max(self._aim.longest_s, min(light / most.gain, self._own.seconds)))
        seconds = min(max(seconds, least.seconds), most.seconds)
        wanted = Setting(seconds, min(max(light / seconds, least.gain), most.gain))
        if must_take_over or abs(math.log(wanted.light / present.light)) > _SHOWN:
            self._change_to(wanted)

    def _change_to(self, wanted: Setting) -> None:
        before, self._setting = self._setting, self._controls.set(wanted)
        if self._setting != before and self._pixels is not None:
            self._frames_to_settle, self._brightness = SETTLING_FRAMES, _brightness(self._pixels)

    @contextmanager
    def _unless_refused(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            log.warning("The camera's exposure cannot be set, so it is left to the camera: %s.", error.strerror)
            self._give_up()

    def _give_up(self) -> None:
        self._limits = self._setting = self._at_rest = None
        self._frames_to_settle = 0
        with suppress(OSError):
            self._controls.release()


def palm_greys(pixels: NDArray[Any], palm: Region) -> list[float]:
    """The first decile, the median and the ninth, from 0 to 255. The region's rim may be backdrop, and is left out."""
    across, down = palm.width // 6, palm.height // 6
    middle = pixels[
        palm.top + down : palm.top + palm.height - down, palm.left + across : palm.left + palm.width - across
    ]
    greys = np.sort(_samples(middle), axis=None)
    return [float(greys[len(greys) * tenths // 10]) for tenths in (1, 5, 9)]


def _samples(pixels: NDArray[Any]) -> NDArray[Any]:
    step = max(min(pixels.shape[:2]) // _SAMPLES, 1)
    return np.asarray(pixels[::step, ::step] * (255 / np.iinfo(pixels.dtype).max))


def _brightness(pixels: NDArray[Any]) -> float:
    return math.log(_samples(pixels).mean() + 1)
