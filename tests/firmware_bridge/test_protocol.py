import io
import re
import struct
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from firmware_bridge.frame import Frame, Geometry
from firmware_bridge.protocol import decode_reply, decode_request, encode_reply, encode_request
from firmware_bridge.source import BadFile, BridgeError, CameraFault, EndOfReplay

MANUAL = (Path(__file__).parents[2] / "docs" / "bridge.md").read_text(encoding="utf-8")
REQUEST, FRAME_HEAD = (
    bytes.fromhex(re.sub("#.*", "", block)) for block in re.findall(r"```hex\n(.*?)```", MANUAL, re.DOTALL)
)
RAMP = np.arange(16 * 24).reshape(16, 24)


def receiver(data):
    stream = io.BytesIO(data)

    def receive(size):
        if len(part := stream.read(size)) < size:
            raise BridgeError("ran out")
        return bytearray(part)

    return receive


def patched(data, offset, layout, *values):
    data = bytearray(data)
    struct.pack_into("<" + layout, data, offset, *values)
    return data


def test_the_manuals_bytes_are_what_is_sent():
    pixels = np.random.default_rng(0).integers(0, 65536, (480, 640), np.uint16)
    frame = Frame(pixels, Geometry(0.125, focal_length=850, centre=(320, 240)), sequence=9, captured_ns=10**9)
    assert encode_request(6) == REQUEST
    assert decode_request(receiver(REQUEST)).sequence == 6
    assert encode_reply(frame) == FRAME_HEAD + pixels.astype("<u2").tobytes()


def test_the_manuals_python_runs(tmp_path, capsys):
    exec(re.search(r"```python\n(.*?)```", MANUAL, re.DOTALL)[1], {"folder": tmp_path})
    assert len(set(capsys.readouterr().out.split())) == 6 + 10 + 6 + 1


@pytest.mark.parametrize(
    ("frame", "modality_and_format"),
    [
        (Frame(RAMP.astype(np.uint8).T, is_roi=True), (1, 1)),
        (Frame(RAMP.astype(np.uint16) * 170), (1, 2)),
        (Frame(np.dstack([RAMP, RAMP + 1, RAMP + 2]).astype(np.uint8)), (1, 3)),
        (Frame(RAMP.astype(np.uint16), Geometry(0.01, pixel_pitch=0.339)), (2, 4)),
        (Frame(np.where(RAMP % 7, RAMP, np.nan).astype("f4"), Geometry(1, focal_length=476, centre=(0, 0))), (2, 5)),
    ],
)
def test_every_pixel_format_arrives_whole(frame, modality_and_format):
    data = encode_reply(replace(frame, sequence=2**40, captured_ns=2**50))
    got = decode_reply(receiver(data))
    assert tuple(data[40:42]) == modality_and_format
    np.testing.assert_array_equal(got.pixels, frame.pixels, strict=True)
    assert (got.geometry, got.is_roi, got.sequence, got.captured_ns) == (frame.geometry, frame.is_roi, 2**40, 2**50)


def test_a_ten_bit_sensor_arrives_at_full_scale():
    data = encode_reply(Frame(np.resize(np.uint16([0, 512, 1023, 5000]), (16, 16))))
    assert decode_reply(receiver(patched(data, 42, "B", 10))).pixels[0, :4].tolist() == [0, 32800, 65535, 65535]
    with pytest.raises(BridgeError, match="8 to 16 bits"):
        decode_reply(receiver(patched(data, 42, "B", 0)))


@pytest.mark.parametrize("reply", [CameraFault("débranchée"), BadFile("Zoë 1.png", "empty", 3), EndOfReplay()])
def test_other_replies_arrive_whole(reply):
    assert decode_reply(receiver(encode_reply(reply))) == reply


def test_long_or_undecodable_text_still_arrives():
    assert decode_reply(receiver(encode_reply(CameraFault("x" * 5000)))) == CameraFault("x" * 1024)
    assert decode_reply(receiver(encode_reply(BadFile("\udcff.png", "empty", 1)))) == BadFile("?.png", "empty", 1)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ((0, "4s", b"HTTP"), "does not speak"),
        ((4, "H", 2), "version 2"),
        ((6, "H", 99), "kind 99"),
        ((6, "H", 3), "kind 3 with 614464 bytes"),
        ((16, "Q", 8), "kind 2 with 8 bytes"),
        ((16, "Q", 2**62), "take 614400 bytes"),
        ((32, "II", 50_000, 50_000), "too large"),
        ((32, "II", 0, 480), "too small"),
        ((40, "B", 1), "no pixel format 4"),
        ((41, "B", 6), "no pixel format 6"),
        ((43, "B", 0x82), "unknown flags"),
        ((48, "d", np.nan), "depth unit"),
        ((56, "d", 0.3), "not both"),
    ],
)
def test_a_bad_header_is_refused_before_any_pixel_is_asked_for(change, cause):
    with pytest.raises(BridgeError, match=cause):
        decode_reply(receiver(patched(FRAME_HEAD, *change)))


def test_damaged_messages_raise_nothing_but_bridge_errors():
    rng = np.random.default_rng(0)
    whole = encode_reply(Frame(RAMP.astype(np.float32), Geometry(1, focal_length=476, centre=(3, 4))))
    refused = 0
    for _ in range(3000):
        data = np.frombuffer(whole, np.uint8).copy()
        data[rng.integers(4, 100, 3)] = rng.choice([0, 1, 2, 3, 4, 5, 127, 255], 3)
        try:
            decode_reply(receiver(data.tobytes()))
        except BridgeError:
            refused += 1
    assert 500 < refused < 3000
