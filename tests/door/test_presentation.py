from hypothesis import given, settings
from hypothesis import strategies as st

from edge.core.reasons import Advice, Matching, Reason
from edge.door.presentation import PATIENCE_SECONDS, CapturedSample, Presentation

RATE = 16


def stranger(film):
    """Show qualities or advice, failing every attempt. Gives the frames tried, the denial and its time."""
    presentation, tried = Presentation(0.0), []
    for n, frame in enumerate([*film, *[Advice.NO_HAND] * 200]):
        now = n / RATE
        presentation.see(frame if isinstance(frame, Reason) else CapturedSample(n, frame, now))
        if sample := presentation.attempt(now):
            tried.append(sample.capture)
            presentation.failed(Matching.UNKNOWN_PALM)
        if reason := presentation.denial(now):
            return tried, reason, now
    raise AssertionError("never decided")


def test_attempts_are_spread_over_a_hand_that_is_moving_in():
    assert stranger([n / 100 for n in range(100)]) == ([0, 8, 16, 24, 32], Matching.UNKNOWN_PALM, 2.0)


def test_best_frame_of_a_gap_is_the_one_tried():
    assert stranger([0.2, 0.3, 0.9, 0.4, Advice.BLURRED, 0.5])[0] == [0, 2]


def test_denial_without_a_usable_frame_gives_the_prevailing_advice():
    film = [Advice.NO_PALM] * 3 + [Advice.TOO_FAR] * 9 + [Advice.BLURRED] * 4
    assert stranger(film) == ([], Advice.TOO_FAR, PATIENCE_SECONDS)


def test_matcher_outranks_advice():
    assert stranger([Advice.TOO_FAR] * 20 + [0.5])[1] is Matching.UNKNOWN_PALM


def test_leaving_hand_gets_a_last_attempt_on_its_untried_frame():
    presentation = Presentation(0.0)
    presentation.see(CapturedSample("first", 0.1, 0.0))
    assert presentation.attempt(0.0).capture == "first"
    presentation.see(CapturedSample("second", 0.1, 0.05))
    assert presentation.attempt(0.05) is None
    presentation.end(0.3)
    assert presentation.attempt(0.3).capture == "second"


def test_stale_frame_is_never_tried():
    presentation = Presentation(0.0)
    presentation.see(CapturedSample("old", 1.0, 0.0))
    assert presentation.attempt(2.1) is None


@settings(derandomize=True, deadline=None, database=None)
@given(st.lists(st.floats(0, 1) | st.sampled_from([Advice.NO_HAND, Advice.GLARE]), max_size=150))
def test_any_visit_is_decided_in_time_on_few_distinct_frames(film):
    tried, _, when = stranger(film)
    assert len(set(tried)) == len(tried) <= 5
    assert when <= PATIENCE_SECONDS
