"""The frames of a set under evaluation."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple, TypeVar

from edge.core.errors import PalmgateError, Refusal
from edge.evaluation.choices import Method
from edge.recognition.arrays import ROI_SIZE, Array
from edge.recognition.capture import hand_in
from edge.recognition.published import methods
from edge.recognition.roi import Roi, cut
from edge.system.workers import Workers
from firmware_bridge.frame import Frame, Modality

T = TypeVar("T")

_MODALITIES = {Method.LDP_PNN: Modality.IMAGE, Method.FUSION_CR: Modality.DEPTH}


class Opened(NamedTuple):
    path: Path
    kind: Modality | Refusal  # the latter if it is not a frame


@dataclass(frozen=True, slots=True)
class Reader:
    """The part of `Frames` that can be sent to a worker process."""

    read: Callable[[Path], Frame]

    def attempt(self, work: Callable[[Frame], T], path: Path) -> tuple[Opened, T | Refusal]:
        """A whole hand cannot be matched at 128×128, so a file of that size is an RoI."""
        try:
            frame = self.read(path)
        except Refusal as refusal:
            return Opened(path, refusal), refusal
        opened = Opened(path, frame.modality)
        try:
            return opened, work(replace(frame, is_roi=True) if frame.pixels.shape[:2] == (ROI_SIZE,) * 2 else frame)
        except Refusal as refusal:
            return opened, refusal.with_traceback(None)


class Frames:
    """Reads files that are all of one modality, and tells `on_unreadable` once of each that is not a frame."""

    def __init__(
        self,
        read: Callable[[Path], Frame],
        method: Method,
        on_unreadable: Callable[[Path, Refusal], None],
        workers: Workers | None = None,
    ) -> None:
        self.unreadable: set[Path] = set()
        self.reader, self.workers = Reader(read), workers or Workers()
        self._on_unreadable = on_unreadable
        self._modality = _MODALITIES.get(method)
        self._rule = f"{method} takes" if self._modality else "the files before it are"

    def frame(self, path: Path) -> Frame:
        """Raises `Refusal`."""
        opened, frame = self.reader.attempt(lambda frame: frame, path)
        self.check(opened)
        if isinstance(frame, Refusal):
            raise frame
        return frame

    def roi(self, path: Path) -> Roi:
        """Raises `Refusal`."""
        return _first_roi(self.frame(path))

    def map(self, work: Callable[[Frame], T], paths: Sequence[Path]) -> Iterator[T | Refusal]:
        """In the workers."""
        for opened, result in self.workers.map(partial(self.reader.attempt, work), paths):
            self.check(opened)
            yield result

    def features(self, paths: Sequence[Path]) -> Iterator[Array | Refusal]:
        """The published method's."""
        return self.map(_features, paths)

    def check(self, opened: Opened) -> None:
        path, kind = opened
        if isinstance(kind, Refusal):
            if path not in self.unreadable:
                self.unreadable.add(path)
                self._on_unreadable(path, kind)
            return
        self._modality = self._modality or kind
        if kind is not self._modality:
            raise PalmgateError(f"{path} was read as {kind} data, but {self._rule} {self._modality} data")


def _first_roi(frame: Frame) -> Roi:
    """The locator's first choice, whatever its quality."""
    hand = hand_in(frame)
    return cut(hand, frame.modality, hand.placements[0])


def _features(frame: Frame) -> Array:
    return methods.features(_first_roi(frame))
