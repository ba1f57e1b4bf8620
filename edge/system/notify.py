"""What a service tells systemd, by the sd_notify protocol. Outside systemd every call does nothing."""

import logging
import math
import os
import socket
import time

FEEDS_PER_TIMEOUT = 4

log = logging.getLogger(__name__)


class Notifier:
    """For one thread: the loop whose life the watchdog stands for. No call blocks or raises."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = f"\0{address[1:]}" if address.startswith("@") else address
        self._interval = _watchdog_seconds() / FEEDS_PER_TIMEOUT
        self._fed = -math.inf
        self._has_warned = False

    def ready(self) -> None:
        self._send(b"READY=1")

    def alive(self) -> None:
        """Call this on every turn of the loop. It feeds the watchdog only as often as needed."""
        now = time.monotonic()
        if self._interval and now - self._fed >= self._interval and self._send(b"WATCHDOG=1"):
            self._fed = now

    def stopping(self) -> None:
        self._send(b"STOPPING=1")

    def _send(self, message: bytes) -> bool:
        if not self._address:
            return False
        try:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as manager:
                manager.sendto(message, socket.MSG_DONTWAIT, self._address)
        except OSError as error:
            if not self._has_warned:
                log.warning("systemd cannot be notified: %s", error)
            self._has_warned = True
            return False
        return True


def _watchdog_seconds() -> float:
    """0 if this process has no watchdog. A child inherits the variables, but not the duty."""
    microseconds, pid = os.environ.get("WATCHDOG_USEC", ""), str(os.getpid())
    return int(microseconds) / 1e6 if microseconds.isdecimal() and os.environ.get("WATCHDOG_PID", pid) == pid else 0.0
