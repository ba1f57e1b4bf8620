"""The daemon's private socket. A command sends one line of JSON, and reads lines of progress until the last."""

import os
import select
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec
from msgspec import UNSET
from msgspec.structs import replace

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.person import person_id, person_name
from edge.system.signals import on_stop
from edge.terminal.requests import Request, RequestProgress, RequestQueue, UnlockRequest
from firmware_bridge.source import BridgeError
from firmware_bridge.transport import listen, peer

ACCEPT_SECONDS = 0.25  # between looks at whether to stop


class SocketRequester:
    """A `Requester` on a connection. Closing it, dying or no longer reading cancels."""

    def __init__(self, connection: socket.socket) -> None:
        connection.setblocking(False)
        self._connection = connection

    def tell(self, progress: RequestProgress) -> None:
        try:
            self._connection.sendall(msgspec.json.encode(progress) + b"\n", socket.MSG_NOSIGNAL)
        except OSError:
            self._connection.close()
        if progress.is_last:
            self._connection.close()

    def has_cancelled(self) -> bool:
        return self._connection.fileno() < 0 or bool(select.select([self._connection], [], [], 0)[0])


@contextmanager
def taking_requests(path: Path, requests: RequestQueue) -> Iterator[None]:
    """Listen while the block runs. Each request is put on the queue."""
    try:
        listener = listen(path)
    except (BridgeError, OSError) as error:
        raise PalmgateError(f"cannot make the control socket {path}: {error}") from error
    closing = threading.Event()

    def serve() -> None:
        while not closing.is_set():
            with suppress(OSError):
                if select.select([listener], [], [], ACCEPT_SECONDS)[0]:
                    _take(listener.accept()[0], requests)

    thread = threading.Thread(target=serve, name="control", daemon=True)
    with listener:
        path.chmod(0o600)
        thread.start()
        try:
            yield
        finally:
            closing.set()
            path.unlink(missing_ok=True)
            thread.join()


def _take(connection: socket.socket, requests: RequestQueue) -> None:
    try:
        if peer(connection)[1] not in (0, os.geteuid()):
            raise PalmgateError("only the daemon's own user and root may enrol or unlock")
        connection.settimeout(limits.CONTROL_REQUEST_SECONDS)
        with connection.makefile("rb") as lines:
            request = _tidy(msgspec.json.decode(lines.readline(limits.CONTROL_MESSAGE_BYTES), type=Request))
    except (OSError, PalmgateError, RecursionError, ValueError, msgspec.DecodeError) as error:
        SocketRequester(connection).tell(RequestProgress("failed", f"the daemon refused the request: {error}"))
    else:
        requests.append((request, SocketRequester(connection)))


def _tidy(request: Request) -> Request:
    if isinstance(request, UnlockRequest):
        return UnlockRequest(person_name(request.by), request.deadline)
    update = replace(request.update, name=person_name(request.update.name or "") or UNSET)
    return replace(request, person=person_id(request.person), by=person_name(request.by), update=update)


def ask_daemon(connection: socket.socket, request: Request, cancel: threading.Event) -> Iterator[RequestProgress]:
    """The command's side. After `cancel` it reads on, so that it reports what really happened."""
    connection.settimeout(limits.CONTROL_SILENCE_SECONDS)
    with suppress(OSError), connection, connection.makefile("rb") as lines:
        connection.sendall(msgspec.json.encode(request) + b"\n", socket.MSG_NOSIGNAL)
        on_stop(cancel, lambda: connection.shutdown(socket.SHUT_WR))
        for line in lines:
            progress = msgspec.json.decode(line, type=RequestProgress)
            yield progress
            if progress.is_last:
                return
    raise PalmgateError("the daemon stopped answering; `palmgate list` and `palmgate events` show what was done")
