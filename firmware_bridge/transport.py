"""Unix sockets: paths of any length, a private listener, and transfers that end by a deadline."""

import os
import socket
import stat
import struct
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from firmware_bridge.limits import MAX_CLIENTS
from firmware_bridge.source import BridgeError

SOCKET_MODE = 0o660
MAX_ADDRESS_BYTES = 107  # sockaddr_un


class Exchange:
    """Sends and receives on a connection, all within `seconds` from now, however slowly the bytes trickle."""

    def __init__(self, connection: socket.socket, seconds: float) -> None:
        self._connection = connection
        self._seconds = seconds
        self._deadline = time.monotonic() + seconds

    def send(self, data: bytes) -> None:
        with self._in_time():
            self._connection.sendall(data, socket.MSG_NOSIGNAL)

    def receive(self, size: int) -> bytearray:
        data = bytearray(size)
        rest = memoryview(data)
        while rest:
            with self._in_time():
                count = self._connection.recv_into(rest)
            if not count:
                raise BridgeError("the connection to the bridge was closed")
            rest = rest[count:]
        return data

    @contextmanager
    def _in_time(self) -> Iterator[None]:
        try:
            if (left := self._deadline - time.monotonic()) <= 0:
                raise TimeoutError
            self._connection.settimeout(left)
            yield
        except TimeoutError:
            raise BridgeError(f"the other side stalled: no whole message within {self._seconds:g} s") from None
        except OSError as error:
            raise BridgeError(f"the connection to the bridge was closed: {error.strerror}") from error


def connect(path: Path, kind: int = socket.SOCK_STREAM) -> socket.socket:
    """Connect at once or raise OSError: BlockingIOError if the listener has too many waiting."""
    connection = socket.socket(socket.AF_UNIX, kind | socket.SOCK_NONBLOCK)
    try:
        with _address(path) as address:
            connection.connect(address)
    except OSError:
        connection.close()
        raise
    return connection


def connect_if_served(path: Path, kind: int = socket.SOCK_STREAM) -> socket.socket | None:
    try:
        return connect(path, kind)
    except (ConnectionRefusedError, FileNotFoundError, NotADirectoryError):
        return None


def is_served(path: Path, kind: int = socket.SOCK_STREAM) -> bool:
    if connection := connect_if_served(path, kind):
        connection.close()
    return connection is not None


def peer(connection: socket.socket) -> tuple[int, int]:
    """The process id and the user id at the other end."""
    pid, uid, _ = struct.unpack("iII", connection.getsockopt(socket.SOL_SOCKET, socket.SO_PEERCRED, 12))
    return pid, uid


def listen(path: Path, kind: int = socket.SOCK_STREAM) -> socket.socket:
    """Listen for the owner and the group alone, in place of a socket file that nobody serves."""
    listener = socket.socket(socket.AF_UNIX, kind)
    try:
        _remove_stale(path, kind)
        with _address(path) as address:
            listener.bind(address)
        path.chmod(SOCKET_MODE)  # nobody can connect before listen()
        listener.listen(MAX_CLIENTS)
    except BaseException:
        listener.close()
        raise
    return listener


def _remove_stale(path: Path, kind: int) -> None:
    try:
        if not stat.S_ISSOCK(path.lstat().st_mode):
            raise BridgeError(f"{path} is in the way of the bridge's socket")
        connect(path, kind).close()
    except FileNotFoundError:
        return
    except ConnectionRefusedError:
        path.unlink()
        return
    except BlockingIOError:
        pass
    raise BridgeError(f"another bridge is already serving {path}")


@contextmanager
def _address(path: Path) -> Iterator[str]:
    """A name for the path that fits a socket address, through a handle on its folder if need be."""
    if len(os.fsencode(path)) <= MAX_ADDRESS_BYTES:
        yield str(path)
        return
    folder = os.open(path.parent, os.O_PATH | os.O_DIRECTORY)
    try:
        yield f"/proc/self/fd/{folder}/{path.name}"
    finally:
        os.close(folder)
