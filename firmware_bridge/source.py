"""What a frame source is, and everything that the bridge can answer when asked for a frame."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from firmware_bridge.frame import Frame, Region


class BridgeError(Exception):
    """The bridge cannot be started or reached, or the other side broke the protocol."""


@dataclass(frozen=True, slots=True)
class CameraFault:
    """There is no frame now. Ask again."""

    text: str


@dataclass(frozen=True, slots=True)
class BadFile:
    """Stands in the place of a replay file that is not a frame."""

    name: str
    cause: str
    sequence: int


@dataclass(frozen=True, slots=True)
class EndOfReplay:
    """Every file has been served."""


Reading = Frame | BadFile | EndOfReplay
Reply = Reading | CameraFault


class FrameSource(Protocol):
    @property
    def live(self) -> bool:
        """Whether a frame that nobody took in time is dropped. Otherwise it is kept until it has been received."""

    def read(self) -> Reading:
        """Wait for the next frame, numbered from 1 up. A live source gives its newest and keeps no queue.

        Calls never overlap, but come from any thread. An exception is a camera fault, and `read` is called again.
        """


@runtime_checkable
class LampSource(FrameSource, Protocol):
    """A source whose frames say `has_lamps`."""

    def light(self, palm: Region) -> Frame:
        """In place of `read`: a frame with lamp frames, unless the lamps must rest."""


@runtime_checkable
class MeteredSource(FrameSource, Protocol):
    """A source whose frames may have another `exposure` than `FIXED`."""

    def meter(self, palm: Region | None) -> None:
        """Before each `read`: the part of the last frame to expose for, if any."""


class Stream(Protocol):
    """A live camera that keeps its last frames, for lamps or a second stream to be matched with them in time."""

    def read(self) -> Frame: ...

    def recent(self, after: int = 0) -> Sequence[Frame]:
        """Oldest first, with none left out, once the newest has a sequence above `after`. A fault is a BridgeError."""
