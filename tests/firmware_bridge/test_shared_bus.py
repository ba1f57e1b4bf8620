"""The real libosdp and pyserial on a pseudo-terminal, which carries another reader's traffic at the wire's rate."""

import binascii
import time

import pytest

from firmware_bridge.door_io.osdp_reader import Reader
from tests.panel import ADDRESS, Cable

POLL, ACK, REPLY = 0x60, 0x40, 0x80
POLLS = 4
PATIENCE_SECONDS = 2.0  # ten times the standard's limit: this tells an answer from none


def packet(address, code, sequence):
    body = bytes([0x53, address, 8, 0, 4 | sequence, code])
    return b"\xff" + body + binascii.crc_hqx(body, 0x1D0F).to_bytes(2, "little")


def chatter(cable, baud_rate, seconds):
    """Poll another reader, which answers, until ours does. Gives how long that took, or None."""
    exchange = packet(ADDRESS + 1, POLL, 1) + packet(ADDRESS + 1 | REPLY, ACK, 1)
    began, sent, cable.heard = time.monotonic(), 0, b""
    while (elapsed := time.monotonic() - began) < seconds:
        cable.read(4096)
        if packet(ADDRESS | REPLY, ACK, 0)[1:] in cable.heard:
            return elapsed
        if sent < elapsed * baud_rate / 10:
            sent += cable.write(exchange)
        else:
            time.sleep(0.0005)
    return None


@pytest.mark.parametrize("baud_rate", [9600, 38400, 115200])
def test_every_poll_is_answered_while_another_reader_fills_the_bus(tmp_path, baud_rate):
    cable, delays = Cable(tmp_path / "rs485"), []
    with Reader(cable.port, baud_rate, ADDRESS, None):
        for _ in range(POLLS):
            assert chatter(cable, baud_rate, 0.5) is None
            cable.write(packet(ADDRESS, POLL, 0))
            delays.append(chatter(cable, baud_rate, PATIENCE_SECONDS))
    cable.unplug()
    print(f"\nAt {baud_rate} baud, answered after", [delay and f"{1000 * delay:.0f} ms" for delay in delays])
    assert None not in delays
