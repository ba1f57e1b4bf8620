import os

import pytest

from firmware_bridge.frame import Modality
from tests.hands import INPUT_OPTIONS


def people(palmgate):
    lines = palmgate("list", "--json").lines
    return {line["person"]: (line["name"], line["palms"], line["samples"]) for line in lines}


def who(palmgate, *files):
    return [line["person"] for line in palmgate("identify", "--json", *files).lines]


def table(tmp_path, *lines):
    path = tmp_path / "people.csv"
    path.write_text("\n".join(lines), "utf-8-sig")
    return path


def test_enrolling_again_adds_a_palm_in_either_modality(palmgate, hands):
    first = palmgate("enroll", "007", "--name", "Zoë", *hands.samples(0))
    assert (first.status, first.out, first.err) == (0, "Enrolled 007 with 3 samples.\n", "")
    assert palmgate("enroll", "007", *hands.samples(1)).status == 0
    assert palmgate("enroll", "007", *hands.samples(0, Modality.DEPTH), *INPUT_OPTIONS[Modality.DEPTH]).status == 0
    assert palmgate("list").out == "007\tZoë\t3 palms\t9 samples\tdepth, image\n"
    assert who(palmgate, hands.probe(0), hands.probe(1)) == ["007", "007"]


def test_replace_swaps_only_once_the_new_palm_has_passed(palmgate, hands):
    palmgate("enroll", "a", *hands.samples(0))
    refused = palmgate("enroll", "a", "--replace", hands.probe(1), hands.probe(2))
    assert (refused.status, refused.out) == (1, "")
    assert "samples_disagree" in refused.err
    assert who(palmgate, hands.probe(0), hands.probe(1)) == ["a", None]
    assert palmgate("enroll", "a", "--replace", *hands.samples(1)).status == 0
    assert who(palmgate, hands.probe(0), hands.probe(1)) == [None, "a"]


def test_a_bad_file_is_reported_and_the_other_samples_go_in(palmgate, hands, tmp_path):
    result = palmgate("enroll", "a", tmp_path / "absent.png", *hands.samples(0))
    assert result.status == 1
    assert "absent.png for a: bad_file" in result.err
    assert people(palmgate) == {"a": (None, 1, 3)}


def test_nobody_is_stored_without_a_palm(palmgate, tmp_path):
    assert palmgate("enroll", "a", tmp_path / "absent.png").status == 1
    assert people(palmgate) == {}


def test_more_than_ten_samples_keeps_ten(palmgate, hands):
    result = palmgate("enroll", "a", *hands.samples(0, poses=range(11)))
    assert (result.status, result.err) == (0, "Keeping the best 10 of 11 samples for a.\n")
    assert people(palmgate) == {"a": (None, 1, 10)}


def test_a_table_groups_rows_by_person_and_palm(palmgate, hands, tmp_path):
    def windows(hand, pose):
        return os.path.relpath(hands.probe(hand, pose=pose), tmp_path).replace("/", "\\")

    palms = [('007;"=Zoë ""Z"" [/b]";left', 0), ("007;;Right", 1), ("7;;", 2)]
    rows = [f"{cells};{windows(hand, pose)}" for pose in range(3) for cells, hand in palms]
    result = palmgate("enroll", "--csv", table(tmp_path, "Staff", "Person;Name;Palm;Path", *rows))
    assert (result.status, result.err) == (0, "Enrolled 3 palms, with 0 refusals.\n")
    assert people(palmgate) == {"007": ('=Zoë "Z" [/b]', 2, 6), "7": (None, 1, 3)}


def test_refused_rows_and_people_are_reported_and_the_rest_go_in(palmgate, hands, tmp_path):
    rows = [
        f"a,Ann,{hands.probe(0, pose=0)}",
        f"a,Bob,{hands.probe(0, pose=1)}",
        f",,{hands.probe(1)}",
        "b,,",
        f"twin,,{hands.probe(0)}",
        f"c,,{hands.probe(2)}",
    ]
    result = palmgate("enroll", "--csv", table(tmp_path, "person,name,path", *rows))
    assert result.status == 1
    for cause in ("line 3: an earlier row", "line 4: a person's id", "line 5: the path", "twin: already_enrolled"):
        assert cause in result.err
    assert people(palmgate) == {"a": ("Ann", 1, 1), "c": (None, 1, 1)}


def test_a_broken_table_enrols_nobody(palmgate, hands, tmp_path, state):
    result = palmgate("enroll", "--csv", table(tmp_path, "person,path", f"a,{hands.probe(0)}", 'b,"unclosed'))
    assert (result.status, state.exists()) == (2, False)
    assert "line 3" in result.err


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ([], "PERSON"),
        (["a", "--csv", "t.csv"], "--csv takes no"),
        (["--csv", "absent.csv"], "absent.csv: No such file"),
        (["a\x1bb", "f.png"], "control characters"),
        (["a", "f.png", "--depth"], "--depth-unit"),
        (["a", "f.png", "--depth", "--depth-unit", 1], "--pixel-pitch"),
        (["a", "f.png", "--depth", "--depth-unit", 1, "--pixel-pitch", 1, "--focal-length", 1], "one of"),
        (["a", "f.png", "--depth", "--depth-unit", "nan", "--pixel-pitch", 1], "--depth-unit must"),
        (["a", "f.png", "--pixel-pitch", 1], "needs --depth"),
    ],
)
def test_bad_usage_makes_nothing(palmgate, state, arguments, cause):
    result = palmgate("enroll", *arguments)
    assert (result.status, result.out, state.exists()) == (2, "", False)
    assert cause in result.err


def test_a_table_is_checked_against_stored_cards_and_dates(palmgate, hands, tmp_path):
    palmgate("rules", "--csv", table(tmp_path, "person,card,valid_until", "ada,42,", "cy,,2030-01-01"))
    cells = {"bo": "0042,", "cy": ",2031-01-01", "ada": "43,", "di": "44,"}
    rows = [f"{person},{hands.samples(hand)[0]},{cells[person]}" for hand, person in enumerate(cells)]
    result = palmgate("enroll", "--csv", table(tmp_path, "person,path,card,valid_from", *rows))
    assert (result.status, "0042 belongs to ada" in result.err, "is after valid_until" in result.err) == (1, True, True)
    lines = palmgate("list", "--json").lines
    assert [(line["person"], line["card"], line["palms"]) for line in lines] == [
        ("ada", "43", 1),
        ("cy", None, 0),
        ("di", "44", 1),
    ]
