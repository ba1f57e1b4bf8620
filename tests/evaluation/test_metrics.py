"""The rates, on scores small enough to work out by hand, and the intervals against their theory."""

from pathlib import Path

import numpy as np
import pytest
from scipy import stats

from edge.core.reasons import Advice, Matching
from edge.evaluation import metrics
from edge.evaluation.failures import worst_failures
from edge.evaluation.protocols import Split
from edge.evaluation.rates import rate
from edge.evaluation.sets import LabelledSample
from edge.evaluation.trial import UNSCORED, Trial


def trial_of(gallery, searches, refused=""):
    """`searches` pairs each probe's palm with its scores, or with None if it was not acquired."""
    probes = [LabelledSample(Path(str(number)), palm, 2) for number, (palm, _) in enumerate(searches)]
    split = Split([LabelledSample(Path(palm), palm, 1) for palm in gallery + refused], probes)
    trial = Trial(split, list(gallery), dict.fromkeys(refused, Advice.BLURRED))
    for probe, (_, scores) in zip(probes, searches, strict=True):
        if scores is None:
            trial.add_failure(probe, Advice.NO_HAND)
        else:
            trial.add(probe, np.array(scores))
    return trial


@pytest.fixture
def mixed():
    members = [("a", [9, 1, 2]), ("b", [1, 4, 2]), ("c", [5, 3, 3]), ("c", [1, 1, UNSCORED]), ("a", None)]
    others = [("d", [1, 1, 1]), ("x", [6, 0, 0]), ("x", [0, 3, 0]), ("y", [0, 0, 2]), ("y", [1, 0, 0]), ("z", None)]
    return trial_of("abc", members + others, refused="d")


def test_ties_and_failures_to_acquire_or_enrol_all_count_against_rank_1(mixed):
    found = [rate_of([mixed]) for rate_of in (metrics.rank1, metrics.failure_to_acquire, metrics.failure_to_enrol)]
    assert [(each.count, each.of) for each in found] == [(2, 6), (2, 11), (1, 4)]
    assert metrics.cumulative_match([mixed], 3).tolist() == [2 / 6, 2 / 6, 3 / 6]


@pytest.mark.parametrize(("fpir", "threshold", "passed", "missed"), [(0, 6, 0, 5), (0.24, 6, 0, 5), (0.25, 3, 1, 4)])
def test_fnir_is_taken_where_fpir_does_not_pass_its_target(mixed, fpir, threshold, passed, missed):
    point = metrics.operating_point([mixed], fpir)
    assert point.threshold == threshold
    assert (point.fpir.count, point.fpir.of, point.fnir.count, point.fnir.of) == (passed, 4, missed, 6)


def test_the_door_counts_a_member_admitted_as_another_as_both_faults(mixed):
    mixed.threshold = 4.5
    for search, person in zip(mixed.searches, ["a", None, "a", None, None, None, "a"], strict=False):
        search.admitted_as, search.reason = person, search.reason or Matching.UNKNOWN_PALM
    door = metrics.door_result([mixed])
    assert door.reasons == {"unknown_palm": 2, "wrong_person": 1, "no_hand": 1, "blurred": 1}
    assert (door.turned_away.count, door.strangers_admitted.count, door.wrong_accepts) == (5, 1, 2)


def test_the_worst_failures_come_first(mixed):
    shown = {
        kind: [failure.samples[0][1].path.name for failure in failures]
        for kind, failures in worst_failures(mixed, [mixed]).items()
    }
    assert shown == {
        "Members missed": ["3", "5", "2"],
        "Probes not acquired": ["4"],
        "Strangers who came closest": ["6", "7", "8", "9"],
    }


def test_eer_of_two_normal_distributions_two_deviations_apart():
    scores = stats.norm.ppf((np.arange(2000) + 0.5) / 2000)
    equal = metrics.equal_error([trial_of("ab", [("a", [score + 2, score]) for score in scores])])
    assert equal.percent == pytest.approx(100 * stats.norm.cdf(-1), abs=0.05)


def test_eer_is_zero_when_scores_are_apart_and_undefined_with_one_palm():
    assert metrics.equal_error([trial_of("ab", [("a", [3, 1]), ("b", [2, 4])])]).percent == 0
    assert metrics.equal_error([trial_of("a", [("a", [3])])]) is None


@pytest.mark.parametrize("count", [0, 1, 30, 200])
def test_one_trial_a_palm_gives_the_clopper_pearson_interval(count):
    found = rate((str(palm), palm < count) for palm in range(200))
    exact = stats.binomtest(count, 200).proportion_ci()
    assert (found.low, found.high) == pytest.approx((100 * exact.low, 100 * exact.high), rel=0.04, abs=0.005)


def test_repeating_each_palms_outcome_buys_no_confidence():
    once = rate((str(palm), palm < 5) for palm in range(50))
    repeated = rate((str(palm), palm < 5) for palm in range(50) for _ in range(20))
    spread = rate((str(palm), probe < 2) for palm in range(50) for probe in range(20))
    assert once.percent == repeated.percent == spread.percent == 10
    assert (repeated.low, repeated.high) == pytest.approx((once.low, once.high))
    assert spread.high - spread.low < (once.high - once.low) / 2
