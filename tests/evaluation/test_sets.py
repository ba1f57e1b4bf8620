"""Manifests, the public databases' layouts, and the papers' protocols on them."""

from collections import Counter
from pathlib import Path

import pytest

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.evaluation.choices import Method, Protocol
from edge.evaluation.protocols import default_protocol, experiments
from edge.evaluation.sets import LabelledSample, Layout, PalmSet, read_set


def touch(folder, *names):
    for name in names:
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()


def labels(palm_set):
    return [(sample.path.name, sample.palm, sample.visit) for sample in palm_set.samples]


def test_a_manifest_is_found_by_its_folder_or_its_name_and_spare_rows_are_left_out(tmp_path):
    (tmp_path / "manifest.csv").write_text("Role,path,palm\nenrol,a/1.png,007\nspare,2.png,007\nProbe,3.png,7\n")
    expected = [LabelledSample(tmp_path / "a/1.png", "007", 1), LabelledSample(tmp_path / "3.png", "7", 2)]
    assert read_set(tmp_path).samples == read_set(tmp_path / "manifest.csv").samples == expected


@pytest.mark.parametrize(
    ("row", "message"),
    [("b.png,1,test", "enrol, probe or spare"), ("b.png,,probe", "blank"), ("x/../a.png,1,probe", "listed twice")],
)
def test_a_bad_manifest_row_is_named(tmp_path, row, message):
    (tmp_path / "manifest.csv").write_text(f"path,palm,role\na.png,1,enrol\n{row}\n")
    with pytest.raises(PalmgateError, match=f"line 3: .*{message}"):
        read_set(tmp_path)


def test_polyu_ii_is_read_through_nested_folders_in_any_letter_case(tmp_path):
    touch(tmp_path / "a/b", "PolyU_002_S_01.bmp", "POLYU_002_F_10.BMP", "c/polyu_002_f_9.bmp", "Thumbs.db")
    touch(tmp_path, "__MACOSX/._PolyU_002_S_01.bmp")
    found = read_set(tmp_path)
    assert found.layout is Layout.POLYU_II
    assert labels(found) == [
        ("polyu_002_f_9.bmp", "2", 1),
        ("POLYU_002_F_10.BMP", "2", 1),
        ("PolyU_002_S_01.bmp", "2", 2),
    ]


def test_polyu_3d_has_gaps_in_its_numbers_and_photographs_beside_its_depth(tmp_path):
    touch(tmp_path / "ROI", "Sub3D/Sub3D_II_13_0.dat", "Sub3D/Sub3D_I_13_9.DAT", "Sub3D/Sub3D_I_2_0.dat")
    touch(tmp_path / "ROI", "Sub2D/Sub2D_I_2_0.bmp")
    found = read_set(tmp_path)
    assert found.layout is Layout.POLYU_3D
    assert labels(found) == [("Sub3D_I_2_0.dat", "2", 1), ("Sub3D_I_13_9.DAT", "13", 1), ("Sub3D_II_13_0.dat", "13", 2)]


@pytest.mark.parametrize("suffix", ["bmp", "tiff"])
def test_tongji_has_ten_consecutive_files_to_a_palm(tmp_path, suffix):
    names = ["session1/00001", "session1/00010", "session1/00011", "Session2/00020", "Session2/06000"]
    touch(tmp_path / "ROI", *(f"{name}.{suffix}" for name in names))
    found = read_set(tmp_path)
    assert found.layout is Layout.TONGJI
    assert [label[1:] for label in labels(found)] == [("1", 1), ("1", 1), ("2", 1), ("2", 2), ("600", 2)]


def test_linked_folders_are_followed_once(tmp_path):
    touch(tmp_path, "disk/PolyU_001_F_01.bmp", "set/readme")
    (tmp_path / "set/files").symlink_to(tmp_path / "disk")
    (tmp_path / "disk/loop").symlink_to(tmp_path / "set")
    assert len(read_set(tmp_path / "set").samples) == 1


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (["hand.png"], "no manifest.csv"),
        (["ROI/session1/00001.bmp", "whole/session1/00001.tiff"], "the same sample"),
        (["PolyU_001_F_01.bmp", "Sub3D_I_1_0.dat"], "holds PolyU 3D and PolyU II"),
        (list("abcdefgh"), "holds over 7 files"),
    ],
)
def test_a_folder_that_is_not_one_database_is_refused(tmp_path, monkeypatch, names, message):
    monkeypatch.setattr(limits, "DATABASE_FILES", 7)
    touch(tmp_path, *names)
    with pytest.raises(PalmgateError, match=message):
        read_set(tmp_path)


def planned(layout, method, protocol=None, taken=10):
    samples = [LabelledSample(Path(f"{p}_{v}_{n}"), p, v) for p in "abc" for v in (1, 2) for n in range(taken)]
    palm_set = PalmSet(Path(), layout, samples)
    return experiments(palm_set, method, protocol or default_protocol(palm_set, method))


def names_of_a(samples):
    return [sample.path.name for sample in samples if sample.palm == "a"]


def test_the_ldp_paper_enrols_the_first_five_of_visit_1():
    same, later = planned(Layout.POLYU_II, Method.LDP_PNN)
    assert (same.published, later.published) == (95.41, 91.21)
    assert names_of_a(same.splits[0].enrolled) == names_of_a(later.splits[0].enrolled) == [f"a_1_{n}" for n in range(5)]
    assert names_of_a(same.splits[0].probes) == [f"a_1_{n}" for n in range(5, 10)]
    assert names_of_a(later.splits[0].probes) == [f"a_2_{n}" for n in range(10)]


def test_the_fusion_paper_draws_one_to_four_from_both_visits_ten_times():
    plan = planned(Layout.POLYU_3D, Method.FUSION_CR)
    assert plan == planned(Layout.POLYU_3D, Method.FUSION_CR)
    assert [each.published for each in plan] == [98.03, 99.65, 99.73, 99.82, 99.67]
    for count, experiment in enumerate(plan[:4], 1):
        assert len({tuple(split.enrolled) for split in experiment.splits}) == 10
        assert {sample.visit for split in experiment.splits for sample in split.enrolled} == {1, 2}
        for split in experiment.splits:
            assert Counter(sample.palm for sample in split.enrolled) == dict.fromkeys("abc", count)
            assert len({*split.enrolled, *split.probes}) == len(split.enrolled) + len(split.probes) == 60
    [visits] = plan[4].splits
    assert [sample.visit for sample in visits.enrolled + visits.probes] == [1] * 30 + [2] * 30


@pytest.mark.parametrize(
    "request_",
    [
        (Layout.TONGJI, Method.LDP_PNN, Protocol.LDP_PAPER),
        (Layout.MANIFEST, Method.FUSION_CR, Protocol.FUSION_PAPER),
        (Layout.POLYU_3D, Method.CASCADE, None),
        (Layout.POLYU_II, Method.LDP_PNN, Protocol.VISITS),
    ],
)
def test_published_figures_stand_only_beside_the_papers_own_experiment(request_):
    assert {experiment.published for experiment in planned(*request_)} == {None}


def test_an_experiment_with_no_probe_is_refused():
    with pytest.raises(PalmgateError, match="rest of visit 1"):
        planned(Layout.POLYU_II, Method.LDP_PNN, taken=5)


def test_polyu_2d_and_iitd_rois_are_taken_from_beside_their_other_form_when_asked(tmp_path):
    touch(tmp_path / "polyu", "Sub3D/Sub3D_I_2_0.dat", "Sub2D/Sub2D_I_2_0.bmp")
    assert [read_set(tmp_path / "polyu", method).samples[0].path.suffix for method in Method] == [
        ".dat",
        ".bmp",
        ".dat",
    ]
    touch(tmp_path / "iitd", "Left Hand/001_1.JPG", "Segmented/Left/001_1.bmp")
    assert [read_set(tmp_path / "iitd", wants_rois=each).layout for each in (False, True)] == [
        Layout.IITD,
        Layout.IITD_ROIS,
    ]
