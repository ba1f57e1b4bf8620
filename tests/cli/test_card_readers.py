"""A real daemon with a card reader: libosdp's own on a pseudo-terminal, or a named pipe as an input device."""

import os
import shutil
import struct
import subprocess
from pathlib import Path

import osdp
import pytest

from edge.core.wiegand import CARD_FORMATS
from firmware_bridge.frame import Modality
from firmware_bridge.server import serving
from firmware_bridge.simulator import SimulatedCamera, SimulatedHand, Visit
from tests.mosquitto import eventually
from tests.needs import missing
from tests.panel import ADDRESS, KEY, Cable

KEYS = dict(zip("1234567890", range(2, 12), strict=True)) | {"\n": 28, "x": 45}
H10301 = CARD_FORMATS["H10301"]


def decisions(daemon):
    rows = (line.split("\t")[2:4] for line in daemon.out.splitlines() if line.split("\t")[1] in ("accept", "deny"))
    return list(map(tuple, rows))


def test_a_typed_card_names_the_palm_and_the_reader_is_grabbed(palmgate, spawn, hands, state, tmp_path):
    if not shutil.which("cc"):
        missing("a C compiler")
    device, library, grabbed = tmp_path / "event0", tmp_path / "input.so", tmp_path / "grabbed"
    subprocess.run(["cc", "-shared", "-fPIC", "-o", library, Path(__file__).parents[1] / "input_device.c"], check=True)
    assert palmgate("enroll", "ada", *hands.samples(1), "--card", "4660").status == 0
    (state / "config.toml").write_text(f'[door]\nneeds = "card+palm"\n[card_reader]\ndevice = "{device}"')
    camera = SimulatedCamera()
    with serving(state / "bridge.sock", camera):
        daemon = spawn("run", env=os.environ | {"LD_PRELOAD": str(library), "INPUT_GRABBED": str(grabbed)})
        daemon.says("The camera is working")
        os.mkfifo(device)  # it is plugged in late
        with device.open("r+b", 0) as reader:
            eventually(grabbed.exists)
            text = "46x60\n0000004660\n"
            reader.write(b"".join(struct.pack("llHHi", 0, 0, 1, KEYS[key], down) for key in text for down in (1, 0)))
            eventually(lambda: decisions(daemon))
            camera.present(Visit(SimulatedHand(1), Modality.IMAGE, 3))
            eventually(lambda: len(decisions(daemon)) == 2)
    assert decisions(daemon) == [("unknown_card", "-"), ("match", "ada")]


def test_an_osdp_card_alone_opens_with_no_camera_until_that_is_taken_away(palmgate, spawn, state, tmp_path):
    (tmp_path / "people.csv").write_text("person,card,card_alone\ncy,4660,yes\n")
    assert palmgate("rules", "--csv", tmp_path / "people.csv").status == 0
    cable = Cable(tmp_path / "rs485")
    (state / "osdp.key").write_text(KEY.hex())
    (state / "config.toml").write_text(
        f'[card_reader.osdp]\nport = "{cable.port}"\naddress = {ADDRESS}\nkey_file = "osdp.key"\nfacility_code = 18'
    )
    info = osdp.PDInfo(ADDRESS, cable, KEY, flags=[osdp.LibFlag.EnforceSecure])
    reader = osdp.PeripheralDevice(info, osdp.PDCapabilities([]), osdp.LogLevel.Emergency)
    daemon = spawn("run").says("Ready.")

    def show(facility):
        before = len(decisions(daemon))
        assert reader.submit_event(osdp.events.CardRead(data=H10301.encode(4660, facility), bits=26))
        return eventually(lambda: decisions(daemon)[before:])[0]

    reader.start()
    try:
        eventually(reader.is_sc_active)
        assert [show(19), show(18)] == [("unknown_card", "-"), ("match", "cy")]
        assert palmgate("rules", "cy", "--card-alone", "no").status == 0
        assert show(18) == ("palm_needed", "cy")
    finally:
        reader.stop()
    assert daemon.stop() == 0


@pytest.mark.parametrize("name", CARD_FORMATS)
def test_a_card_is_read_back_unless_a_bit_is_wrong(name):
    card_format = CARD_FORMATS[name]
    data, length = card_format.encode(4660, 0), card_format.length
    assert card_format.decode(data, length, 0) == card_format.decode(data, length, None) == 4660
    assert card_format.decode(data, length - 1, 0) is None
    for bit in range(length if card_format.leading_bits else 0):
        spoilt = (int.from_bytes(data) ^ 1 << 8 * len(data) - 1 - bit).to_bytes(len(data))
        assert card_format.decode(spoilt, length, None) is None
