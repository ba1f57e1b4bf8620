import shutil

import numpy as np
import pytest
from PIL import Image

from firmware_bridge.companions import ShapeSource, companions
from firmware_bridge.files import read_frame
from firmware_bridge.frame import Modality
from firmware_bridge.simulator import Sheet, SimulatedHand

ADA = SimulatedHand(0)
OPTIONS = {
    ShapeSource.DEPTH: ("--hand-check", "depth", "--depth-unit", 0.01, "--focal-length", 212.5),
    ShapeSource.LAMPS: ("--hand-check", "lamps"),
}


def save(hand, pose, source, path):
    frame = hand.frame(Modality.IMAGE, pose, shape=source)
    extra = [frame.depth.pixels] if frame.depth else [*frame.lamps.lit, frame.lamps.dark]
    path.parent.mkdir(exist_ok=True)
    for pixels, file in zip([frame.pixels, *extra], [path, *companions(path, [source])], strict=True):
        Image.fromarray(pixels).save(file, compress_level=1)


@pytest.fixture(scope="module", params=ShapeSource)
def shown(request, tmp_path_factory):
    """A sample to enrol; then the hand, its print, and the hand less one file."""
    folder, source = tmp_path_factory.mktemp("shown"), request.param
    save(ADA, 1, source, folder / "enrol" / "1.png")
    for name, hand in (("a", ADA), ("b", ADA.printed(Sheet.BENT)), ("c", ADA)):
        save(hand, 3, source, folder / "probes" / f"{name}.png")
    companions(folder / "probes" / "c.png", [source])[-1].unlink()
    return folder, OPTIONS[source]


def test_identify_names_nobody_for_a_print_or_a_missing_file(palmgate, shown):
    folder, options = shown
    assert palmgate("enroll", "ada", *(folder / "enrol").iterdir(), *options).status == 0
    result = palmgate("identify", "--json", *sorted((folder / "probes").iterdir()), *options)
    decisions = [(line["reason"], line["person"]) for line in result.lines]
    assert (result.status, decisions) == (1, [("match", "ada"), ("not_a_hand", None), ("bad_file", None)])
    assert "png: the file does not exist" in result.err


def test_enroll_refuses_a_print(palmgate, shown):
    folder, options = shown
    result = palmgate("enroll", "ada", folder / "probes" / "b.png", *options)
    assert (result.status, "not_a_hand" in result.err, palmgate("list").out) == (1, True, "")


def test_a_replay_logs_whose_picture_it_was(palmgate, spawn, shown):
    folder, options = shown
    palmgate("enroll", "ada", folder / "enrol" / "1.png", *options)
    replay = spawn("run", "--replay", folder / "probes", *options)
    assert replay.status() == 0
    assert replay.out == "a.png\taccept\tmatch\tada\nb.png\tdeny\tnot_a_hand\tada\nc.png\tdeny\tbad_file\t-\n"


def test_evaluate_counts_a_refused_shape_as_turned_away(palmgate, shown, tmp_path):
    folder, options = shown
    shutil.copytree(folder, tmp_path / "set")
    source = ShapeSource(options[1])
    save(SimulatedHand(1), 1, source, tmp_path / "set" / "enrol" / "2.png")
    save(SimulatedHand(1), 3, source, tmp_path / "set" / "probes" / "d.png")
    rows = ["enrol/1.png,ada,enrol", "enrol/2.png,ben,enrol", "probes/b.png,ada,probe", "probes/d.png,ben,probe"]
    (tmp_path / "set" / "manifest.csv").write_text("\n".join(["path,palm,role", *rows]))
    checked, plain = (palmgate("evaluate", tmp_path / "set", "--json", *each).lines[0] for each in (options, ()))
    assert (checked["rank1"], checked["experiments"][0]["reasons"], plain["rank1"]) == (50, {"not_a_hand": 1}, 100)


def test_inspect_draws_the_height_map_and_says_what_is_wrong(palmgate, shown, tmp_path):
    folder, options = shown
    sheet = folder / "probes" / "b.png"
    assert palmgate("inspect", sheet, "--out", tmp_path / "plain.png").status == 0
    result = palmgate("inspect", sheet, "--out", tmp_path / "checked.png", *options)
    assert (result.status, "bent as a sheet bends" in result.out) == (1, True)
    with Image.open(tmp_path / "plain.png") as plain, Image.open(tmp_path / "checked.png") as checked:
        assert checked.width > plain.width


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (("--hand-check", "depth"), "--hand-check depth needs --depth-unit"),
        (("--hand-check", "depth", "--depth-unit", 1), "needs one of --pixel-pitch and --focal-length"),
        (("--hand-check", "lamps", "--depth-unit", 1), "--depth-unit needs --depth"),
        (("--hand-check", "lamps", "--depth"), "does not go with --depth"),
    ],
)
def test_options_that_do_not_fit_are_refused(palmgate, options, message):
    result = palmgate("identify", "a.png", *options)
    assert (result.status, message in result.err) == (2, True)


def test_sixteen_bit_lamp_frames_share_one_scale(tmp_path):
    picture = tmp_path / "a.png"
    files = [picture, *companions(picture, [ShapeSource.LAMPS])]
    for file, level in zip(files, (4000, 4000, 1000, 2000, 200), strict=True):
        Image.fromarray(np.full((16, 16), level, np.uint16)).save(file)
    lamps = read_frame(picture, hand_check=ShapeSource.LAMPS).lamps
    assert [each[0, 0] >> 4 for each in (*lamps.lit, lamps.dark)] == [4000, 1000, 2000, 200]
