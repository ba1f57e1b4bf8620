import sys
from contextlib import suppress

import numpy as np
import pytest

from firmware_bridge.cameras import freeze, recipes
from firmware_bridge.cameras.command import CommandCamera, Recipe
from firmware_bridge.cameras.freeze import FreezeWatch
from firmware_bridge.cameras.raw import RawLayout
from firmware_bridge.source import BridgeError
from tests.mosquitto import eventually

GREY = RawLayout("grey", 256, 128, 256)


def noise(seed, dtype=np.uint8):
    return np.random.default_rng(seed).integers(0, np.iinfo(dtype).max, (33, 40), dtype)


def camera(script, layout=GREY):
    prelude = (
        "import os, sys, time\ndef put(data): sys.stdout.buffer.write(data); sys.stdout.flush(); time.sleep(0.05)\n"
    )
    return CommandCamera(Recipe("fake", [sys.executable, "-S", "-c", prelude + script], layout))


def fault(source):
    def read():
        try:
            source.read()
        except BridgeError as error:
            return str(error)

    return eventually(read)


def frame(source):
    def read():
        with suppress(BridgeError):
            return source.read()

    return eventually(read)


@pytest.mark.parametrize("name", ["grey", "yuv420", "yuyv", "grey16", "z16"])
def test_padding_and_chroma_are_left_out(name):
    pixels = noise(0, np.uint16 if name.endswith("16") else np.uint8)
    rows = np.dstack([pixels, noise(1)]).reshape(33, -1) if name == "yuyv" else pixels.view(np.uint8)
    data = np.pad(rows, ((0, 0), (0, 96 - rows.shape[1])), constant_values=7).tobytes()
    data += bytes(2 * 48 * 17 if name == "yuv420" else 0)
    layout = RawLayout(name, 40, 33, 96)
    assert layout.frame_bytes == len(data)
    assert np.array_equal(layout.pixels(bytearray(data)), pixels)


def test_ten_bit_grey_is_stretched():
    data = bytearray(np.full((16, 16), 1023, "<u2").tobytes())
    assert RawLayout("grey16", 16, 16, 32, bits=10).pixels(data).min() == 65535


def frozen_seconds(pictures, watch=None, start=0):
    watch = watch or FreezeWatch()
    return sum(watch.fault(start + n / 16, picture) is not None for n, picture in enumerate(pictures)) / 16


def test_repeated_picture_is_frozen_after_five_seconds_and_until_it_changes():
    assert frozen_seconds([noise(0)] * 160 + [noise(1)] * 16) == 5


def test_ring_of_old_buffers_is_frozen():
    assert frozen_seconds([noise(n % 4) for n in range(163)]) == 5


@pytest.mark.parametrize("level", [0, 16, 255])
def test_blank_image_is_a_fault_after_fifteen_seconds_and_until_it_changes(level):
    blank = np.full((48, 64), level, np.uint8)
    blank[4, 4] = 200  # a hot pixel
    assert frozen_seconds([blank] * 320 + [noise(0)] + [blank] * 160) == 5


def test_dark_night_with_one_pixel_of_noise_in_each_frame_is_no_fault():
    night = np.zeros((600, 48 * 64), np.uint8)
    night[np.arange(600), np.random.default_rng(0).integers(0, 48 * 64, 600)] = 1
    assert frozen_seconds(night.reshape(-1, 48, 64)) == 0


def test_empty_depth_may_repeat_and_flicker_for_ever_but_not_take_turns_with_a_hand():
    empty, speck = np.zeros((2, 48, 64), np.uint16)
    speck[4, 4] = 200
    assert frozen_seconds([empty, speck] * 300, FreezeWatch(may_be_blank=True)) == 0
    assert frozen_seconds([empty, noise(0, np.uint16)] * 80, FreezeWatch(may_be_blank=True)) > 4


def test_blank_camera_is_seldom_restarted_and_its_fault_stands_through_the_restart():
    watch, black = FreezeWatch(), 0 * noise(0)
    frozen_seconds([black] * 4801, watch)
    assert (watch.is_stuck(299), watch.is_stuck(300)) == (False, True)
    watch.note_restart(300)
    assert (watch.fault(302, black), watch.is_stuck(599)) == (freeze.BLANK, False)
    assert frozen_seconds([noise(n) for n in range(16)] + [black] * 160, watch, 303) == 0


def test_film_of_stills_that_loops_is_not_frozen():
    assert frozen_seconds(([noise(0)] * 16 + [noise(1)] * 32) * 20) == 0


def test_picture_that_caused_a_restart_is_not_served_again():
    watch = FreezeWatch()
    frozen_seconds([noise(0)] * 241, watch)
    assert watch.is_stuck(15)
    watch.note_restart(15)
    assert frozen_seconds([0 * noise(0)] * 16 + [noise(0)] * 16 + [noise(1)], watch, 16) == 1


def test_frozen_camera_is_a_fault_and_is_restarted(tmp_path, monkeypatch):
    monkeypatch.setattr(freeze, "FROZEN_S", 0.3)
    monkeypatch.setattr(freeze, "FROZEN_RESTART_S", 0.6)
    script = f"""
mended = os.path.exists({str(tmp_path / "ran")!r}); open({str(tmp_path / "ran")!r}, "w")
while True: put(os.urandom(32768) if mended else bytes(range(256)) * 128)"""
    with camera(script) as source:
        first = frame(source)
        assert fault(source) == "the picture is frozen"
        later = frame(source)
    assert later.sequence > first.sequence
    assert not np.array_equal(later.pixels, first.pixels)


def test_hung_command_is_killed_and_its_half_frame_dropped():
    with camera("put(bytes([os.getpid() % 251]) * 32768); put(b'x' * 999); time.sleep(999)") as source:
        first = frame(source)
        assert fault(source) == "fake gave no frame for 2 s"
        second = frame(source)
    assert (first.sequence, second.sequence, np.ptp(second.pixels)) == (1, 2, 0)


def test_last_words_of_a_command_are_in_its_fault():
    with camera("sys.exit('no such\\ncamera')") as source:
        assert fault(source) == "fake ended with status 1 (no such camera)"


def test_missing_program_is_a_fault(tmp_path):
    with CommandCamera(Recipe("rpicam-vid", [str(tmp_path / "rpicam-vid")], GREY)) as source:
        assert fault(source) == "cannot start rpicam-vid: No such file or directory"


def test_change_of_format_is_a_fault_and_the_restart_sets_it_again():
    with camera("for n in range(999): put(os.urandom(32768 if n < 5 else 20000))") as source:
        assert "does not write frames of 32,768 bytes" in fault(source)
        assert frame(source).pixels.shape == (128, 256)


def test_video_devices_are_listed_in_order_and_by_port(tmp_path):
    for node in ("video910", "video92"):
        (tmp_path / node).mkdir()
        (tmp_path / node / "name").write_text("Palm cam\n")
    (links := tmp_path / "by-path").mkdir()
    for bus in ("usb", "usbv2"):
        (links / f"pci-{bus}-0:1:1.0-video-index0").symlink_to("/dev/video910")
    assert [(str(node), name) for node, name in recipes.video_devices(tmp_path, links)] == [
        ("/dev/video92", "Palm cam"),
        (f"{links}/pci-usb-0:1:1.0-video-index0", "Palm cam"),
    ]
