"""libosdp's own control panel, at the far end of a pseudo-terminal."""

import os
import tty
from contextlib import suppress

import osdp

KEY = bytes.fromhex("8c1f5e0a9d3b47e2b6a4c8d07f219e53")
ADDRESS = 7


class Cable(osdp.Channel):
    """`port` is the reader's end."""

    def __init__(self, port):
        self.port = port
        self.heard = b""
        self.plug()

    def plug(self):
        self._ends = os.openpty()
        tty.setraw(self._ends[1])
        os.set_blocking(self._ends[0], False)
        self.port.symlink_to(os.ttyname(self._ends[1]))

    def unplug(self):
        self.port.unlink()
        for end in self._ends:
            os.close(end)

    def read(self, max_bytes):
        with suppress(OSError):
            data = os.read(self._ends[0], max_bytes)
            self.heard += data
            return data
        return b""

    def write(self, buf):
        return os.write(self._ends[0], buf)

    def flush(self):
        pass


class AccessPanel(osdp.ControlPanel):
    def __init__(self, cable, key=KEY):
        self.events = []
        info = osdp.PDInfo(ADDRESS, cable, key, flags=[osdp.LibFlag.EnforceSecure] if key else [])
        super().__init__([info], osdp.LogLevel.Emergency, lambda _, event: self.events.append(event) or 0)

    @property
    def cards(self):
        """Each as a string of bits."""
        cards = [event for event in self.events if isinstance(event, osdp.events.CardRead)]
        return ["".join(f"{byte:08b}" for byte in card.data)[: card.bits] for card in cards]

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        if self.thread:
            self.stop()
