"""The real reader, and the real v4l2-ctl, on a driver that answers their ioctls."""

import io
import shutil

import numpy as np
import pytest
from PIL import Image

from edge.core.hardware import CameraSettings
from edge.terminal.bridge import camera_from
from firmware_bridge.cameras import freeze
from firmware_bridge.source import BridgeError
from tests.mosquitto import eventually
from tests.needs import missing

WIDTH, HEIGHT = 64, 48
GREY = np.random.default_rng(0).integers(0, 256, (HEIGHT, WIDTH), np.uint8)
DEEP = np.random.default_rng(1).integers(0, 2**16, (HEIGHT, WIDTH), np.uint16)
DEPTH = {"depth_unit": 0.1, "focal_length": 400.0}
FORMATS = {  # the FOURCC, the bytes of each row, and the picture in them
    "grey": ("GREY", GREY, GREY),
    "yuyv": ("YUYV", np.dstack([GREY, 255 - GREY]).reshape(HEIGHT, -1), GREY),
    "yuv420": ("YU12", np.vstack([GREY, GREY[: HEIGHT // 2]]), GREY),
    "grey16": ("Y16", DEEP.view(np.uint8), DEEP),
    "z16": ("Z16", DEEP.view(np.uint8), DEEP),
}


def camera(device, **keys):
    return camera_from(CameraSettings(**{"device": device.path, "width": WIDTH, "height": HEIGHT} | keys))


def play(device, fourcc, rows, padding=0):
    rows = np.pad(rows.view(np.uint8), ((0, 0), (0, padding)), constant_values=7)
    device.offer(fourcc, WIDTH, HEIGHT, rows.shape[1])
    device.show(rows.tobytes())


def outcome(source):
    try:
        return source.read().pixels
    except BridgeError as error:
        return str(error)


def first(device, **keys):
    with camera(device, **keys) as source:
        return outcome(source)


def assert_same(found, expected):
    assert not isinstance(found, str), found
    assert np.array_equal(found, expected)


@pytest.fixture
def v4l2_ctl():
    if not shutil.which("v4l2-ctl"):
        missing("v4l2-ctl")


def test_default_source_gives_the_cameras_own_luma_at_15_frames_a_second(v4l2_device):
    play(v4l2_device, *FORMATS["yuyv"][:2])
    assert_same(first(v4l2_device), GREY)
    assert v4l2_device.log == ["rate 15"]


@pytest.mark.parametrize("source", ["v4l2", "v4l2-ctl"])
@pytest.mark.parametrize("name", FORMATS)
def test_padded_rows_are_not_sheared(v4l2_device, name, source):
    fourcc, rows, picture = FORMATS[name]
    v4l2_device.offer("RGB3", WIDTH, HEIGHT, 3 * WIDTH)
    play(v4l2_device, fourcc, rows, padding=32)
    assert_same(first(v4l2_device, source=source, format=name, **(DEPTH if name == "z16" else {})), picture)


def test_multi_planar_driver_is_read_from_its_data_offset(v4l2_device):
    v4l2_device.turn("planes")
    play(v4l2_device, "GREY", GREY, padding=32)
    assert_same(first(v4l2_device, format="grey"), GREY)


@pytest.mark.parametrize(("fourcc", "keys"), [("Y10", {}), ("Y10", {"bits": 10}), ("Y16", {"bits": 10})])
def test_ten_bits_fill_the_scale(v4l2_device, fourcc, keys):
    play(v4l2_device, fourcc, DEEP >> 6)
    assert_same(first(v4l2_device, format="grey16", **keys), DEEP >> 6 << 6 | DEEP >> 10)


def jpeg():
    Image.fromarray(GREY).convert("RGB").save(file := io.BytesIO(), "JPEG", quality=98)
    return file.getvalue()


def test_mjpg_is_decoded_without_the_huffman_tables_that_webcams_leave_out(v4l2_device):
    whole = jpeg()
    v4l2_device.offer("MJPG", WIDTH, HEIGHT, 0)
    v4l2_device.show(whole[: whole.index(b"\xff\xc4")] + whole[whole.index(b"\xff\xda") :])
    assert np.abs(first(v4l2_device, format="mjpg").astype(int) - GREY).max() <= 4


@pytest.mark.parametrize("source", ["v4l2", "v4l2-ctl"])
def test_format_that_the_camera_lacks_is_a_fault_that_says_what_it_has(v4l2_device, source):
    play(v4l2_device, "Y10", DEEP >> 6)
    assert "it has no yuyv, but Y10: set `format` to grey16" in first(v4l2_device, source=source, format="yuyv")


def test_a_long_list_of_formats_does_not_crowd_out_the_cause(v4l2_device):
    play(v4l2_device, "GREY", GREY)
    for number in range(100):
        v4l2_device.offer(f"X{number:03}", WIDTH, HEIGHT, WIDTH)
    fault = first(v4l2_device, format="yuyv")
    assert "it has no yuyv, but GREY, X000" in fault
    assert "and more: set `format` to grey" in fault


def test_size_that_the_camera_lacks_is_a_fault(v4l2_device):
    play(v4l2_device, "GREY", GREY)
    assert "it gives 64x48 in place of 48x64" in first(v4l2_device, format="grey", width=48, height=64)


@pytest.mark.parametrize(("trouble", "cause"), [("busy", "another program"), ("metadata", "does not capture video")])
def test_node_that_cannot_serve_says_why(v4l2_device, trouble, cause):
    play(v4l2_device, "GREY", GREY)
    v4l2_device.turn(trouble)
    assert cause in first(v4l2_device, format="grey")


def test_missing_device_and_plain_file_are_named(v4l2_device, tmp_path):
    with camera_from(CameraSettings(device=tmp_path / "video9")) as source:
        assert "video9 ended with status 1 (No such file or directory)" in outcome(source)
    (tmp_path / "video9").touch()
    with camera_from(CameraSettings(device=tmp_path / "video9")) as source:
        assert "not a V4L2 device" in outcome(source)


@pytest.mark.parametrize("damage", ["flagged", "short", "short jpeg", "unplugged"])
def test_no_damaged_frame_is_served_and_the_camera_comes_back(v4l2_device, damage):
    is_jpeg = damage == "short jpeg"
    good = jpeg() if is_jpeg else GREY.tobytes()
    v4l2_device.offer("MJPG" if is_jpeg else "GREY", WIDTH, HEIGHT, WIDTH)
    v4l2_device.show(good)
    switch = {"flagged": "damaged", "unplugged": "unplugged"}.get(damage)
    with camera(v4l2_device, format="mjpg" if is_jpeg else "grey") as source:
        picture = source.read().pixels
        v4l2_device.turn(switch) if switch else v4l2_device.show(good[:-900])
        while not isinstance(found := outcome(source), str):
            assert_same(found, picture)
        assert ("unplugged" if damage == "unplugged" else "damaged frames") in found
        v4l2_device.turn(switch, on=False) if switch else v4l2_device.show(good)
        eventually(lambda: np.array_equal(outcome(source), picture))


def test_arguments_reach_the_driver_through_v4l2_ctl(v4l2_device, v4l2_ctl):
    play(v4l2_device, "Z16", DEEP, padding=32)
    keys = {"arguments": ("--set-parm=30", "--stream-skip=2"), "stride": 2 * WIDTH + 32}
    assert_same(first(v4l2_device, source="v4l2-ctl", **keys, **DEPTH), DEEP)
    assert v4l2_device.log == ["rate 30"]


def test_arguments_may_choose_a_format_of_the_same_layout(v4l2_device, v4l2_ctl):
    v4l2_device.offer("GREY", WIDTH, HEIGHT, WIDTH)
    play(v4l2_device, "BA81", GREY, padding=32)
    arguments = ("--set-fmt-video=pixelformat=BA81",)
    assert_same(first(v4l2_device, source="v4l2-ctl", format="grey", arguments=arguments), GREY)


def test_unknown_control_is_a_fault_and_a_setting_that_the_driver_refuses_is_not(v4l2_device, v4l2_ctl):
    play(v4l2_device, "GREY", GREY)
    assert "gian" in first(v4l2_device, source="v4l2-ctl", format="grey", arguments=("--set-ctrl=gian=1",))
    assert_same(first(v4l2_device, source="v4l2-ctl", format="grey", arguments=("--set-input=3",)), GREY)


@pytest.mark.parametrize(
    ("keys", "picture"),
    [
        ({"mirror": True}, GREY[:, ::-1]),
        ({"crop": (8, 4, 20, 44)}, GREY[4:, 8:28]),
        ({"crop": (8, 4, 20, 44), "mirror": True}, GREY[4:, 27:7:-1]),
    ],
)
def test_picture_is_cropped_and_then_mirrored(v4l2_device, keys, picture):
    play(v4l2_device, "GREY", GREY)
    assert_same(first(v4l2_device, format="grey", **keys), picture)


@pytest.mark.parametrize("mirror", [False, True])
@pytest.mark.parametrize(("centre", "around"), [((20.0, 10.0), np.s_[10, 20]), (None, np.s_[23:25, 31:33])])
def test_optical_centre_stays_on_the_same_pixels(v4l2_device, centre, around, mirror):
    depth = np.zeros_like(DEEP)
    depth[around] = 999
    play(v4l2_device, "Z16", depth)
    with camera(v4l2_device, format="z16", crop=(8, 4, 40, 30), mirror=mirror, centre=centre, **DEPTH) as source:
        frame = source.read()
    assert frame.geometry.centre == tuple(np.argwhere(frame.pixels).mean(axis=0)[::-1])


@pytest.mark.parametrize("keys", [{"format": "z16", **DEPTH}, {"format": "grey16", "may_be_blank": True}])
def test_camera_that_may_be_blank_goes_on_giving_frames(v4l2_device, monkeypatch, keys):
    monkeypatch.setattr(freeze, "BLANK_S", 0.1)
    play(v4l2_device, FORMATS[keys["format"]][0], 0 * DEEP)
    with camera(v4l2_device, **keys) as source:
        for _ in range(20):
            assert_same(outcome(source), 0 * DEEP)
