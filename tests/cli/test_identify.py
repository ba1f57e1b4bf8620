import os
import shutil
import struct
import zlib

import numpy as np
import pytest
from PIL import Image

from edge.recognition.matching import cascade
from firmware_bridge.frame import Modality
from tests.hands import INPUT_OPTIONS

STRANGERS = (1, 2, 3, 4)


def decisions(result):
    return [(line["decision"], line["reason"], line["person"]) for line in result.lines]


def claiming_size(png, side):
    header = b"IHDR" + struct.pack(">II", side, side) + png[24:29]
    return png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:]


@pytest.mark.parametrize("modality", Modality)
def test_with_one_person_enrolled_and_with_none_strangers_are_denied(palmgate, hands, modality):
    options = INPUT_OPTIONS[modality]
    member, strangers = hands.probe(0, modality), [hands.probe(hand, modality) for hand in STRANGERS]
    denial = ("deny", "unknown_palm", None)
    palmgate("enroll", "a", *hands.samples(0, modality), *options)
    assert palmgate("identify", member, *options).status == 0
    result = palmgate("identify", "--json", member, *strangers, *options)
    assert (result.status, decisions(result)) == (1, [("accept", "match", "a"), *[denial] * 4])
    assert result.lines[0]["score"] > max(line["score"] for line in result.lines[1:])

    assert palmgate("remove", "a").status == 0
    result = palmgate("identify", "--json", member, *strangers, *options)
    assert (result.status, decisions(result)) == (1, [denial] * 5)


def test_with_no_state_it_denies_and_creates_nothing(palmgate, hands, state):
    result = palmgate("identify", "--json", hands.probe(0))
    line = {"file": str(hands.probe(0)), "decision": "deny", "reason": "unknown_palm", "person": None, "score": None}
    assert (result.status, result.lines, state.exists()) == (1, [line], False)
    assert "no gallery" in result.err


def test_reading_commands_change_nothing(palmgate, hands, state):
    palmgate("enroll", "a", *hands.samples(0))
    before = {path: path.read_bytes() for path in state.iterdir()}
    assert palmgate("identify", hands.probe(0)).status == palmgate("list").status == 0
    assert palmgate("events").out == ""
    assert {path: path.read_bytes() for path in state.iterdir()} == before


def test_each_bad_file_gets_its_reason_and_the_rest_are_answered(palmgate, hands, tmp_path):
    palmgate("enroll", "a", *hands.samples(0))
    png = hands.probe(0).read_bytes()
    bad = {"truncated": png[:5000], "empty": b"", "large": claiming_size(png, 50_000), "not a PNG": b"person,path\n"}
    files = [tmp_path / f"{number}.png" for number in range(len(bad))]
    for file, data in zip(files, bad.values(), strict=True):
        file.write_bytes(data)
    Image.new("L", (640, 480), 128).save(tmp_path / "blank.png")
    files += [tmp_path / "absent.png", tmp_path, tmp_path / "blank.png", hands.probe(0)]
    result = palmgate("identify", "--json", *files)
    assert result.status == 1
    assert [line["file"] for line in result.lines] == list(map(str, files))
    assert [line["reason"] for line in result.lines] == [*["bad_file"] * 6, "no_hand", "match"]
    for cause, message in zip(bad, result.err.splitlines(), strict=False):
        assert cause in message.split(": bad_file:")[1]


@pytest.mark.parametrize("cut", [(), ("--roi",)])
def test_depth_with_no_reading_shows_no_hand(palmgate, tmp_path, cut):
    Image.fromarray(np.full((128, 128), np.nan, np.float32)).save(tmp_path / "nan.tiff")
    result = palmgate("identify", "--json", tmp_path / "nan.tiff", *cut, *INPUT_OPTIONS[Modality.DEPTH])
    assert decisions(result) == [("deny", "no_hand", None)]


def test_a_failure_on_the_way_is_a_denial(palmgate, hands, monkeypatch):
    palmgate("enroll", "a", *hands.samples(0))
    monkeypatch.setattr(cascade, "identify", lambda *_: 1 / 0)
    result = palmgate("identify", "--json", hands.probe(0), hands.probe(0))
    assert (result.status, decisions(result)) == (1, [("deny", "error", None)] * 2)


def test_any_file_name_takes_one_line(palmgate, hands, tmp_path):
    file = shutil.copy(hands.probe(0), tmp_path / os.fsdecode(b"\xff\n\x1b[2J \xc3\xa9.PNG"))
    assert palmgate("identify", file).out == f"{tmp_path}/\\udcff\\n\\x1b[2J é.PNG\tdeny\tunknown_palm\t-\t-\n"
    assert palmgate("identify", "--json", file).lines[0]["file"] == str(file)
