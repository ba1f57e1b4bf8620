"""The camera's end of the bridge's socket."""

import select
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Self

from firmware_bridge.feed import STOP_CHECK_S, Feed
from firmware_bridge.frame import Frame
from firmware_bridge.limits import MAX_CLIENTS, REPLY_TIMEOUT_S, REQUEST_TIMEOUT_S
from firmware_bridge.protocol import Kind, decode_request, encode_reply, encode_shape
from firmware_bridge.source import BridgeError, CameraFault, FrameSource
from firmware_bridge.transport import Exchange, listen

SEND_BUFFER_BYTES = 2**22  # so that a frame goes in one write, and not in turns with its reader. Linux may give less


class BridgeServer:
    """Listens from the moment it is made, or raises BridgeError. Closing it removes the socket file."""

    def __init__(self, path: Path, source: FrameSource) -> None:
        try:
            self._listener = listen(path)
        except OSError as error:
            raise BridgeError(f"cannot make the bridge's socket {path}: {error.strerror or error}") from error
        self._path = path
        self._feed = Feed(source)
        self._clients: list[socket.socket] = []
        self._offered: dict[socket.socket, Frame] = {}  # the last frame that each was sent, if it has a shape to fetch

    def serve(self, stop: threading.Event, on_turn: Callable[[], None] = lambda: None) -> None:
        """Answer requests, one at a time, until `stop` is set. `on_turn` is called with or without any."""
        while not stop.is_set():
            on_turn()
            ready = select.select([self._listener, *self._clients], [], [], STOP_CHECK_S)[0]
            for client in [client for client in self._clients if client in ready]:
                try:
                    self._answer(client, stop)
                except BridgeError:
                    self._drop(client)
            if self._listener in ready:
                self._accept()

    def close(self) -> None:
        self._path.unlink(missing_ok=True)
        for client in self._clients.copy():
            self._drop(client)
        self._listener.close()
        self._feed.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _accept(self) -> None:
        client, _ = self._listener.accept()
        client.setsockopt(socket.SOL_SOCKET, socket.SO_SNDBUF, SEND_BUFFER_BYTES)
        if len(self._clients) == MAX_CLIENTS:
            self._drop(self._clients[0])  # silent for the longest
        self._clients.append(client)

    def _drop(self, client: socket.socket) -> None:
        self._clients.remove(client)
        self._offered.pop(client, None)
        client.close()

    def _answer(self, client: socket.socket, stop: threading.Event) -> None:
        offered = self._offered.pop(client, None)
        try:
            kind, last_sequence, _ = request = decode_request(Exchange(client, REQUEST_TIMEOUT_S).receive)
            if kind is Kind.GET_SHAPE and (offered is None or offered.sequence != last_sequence):
                raise BridgeError(f"no shape is on offer for frame {last_sequence}")
        except BridgeError as error:
            with suppress(BridgeError):
                Exchange(client, REQUEST_TIMEOUT_S).send(encode_reply(CameraFault(f"bad request: {error}")))
            raise
        self._clients.remove(client)
        self._clients.append(client)
        if offered and kind is Kind.GET_SHAPE:
            Exchange(client, REPLY_TIMEOUT_S).send(encode_shape(offered))
        elif reply := self._feed.answer(request, stop):
            if isinstance(reply, Frame) and (reply.depth or reply.lamps):
                self._offered[client] = reply
            Exchange(client, REPLY_TIMEOUT_S).send(encode_reply(reply))


@contextmanager
def serving(path: Path, source: FrameSource) -> Iterator[None]:
    """Serve from a thread of this process while the block runs."""
    stop = threading.Event()
    with BridgeServer(path, source) as server:
        thread = threading.Thread(target=server.serve, args=(stop,), name="bridge", daemon=True)
        thread.start()
        try:
            yield
        finally:
            stop.set()
            thread.join()
