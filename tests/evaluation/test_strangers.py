import json

import pytest

from edge.evaluation import strangers
from edge.recognition.matching.threshold import threshold
from tests.hands import HandFiles


@pytest.fixture
def palm_set(tmp_path):
    files = HandFiles(tmp_path)
    rows = [
        f"{files.probe(hand, pose=pose).name},{hand},{role}\n"
        for hand in range(4)
        for pose, role in enumerate(("enrol", "probe"))
    ]
    (tmp_path / "manifest.csv").write_text("path,palm,role\n" + "".join(rows))
    return tmp_path


def test_the_tail_is_of_every_pair_of_different_palms(palm_set, capsys):
    strangers.tail(palm_set)
    tail = json.loads(capsys.readouterr().out)
    assert tail["pairs"] == 12
    assert 0.2 < tail["1 in 10"] <= tail["highest"] < threshold(1e-5, 1)


def test_members_are_found_among_mirrored_blends_of_themselves(palm_set, capsys):
    strangers.crowd(palm_set, [300])
    found = {"probes": 4, "lost_by_scan": 0, "turned_away": 0, "wrong_accepts": 0}
    assert list(map(json.loads, capsys.readouterr().out.splitlines())) == [
        {"distractors": n, **found} for n in (0, 300)
    ]
