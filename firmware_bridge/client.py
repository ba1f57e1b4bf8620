"""The daemon's end of the bridge's socket."""

import socket
import threading
from contextlib import suppress
from pathlib import Path
from typing import Self

from firmware_bridge.frame import Exposure, Frame, Region
from firmware_bridge.limits import REPLY_TIMEOUT_S
from firmware_bridge.protocol import decode_reply, encode_request
from firmware_bridge.source import BadFile, BridgeError, Reply
from firmware_bridge.transport import Exchange, connect


class BridgeClient:
    """Asks for one frame at a time, from one thread. It connects when first asked, and again after any error."""

    def __init__(self, path: Path, timeout: float = REPLY_TIMEOUT_S) -> None:
        self._path = path
        self._timeout = timeout
        self._connection: socket.socket | None = None
        self._last_sequence = 0
        self._can_meter = False  # the last reply on this connection said so: any other bridge would close it
        self._metered: Region | None = None
        self._closed = False
        self._reading = threading.RLock()

    def read(self, lit_palm: Region | None = None) -> Reply:
        """The bridge's next answer, or BridgeError within the timeout. With no bridge, the error comes at once.

        After a frame that `has_lamps`, give the place of its palm to have it lit.
        """
        with self._reading:
            metered, self._metered = self._metered if self._can_meter else None, None
            self._can_meter = False
            try:
                exchange = Exchange(self._connected(), self._timeout)
                exchange.send(encode_request(self._last_sequence, lit_palm, metered))
                reply = decode_reply(exchange.receive, exchange.send)
            except BaseException:
                self._disconnect()  # a late reply must not pass for the answer to the next request
                raise
            if isinstance(reply, Frame | BadFile):
                self._last_sequence = reply.sequence
            self._can_meter = isinstance(reply, Frame) and reply.exposure is not Exposure.FIXED
            return reply

    def meter(self, palm: Region) -> None:
        """With the next `read`, have the camera expose for this part of the last frame, if it can."""
        self._metered = palm

    def close(self) -> None:
        """Close for good. From another thread, this ends a waiting `read` with BridgeError."""
        self._closed = True
        if connection := self._connection:
            with suppress(OSError):
                connection.shutdown(socket.SHUT_RDWR)
        with self._reading:
            self._disconnect()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _connected(self) -> socket.socket:
        connection = self._connection
        if connection is None and not self._closed:
            try:
                connection = self._connection = connect(self._path)
            except OSError as error:
                raise BridgeError(f"no bridge answers at {self._path}: {error.strerror or error}") from error
        if connection is None or self._closed:
            raise BridgeError("the connection to the bridge was closed")
        return connection

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            connection.close()
