"""What passes between the door controller and its client: one JSON message a packet. Times are monotonic seconds."""

import socket
from pathlib import Path
from typing import TypeVar

import msgspec

from edge.core.hardware import DoorSettings
from edge.door.door import DoorState

PACKET_BYTES = 2**16
KEPT_REPORTS = 10_000  # a walk out through the door makes about five

T = TypeVar("T")


class ControllerMessage(msgspec.Struct, frozen=True, tag=True):
    """A `signal` in one is the name of a `Signal`."""


class Configure(ControllerMessage, frozen=True):
    """A client's first command, answered with a `ControllerStatus`. With no lines, it frees its own."""

    settings: DoorSettings


class SetMode(ControllerMessage, frozen=True):
    """It holds until the next, or until its lease ends. With no signal, the lights show whether the door is locked."""

    time: float
    signal: str | None
    stays_unlocked: bool


class ShowDecision(ControllerMessage, frozen=True):
    time: float
    signal: str
    pulse: bool


class Acknowledge(ControllerMessage, frozen=True):
    """The reports up to this time are logged, so no later client needs them."""

    time: float


class ControllerStatus(ControllerMessage, frozen=True):
    """With no error, it is also the controller's heartbeat."""

    error: str | None = None


class StateReport(ControllerMessage, frozen=True):
    """A change in the door's state."""

    time: float
    state: DoorState


ControllerCommand = Configure | SetMode | ShowDecision | Acknowledge


def encode(value: msgspec.Struct) -> bytes:
    """Paths become absolute, since the reader may work in another folder."""
    return msgspec.json.encode(value, enc_hook=lambda path: str(path.absolute()), order="deterministic")


def decoder(kind: type[T] | object) -> msgspec.json.Decoder[T]:
    return msgspec.json.Decoder(kind, dec_hook=lambda _, name: Path(name))


def send(connection: socket.socket, message: ControllerMessage) -> bool:
    """Whether it went. This never waits."""
    try:
        connection.send(encode(message), socket.MSG_DONTWAIT | socket.MSG_NOSIGNAL)
    except OSError:
        return False
    return True


def receive(connection: socket.socket) -> bytes:
    """The next packet, or nothing at the end. The kernel reports a reset ahead of the packets that came before it."""
    try:
        return connection.recv(PACKET_BYTES)
    except ConnectionResetError:
        return connection.recv(PACKET_BYTES)
