import shutil

import numpy as np
import pytest
from PIL import Image

from edge.diagnostics import stages
from firmware_bridge.frame import Modality
from tests.hands import INPUT_OPTIONS


def shows(path, colour):
    return bool((np.array(Image.open(path)) == colour).all(axis=-1).any())


@pytest.mark.parametrize("modality", Modality)
def test_the_picture_has_the_outline_key_points_and_roi(palmgate, hands, tmp_path, state, modality, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = palmgate("inspect", hands.probe(0, modality), *INPUT_OPTIONS[modality])
    picture = f"{hands.probe(0, modality).stem}-stages.png"
    assert (result.status, result.out.splitlines()[0], state.exists()) == (0, f"picture\t{picture}", False)
    assert all(shows(picture, colour) for colour in (stages.OUTLINE, stages.KEY_POINT, stages.CHOSEN))


@pytest.mark.parametrize(("cut", "has_roi"), [((), False), (("--roi",), True)])
def test_a_refused_frame_is_drawn_as_far_as_it_got(palmgate, tmp_path, cut, has_roi):
    Image.new("L", (128, 128), 128).save(tmp_path / "blank.png")
    result = palmgate("inspect", tmp_path / "blank.png", "--out", tmp_path / "out.png", *cut)
    reason = palmgate("identify", "--json", tmp_path / "blank.png", *cut).lines[0]["reason"]
    assert result.status == 1
    assert f"advice\t{reason}" in result.out
    assert shows(tmp_path / "out.png", stages.CHOSEN) == has_roi


def test_the_frame_is_never_overwritten(palmgate, hands, tmp_path):
    file = shutil.copy(hands.probe(0), tmp_path / "frame.png")
    assert palmgate("inspect", file, "--out", file).status == 2
    assert file.read_bytes() == hands.probe(0).read_bytes()


def test_a_file_that_is_no_picture_is_never_overwritten(palmgate, hands, tmp_path):
    key = tmp_path / "gallery.key"
    key.write_bytes(b"precious")
    assert palmgate("inspect", hands.probe(0), "--out", key).status == 2
    assert key.read_bytes() == b"precious"


def test_a_bad_file_is_bad_input(palmgate, tmp_path):
    result = palmgate("inspect", tmp_path / "absent.png")
    assert (result.status, result.out) == (2, "")
    assert "bad_file" in result.err
