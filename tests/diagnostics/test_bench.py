"""The benchmark's parts: its limits, its reference and its galleries."""

import shutil
import sys
from types import SimpleNamespace

import numpy as np
import pytest

from edge.core.config import MqttSettings
from edge.core.errors import PalmgateError
from edge.diagnostics.bench import reference
from edge.diagnostics.bench.plan import Group, Plan
from edge.diagnostics.bench.population import Attempt, Population, Tally
from edge.diagnostics.bench.rows import BenchRow, markdown
from edge.diagnostics.bench.run import measure
from edge.diagnostics.bench.stopwatch import Timing, sample
from edge.recognition.matching.template import palm_vector
from edge.recognition.published.curvature import curvatures
from edge.recognition.published.fusion import fusion_features
from firmware_bridge.frame import Modality


@pytest.fixture(autouse=True)
def galleries(tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def test_a_time_limit_follows_the_reference_and_a_memory_limit_does_not():
    rows = [
        BenchRow(Group.DECISION, "Slow board", 15, "ms", 3.6, reference_ms=65),
        BenchRow(Group.DECISION, "Fast board", 2, "ms", 3.6, reference_ms=6.5),
        BenchRow(Group.DAEMON, "Memory", 1234.4, "MB", 200),
        BenchRow(Group.STAGES, "Stage", 0.123, reference_ms=13),
        BenchRow(Group.EVENT, "Skipped", None, note="why"),
    ]
    assert list(markdown(rows)) == [
        "| Work       | Measured | Limit here | Stated limit | Holds | Note |",
        "| ---------- | -------- | ---------- | ------------ | ----- | ---- |",
        "| Slow board | 15 ms    | 18 ms      | 3.6 ms       | yes   |      |",
        "| Fast board | 2 ms     | 1.8 ms     | 3.6 ms       | NO    |      |",
        "| Memory     | 1,234 MB | 200 MB     | 200 MB       | NO    |      |",
        "| Stage      | 0.12 ms  |            |              |       |      |",
        "| Skipped    |          |            |              |       | why  |",
    ]


def test_a_row_is_a_percentile_of_timings_that_go_round_the_items():
    assert sample(float, [3, 1], 5).milliseconds == [3, 1, 3, 1, 3]
    timing = Timing(list(range(101)), 13)
    assert timing.row(Group.EVENT, "").measured == 50
    assert timing.row(Group.EVENT, "", percentile=99).measured == 99


def test_the_reference_does_the_whole_work_of_the_fusion_features():
    depth = Population(Modality.DEPTH).unenrolled.captures[0].relief.roi.values
    plain, fast = reference.plain_features(depth.astype(float)), fusion_features(*curvatures(depth))
    assert plain.sum() == 3 * 120 * 120
    assert np.abs(plain - fast).sum() < 0.01 * plain.sum()


def test_the_distractors_are_varied_and_repeatable():
    population = Population(Modality.IMAGE)
    palms = list(population.distractors(300, seed=1))
    assert [len(palm) for palm in palms] == [3] * 300
    assert len({palm_vector(palm).tobytes() for palm in palms}) == 300
    assert len({template.to_bytes() for palm in palms for template in palm}) == 900
    assert [palm[0].to_bytes() for palm in population.distractors(300, seed=1)] == [
        palm[0].to_bytes() for palm in palms
    ]


def test_wrong_decisions_are_noted_on_their_own_row_alone():
    tally = Tally()
    for expected, admitted in (("a", "a"), (None, None), ("a", None), (None, "a"), ("a", "b")):
        tally.check(Attempt(None, expected), admitted)
    assert [tally.take_note(), tally.take_note()] == ["wrong decisions: 3", ""]


def test_without_any_broker_its_rows_say_what_to_install(monkeypatch):
    monkeypatch.setitem(sys.modules, "amqtt", None)
    rows = list(measure(Plan(frozenset({Group.EVENT, Group.CHANGE})), None, MqttSettings(), print))
    assert [(row.measured, row.holds, "palmgate[demo]" in row.note) for row in rows] == [(None, None, True)] * 2


def test_a_gallery_that_would_fill_the_card_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(shutil, "disk_usage", lambda _: SimpleNamespace(free=250_000_000))
    with pytest.raises(PalmgateError, match="needs 270 MB free"):
        list(measure(Plan(frozenset({Group.DECISION})), None, MqttSettings(), print))
    assert not list(tmp_path.iterdir())
