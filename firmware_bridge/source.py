"""What a frame source is, and everything that the bridge can answer when asked for a frame."""

from dataclasses import dataclass
from typing import Protocol

from firmware_bridge.frame import Frame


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
