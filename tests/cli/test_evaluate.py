"""`palmgate evaluate` from end to end. Made-up palms prove the plumbing, and the real ones the figures."""

import base64
import json
import sys
from html.parser import HTMLParser

import cv2
import numpy as np
import pytest

from firmware_bridge.frame import Modality
from firmware_bridge.simulator import SimulatedHand


@pytest.fixture
def evaluate(palmgate):
    def run(*arguments, status=0):
        done = palmgate("evaluate", "--json", *arguments)
        assert done.status == status, done.err
        return json.loads(done.out)

    return run


def texture(palm, sample):
    own, noise = (np.random.default_rng(seed).normal(size=(128, 128)) for seed in ([palm], [palm, 1 + sample]))
    return cv2.GaussianBlur(own + 0.1 * noise, (0, 0), 2)


def write_roi(path, palm, sample):
    cv2.imwrite(str(path), (128 + 200 * texture(palm, sample)).clip(0, 255).astype(np.uint8))


def write_manifest(folder, rows):
    (folder / "manifest.csv").write_text("\n".join(["path,palm,role", *map(",".join, rows)]))


@pytest.fixture
def rois(tmp_path):
    rows = []
    for palm in range(4):
        for sample, role in enumerate(["enrol", "probe", "probe"]):
            write_roi(tmp_path / f"{palm}_{sample}.png", palm, sample)
            rows.append((f"{palm}_{sample}.png", f"<script>{palm}</script>$x^", role))
    write_manifest(tmp_path, rows)
    return tmp_path


class Page(HTMLParser):
    def __init__(self, path):
        super().__init__()
        self.tags, self.sources, self.text = set(), [], ""
        self.feed(path.read_text(encoding="utf-8"))

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)
        self.sources += [value for name, value in attributes if name in ("src", "href")]

    def handle_data(self, data):
        self.text += data


def test_one_command_sets_the_polyu_3d_table_beside_the_published_one(palmgate, tmp_path):
    for palm in (1, 2, 7):
        for sample in range(20):
            name = f"Sub3D_{'I' if sample < 10 else 'II'}_{palm}_{sample % 10}.dat"
            texture(palm, sample).astype("<f4").tofile(tmp_path / name)
    done = palmgate("evaluate", tmp_path, "--method", "fusion-cr", "--report", tmp_path / "r.html")
    lines = [" ".join(line.split()) for line in done.out.splitlines()]
    assert done.status == 0
    starts = [
        "1 drawn, the rest 3 10 × 57",
        "2 drawn, the rest 3 10 × 54",
        "3 drawn",
        "4 drawn",
        "visit 1, visit 2 3 30",
    ]
    for line, start, published in zip(lines[5:10], starts, [98.03, 99.65, 99.73, 99.82, 99.67], strict=True):
        assert line.startswith(start)
        assert f"to 100.00) {published}% 0.00%" in line
    assert "Enrolled, probes ST SIC MSMCC ST + SIC All three" in lines
    assert "visit 1, visit 2" + " 100.00%" * 5 in lines
    assert "99.67%" in Page(tmp_path / "r.html").text


def test_bad_probes_are_named_once_counted_as_misses_and_pictured(palmgate, rois):
    (rois / "0_1.png").write_bytes(b"")
    cv2.imwrite(str(rois / "1_1.png"), np.zeros((240, 320), np.uint8))
    write_roi(rois / "2_1.png", 3, 9)

    done = palmgate("evaluate", rois, "--method", "ldp-pnn", "--json", "--fpir", "0.5", "--report", rois / "r.html")

    results = json.loads(done.out)
    assert (done.status, done.err.count("0_1.png")) == (1, 1)
    assert (results["rank1"], results["failure_to_acquire"]) == (62.5, 25)
    assert results["experiments"][0]["reasons"] == {"bad_file": 1, "no_hand": 1}
    [point] = results["open_set"]["operating_points"]
    assert (results["open_set"]["gallery_size"], point["target_fpir"], point["fpir"]["of"]) == (2, 50, 6)
    page = Page(rois / "r.html")
    assert "script" not in page.tags
    assert "2_1.png, palm <script>2</script>$x^, rank" in page.text
    kinds = [source.partition(",")[0] for source in page.sources]
    assert set(kinds) == {"data:image/svg+xml;base64", "data:image/png;base64"}
    assert kinds.count("data:image/svg+xml;base64") == 5
    first_picture = base64.b64decode(page.sources[5].partition(",")[2])
    shown = cv2.imdecode(np.frombuffer(first_picture, np.uint8), cv2.IMREAD_GRAYSCALE)
    assert np.array_equal(shown, cv2.imread(str(rois / "2_1.png"), cv2.IMREAD_GRAYSCALE))


def test_a_single_palm_has_no_eer_and_no_strangers(evaluate, rois):
    write_manifest(rois, [("0_0.png", "a", "enrol"), ("0_1.png", "a", "probe")])
    results = evaluate(rois, "--method", "ldp-pnn", "--report", rois / "r.html")
    assert (results["rank1"], results["eer"], results["open_set"]) == (100, None, None)


def test_a_palm_that_cannot_be_enrolled_is_still_a_member(evaluate, rois):
    write_manifest(
        rois,
        [("0_0.png", "a", "enrol"), ("0_1.png", "a", "probe"), ("lost.png", "b", "enrol"), ("1_1.png", "b", "probe")],
    )
    results = evaluate(rois, "--method", "ldp-pnn", "--report", rois / "r.html", status=1)
    assert results["rank1"] == results["experiments"][0]["failure_to_enrol"]["percent"] == 50


def test_the_cascade_is_judged_by_the_doors_own_decisions(evaluate, tmp_path, state):
    rows = []
    for palm in range(4):
        for pose, role in enumerate(["enrol", "enrol", "probe"]):
            cv2.imwrite(str(tmp_path / f"{palm}_{pose}.png"), SimulatedHand(palm).frame(Modality.IMAGE, pose).pixels)
            rows.append((f"{palm}_{pose}.png", str(palm), role))
    rows[2] = ("0_2.png", "1", "probe")  # mislabelled, so the door must seem wrong both ways
    write_manifest(tmp_path, rows)

    results = evaluate(tmp_path, "--report", tmp_path / "r.html")

    door = results["open_set"]["door"]
    assert (results["method"], results["rank1"]) == ("cascade", 75)
    assert (door["reasons"], door["turned_away"]["of"]) == ({"unknown_palm": 1}, 4)
    assert (door["wrong_accepts"], door["strangers_admitted"]["percent"]) == (1, 25)
    assert not state.exists()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--method", "fusion-cr"], "read as image data, but fusion-cr takes depth"),
        (["--fpir", "1"], "--fpir is a share"),
        (["--fpir", "nan"], "--fpir is a share"),
        (["--report", "{set}/manifest.csv"], "must end in .html"),
        (["--report", "{set}/absent/r.html"], "cannot be written"),
        (["--depth", "--depth-unit", "1", "--pixel-pitch", "1"], "no palm could be enrolled, most often for bad_file"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(palmgate, rois, options, message):
    done = palmgate("evaluate", rois, *(option.format(set=rois) for option in options))
    assert (done.status, done.out) == (2, "")
    assert message in done.err


def test_only_the_report_needs_matplotlib(palmgate, rois, monkeypatch):
    monkeypatch.setitem(sys.modules, "matplotlib", None)
    assert palmgate("evaluate", rois, "--method", "ldp-pnn").status == 0
    done = palmgate("evaluate", rois, "--report", rois / "r.html")
    assert done.status == 2
    assert "palmgate[report]" in done.err


def test_ldp_pnn_has_its_reference_accuracy_on_real_palms(evaluate, real_palms):
    assert evaluate(real_palms / "tongji-roi", "--method", "ldp-pnn")["rank1"] == pytest.approx(85.4, abs=0.3)


def test_a_palm_that_the_whole_gallery_refuses_as_a_duplicate_is_a_member_of_its_half(evaluate, tmp_path):
    rows = [(f"{label}_{sample}.png", label, role) for label in "ab" for sample, role in enumerate(["enrol", "probe"])]
    for sample, (name, _, _) in enumerate(rows):
        skin = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(150, 150)), (0, 0), 2)[5 * sample :, 4 * sample :]
        cv2.imwrite(str(tmp_path / name), (128 + 90 * skin[:128, :128]).astype(np.uint8))
    write_manifest(tmp_path, rows)
    results = evaluate(tmp_path)
    door = results["open_set"]["door"]
    assert (results["experiments"][0]["gallery_size"], door["reasons"], door["wrong_accepts"]) == (1, {}, 2)
