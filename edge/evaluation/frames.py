"""The frames of a set under evaluation."""

from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from edge.core.errors import PalmgateError, Refusal
from edge.evaluation.choices import Method
from edge.recognition.arrays import ROI_SIZE
from edge.recognition.capture import hand_in
from edge.recognition.roi import Roi, cut
from firmware_bridge.frame import Frame, Modality

_MODALITIES = {Method.LDP_PNN: Modality.IMAGE, Method.FUSION_CR: Modality.DEPTH}


class Frames:
    """Reads files that are all of one modality, and tells `on_unreadable` once of each that is not a frame."""

    def __init__(
        self, read: Callable[[Path], Frame], method: Method, on_unreadable: Callable[[Path, Refusal], None]
    ) -> None:
        self.unreadable: set[Path] = set()
        self._read = read
        self._on_unreadable = on_unreadable
        self._modality = _MODALITIES.get(method)
        self._rule = f"{method} takes" if self._modality else "the files before it are"

    def frame(self, path: Path) -> Frame:
        """Raises `Refusal`. A whole hand cannot be matched at 128×128, so a file of that size is an RoI."""
        try:
            frame = self._read(path)
        except Refusal as refusal:
            if path not in self.unreadable:
                self.unreadable.add(path)
                self._on_unreadable(path, refusal)
            raise
        self._modality = self._modality or frame.modality
        if frame.modality is not self._modality:
            raise PalmgateError(f"{path} was read as {frame.modality} data, but {self._rule} {self._modality} data")
        return replace(frame, is_roi=True) if frame.pixels.shape[:2] == (ROI_SIZE, ROI_SIZE) else frame

    def roi(self, path: Path) -> Roi:
        """The locator's first choice, whatever its quality. Raises `Refusal`."""
        frame = self.frame(path)
        hand = hand_in(frame)
        return cut(hand, frame.modality, hand.placements[0])
