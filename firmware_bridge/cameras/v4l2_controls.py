"""The exposure time and gain of a V4L2 camera, through a handle of their own beside that of its reader."""

import errno
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from firmware_bridge.cameras import videodev
from firmware_bridge.cameras.exposure import FOR_MATCHING, Setting

TIME_UNIT_S = 1e-4  # of CID_EXPOSURE_ABSOLUTE
MOST_GAIN = 8.0  # what the top of a gain's range is taken for

_TIMES = (videodev.CID_EXPOSURE_ABSOLUTE, videodev.CID_EXPOSURE)  # a webcam's, and a bare sensor's
_GAINS = (videodev.CID_ANALOGUE_GAIN, videodev.CID_GAIN)
_MANUAL = {videodev.CID_EXPOSURE_AUTO: videodev.EXPOSURE_MANUAL, videodev.CID_AUTOGAIN: 0}


class V4l2Controls:
    """A camera keeps its controls when we die. So what they were is written to `note`, for the next bridge to restore.

    Unless it `overrides`, it leaves alone a camera whose exposure it finds set by somebody else.
    """

    def __init__(self, device: Path, note: Path | None = None, *, overrides: bool = False) -> None:
        self._device, self._note, self._overrides = device, note, overrides
        self._found: list[tuple[int, int]] = []  # each control that we have changed, with its value before
        self._switches: list[videodev.ControlQuery] = []
        self._time = videodev.ControlQuery()
        self._gain: videodev.ControlQuery | None = None
        if note:
            with suppress(OSError, msgspec.DecodeError):
                noted, found = msgspec.json.decode(note.read_bytes(), type=tuple[str, list[tuple[int, int]]])
                self._found = found if noted == str(device) else []

    def limits(self) -> tuple[Setting, Setting] | None:
        with self._opened() as node:
            times, gains, self._switches = (_queried(node, each) for each in (_TIMES, _GAINS, tuple(_MANUAL)))
            if not times:
                return None
            self._time, self._gain = times[0], next(iter(gains), None)
            # A camera that exposes by itself moves its time and its gain, so there only the switch tells.
            automatic = [each for each in self._switches if each.default_value != _MANUAL[each.id]]
            telling = automatic or [*self._switches, self._time, *gains[:1]]
            if not self._overrides and any(_get(node, each.id) != each.default_value for each in telling):
                return None
        least, most = (self._unit * max(each, 1) for each in (self._time.minimum, self._time.maximum))
        return Setting(least, 1), Setting(most, MOST_GAIN if self._gain else 1)

    def get(self) -> Setting:
        with self._opened() as node:
            return self._setting(_get(node, self._time.id), _get(node, self._gain.id) if self._gain else 0)

    def set(self, setting: Setting) -> Setting:
        steps, gain = _nearest(self._time, max(setting.seconds / self._unit, 1)), 0
        values = {each.id: _MANUAL[each.id] for each in self._switches} | {self._time.id: steps}
        if control := self._gain:
            share = (setting.gain - 1) / (MOST_GAIN - 1)
            gain = values[control.id] = _nearest(control, control.minimum + share * (control.maximum - control.minimum))
        with self._opened() as node:
            if not self._found:
                self._found = [(each, _get(node, each)) for each in values]
                if self._note:
                    self._note.write_bytes(msgspec.json.encode((str(self._device), self._found)))
            for each, value in values.items():
                _set(node, each, value)
        return self._setting(steps, gain)

    def release(self) -> None:
        """The switches go last: a camera that exposes by itself refuses a time and a gain."""
        if not self._found:
            return
        with self._opened() as node:
            for each, value in reversed(self._found):
                try:
                    _set(node, each, value)
                except OSError:
                    if each in _MANUAL and _queried(node, (each,)) and _get(node, each) != value:
                        raise
        self._found = []
        if self._note:
            self._note.unlink(missing_ok=True)

    @property
    def _unit(self) -> float:
        """A bare sensor counts in rows of unknown length. Its default is taken for the longest that does not blur."""
        if self._time.id == videodev.CID_EXPOSURE_ABSOLUTE:
            return TIME_UNIT_S
        return FOR_MATCHING.longest_s / max(int(self._time.default_value), 1)

    def _setting(self, steps: int, gain: int) -> Setting:
        control = self._gain
        share = max(gain - control.minimum, 0) / (control.maximum - control.minimum) if control else 0
        return Setting(max(steps, 1) * self._unit, 1 + share * (MOST_GAIN - 1))

    @contextmanager
    def _opened(self) -> Iterator[int]:
        """Only for a moment, since a node that is held open keeps its name from a camera that is plugged in again."""
        node = os.open(self._device, os.O_RDWR | os.O_NONBLOCK)
        try:
            yield node
        finally:
            os.close(node)


def _queried(node: int, ids: tuple[int, ...]) -> list[videodev.ControlQuery]:
    """Those that the camera has, and lets anybody change."""
    controls = []
    for each in ids:
        try:
            videodev.call(node, videodev.QUERYCTRL, control := videodev.ControlQuery(id=each))
        except OSError as error:
            if error.errno not in (errno.EINVAL, errno.ENOTTY):
                raise
        else:
            if control.minimum < control.maximum and not control.flags & videodev.CTRL_FLAGS_UNUSABLE:
                controls.append(control)
    return controls


def _get(node: int, control_id: int) -> int:
    videodev.call(node, videodev.G_CTRL, control := videodev.Control(id=control_id))
    return int(control.value)


def _set(node: int, control_id: int, value: int) -> None:
    videodev.call(node, videodev.S_CTRL, videodev.Control(id=control_id, value=value))


def _nearest(control: videodev.ControlQuery, value: float) -> int:
    step = max(control.step, 1)
    return int(min(control.minimum + step * max(round((value - control.minimum) / step), 0), control.maximum))
