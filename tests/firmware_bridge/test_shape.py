"""Paired depth and lamp frames on the bridge's socket."""

import io
import struct
from dataclasses import replace

import numpy as np
import pytest

from firmware_bridge.client import BridgeClient
from firmware_bridge.frame import BadFrame, Frame, Geometry, LampFrames, LampLayout
from firmware_bridge.protocol import decode_reply, encode_reply, encode_request, encode_shape
from firmware_bridge.server import serving
from firmware_bridge.source import BridgeError, CameraFault
from firmware_bridge.transport import Exchange, connect

RAMP = np.arange(16 * 24, dtype=np.uint16).reshape(16, 24)
PLAIN = Frame(RAMP.astype(np.uint8), sequence=1)
PAIRED = replace(PLAIN, depth=Frame(RAMP.T.copy(), Geometry(0.125, focal_length=476)))
LAYOUT = LampLayout(((0, -90), (80, 50), (-60, 60)), 250, 2.2)
LIT = replace(PLAIN, lamps=LampFrames((RAMP + 1, RAMP + 2, RAMP + 3), RAMP, LAYOUT))


class Still:
    live = True

    def __init__(self, frame):
        self.read = lambda: frame


def test_the_shape_arrives_with_its_picture(tmp_path):
    with serving(tmp_path / "a", Still(PAIRED)), BridgeClient(tmp_path / "a") as client:
        depth = client.read().depth
    assert (depth.geometry, depth.pixels.tolist()) == (PAIRED.depth.geometry, RAMP.T.tolist())
    with serving(tmp_path / "a", Still(LIT)), BridgeClient(tmp_path / "a") as client:
        lamps = client.read().lamps
    assert lamps.layout == LAYOUT
    assert np.array_equal([*lamps.lit, lamps.dark], [RAMP + 1, RAMP + 2, RAMP + 3, RAMP])


def test_a_version_1_client_gets_the_picture_alone(tmp_path):
    with serving(tmp_path / "a", Still(LIT)), connect(tmp_path / "a") as connection:
        exchange = Exchange(connection, 10)
        for last in (0, 1):
            exchange.send(b"PALM" + struct.pack("<HHQQ", 1, 1, last, 0))
            assert struct.unpack("<4sHHQQ", exchange.receive(24)) == (b"PALM", 1, 2, 1, 64 + RAMP.size)
            assert exchange.receive(64 + RAMP.size)[64:] == PLAIN.pixels.tobytes()


def test_a_version_1_driver_is_sent_nothing_new():
    sent = []
    assert not decode_reply(io.BytesIO(encode_reply(PLAIN)).read, sent.append).has_shape
    assert (sent, encode_request(0)[4:6]) == ([], b"\1\0")


def test_a_shape_that_was_not_offered_is_a_fault(tmp_path):
    with serving(tmp_path / "a", Still(LIT)), connect(tmp_path / "a") as connection:
        exchange = Exchange(connection, 10)
        exchange.send(b"PALM" + struct.pack("<HHQQ", 2, 6, 1, 0))
        assert decode_reply(exchange.receive) == CameraFault("bad request: no shape is on offer for frame 1")


@pytest.mark.parametrize(
    ("frame", "answer"),
    [
        (PAIRED, encode_shape(replace(PAIRED, sequence=2))),
        (PAIRED, encode_shape(LIT)),
        (LIT, encode_shape(PAIRED)),
        (LIT, encode_shape(LIT)[:16] + struct.pack("<Q", 200) + encode_shape(LIT)[24:]),
        (LIT, encode_reply(CameraFault("no lamps"))),
    ],
    ids=["of another frame", "lamps for depth", "depth for lamps", "short", "a fault"],
)
def test_a_wrong_shape_never_leaves_a_plain_picture(frame, answer):
    with pytest.raises(BridgeError):
        decode_reply(io.BytesIO(encode_reply(frame) + answer).read, lambda request: None)


@pytest.mark.parametrize(
    "make",
    [
        lambda: LampLayout(((-70, 0), (0, 1), (70, 0))),
        lambda: LampLayout(((70, 0), (0, 70), (np.nan, 0))),
        lambda: LampLayout(distance=0),
        lambda: LampLayout(gamma=np.nan),
        lambda: LampFrames((RAMP, RAMP, RAMP), RAMP.T),
        lambda: replace(PLAIN, depth=PLAIN),
        lambda: replace(PAIRED, lamps=LIT.lamps),
        lambda: replace(PAIRED.depth, lamps=LIT.lamps),
    ],
)
def test_an_impossible_shape_is_refused(make):
    with pytest.raises(BadFrame):
        make()
