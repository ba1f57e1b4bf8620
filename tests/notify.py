"""systemd's end of the notify socket."""

import secrets
import socket
from contextlib import suppress


class NotifySocket:
    def __init__(self, path=None, watchdog_seconds=0.4):
        name = str(path or f"@palmgate-test-{secrets.token_hex(8)}")
        self.environment = {"NOTIFY_SOCKET": name, "WATCHDOG_USEC": str(round(watchdog_seconds * 1e6))}
        self._socket = socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM)
        self._socket.bind(name if path else f"\0{name[1:]}")

    def next(self):
        self._socket.settimeout(60)
        return self._socket.recv(4096).decode()

    def waiting(self):
        self._socket.setblocking(False)
        messages = []
        with suppress(BlockingIOError):
            while True:
                messages.append(self._socket.recv(4096).decode())
        return messages

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._socket.close()
