from dataclasses import replace

import numpy as np
import pytest

from edge.core.person import Person
from edge.core.reasons import Advice, Matching
from edge.gallery import candidate_vetting, enrolment
from edge.gallery.candidate_vetting import best_captures
from edge.gallery.enrolment import Candidate, Enroller
from edge.recognition.matching import cascade, fixed_pattern
from tests.hands import candidate, capture

RATE = 1e-5


def who(gallery, hand):
    return cascade.identify(capture(hand), gallery, RATE).person


def reasons(outcomes):
    return [outcome.refusal and outcome.refusal.reason for outcome in outcomes]


@pytest.mark.parametrize("batch", [1, 16])
def test_a_palm_earlier_in_the_same_table_counts_as_enrolled(gallery, batch, monkeypatch):
    monkeypatch.setattr(enrolment, "BATCH_PALMS", batch)
    outcomes = Enroller(gallery, RATE).enrol_all([candidate("a", 0), candidate("b", 0), candidate("c", 1)])
    assert reasons(outcomes) == [None, Matching.ALREADY_ENROLLED, None]
    assert [member.person.id for member in gallery.store.people.members()] == ["a", "c"]


@pytest.mark.parametrize("more", [0, 1])
def test_a_palm_enrolled_elsewhere_during_vetting_does_not_slip_in_twice(gallery, other, more, monkeypatch):
    refuse_if_taken = candidate_vetting.refuse_if_taken
    last = [None] * 3 * (1 + more)  # a search for each sample

    def search_while_a_rival_commits(*arguments):
        refuse_if_taken(*arguments)
        last.pop()
        if not last:
            monkeypatch.setattr(candidate_vetting, "refuse_if_taken", refuse_if_taken)
            assert Enroller(other, RATE).enrol(candidate("rival", 0)).samples == 3

    monkeypatch.setattr(candidate_vetting, "refuse_if_taken", search_while_a_rival_commits)
    outcomes = Enroller(gallery, RATE).enrol_all([candidate("a", 0), *[candidate("b", 1)] * more])
    assert reasons(outcomes) == [Matching.ALREADY_ENROLLED, *[None] * more]
    assert who(gallery, 0) == "rival"


def test_an_outcome_is_given_only_once_it_is_committed(gallery, other):
    for outcome in Enroller(gallery, RATE).enrol_all([candidate("a", 0), candidate("b", 1)]):
        assert other.store.people.get(outcome.person)


def test_replacing_with_two_palms_keeps_both_and_the_name(gallery):
    Enroller(gallery, RATE).enrol(candidate("a", 0, name="Zoë"))
    list(Enroller(gallery, RATE, replace=True).enrol_all([candidate("a", 1), candidate("a", 2)]))
    assert [who(gallery, hand) for hand in range(3)] == [None, "a", "a"]
    assert gallery.store.people.get("a") == Person("a", "Zoë")


def test_a_replacement_that_cannot_be_written_keeps_the_old_palm(gallery, monkeypatch):
    Enroller(gallery, RATE).enrol(candidate("a", 0))

    def fail(*_):
        raise InterruptedError

    monkeypatch.setattr(gallery.store.palms, "add", fail)
    with pytest.raises(InterruptedError):
        Enroller(gallery, RATE, replace=True).enrol(candidate("a", 1))
    assert who(gallery, 0) == "a"


def test_a_stray_sample_is_named_and_left_out(gallery):
    captures = {"stray": capture(1), **candidate("a", 0).captures}
    outcome = Enroller(gallery, RATE).enrol(Candidate("a", captures))
    assert outcome.samples == 3
    assert {label: why.reason for label, why in outcome.refused.items()} == {"stray": Matching.SAMPLES_DISAGREE}
    assert who(gallery, 1) is None


def test_the_best_ten_samples_are_kept_in_order():
    captures = {str(n): replace(capture(0), quality=n, advice=Advice.GLARE if n == 11 else None) for n in range(12)}
    assert list(best_captures(captures)) == [str(n) for n in range(1, 11)]


@pytest.mark.parametrize(("held_bytes", "palms_held"), [(10**9, 3), (1, 2)])
def test_the_first_palms_give_the_pattern_before_any_template_is_made(gallery, monkeypatch, held_bytes, palms_held):
    seen, vet_samples = [], candidate_vetting.vet_samples

    def estimate(palms):
        seen.append(len(list(palms)))
        return {capture(0).camera: fixed_pattern.FixedPattern(np.zeros_like(capture(0).hand.surface))}

    def vet(captures, pattern, rate):
        seen.append(pattern(capture(0).camera) is not None)
        return vet_samples(captures, pattern, rate)

    monkeypatch.setattr(fixed_pattern, "MOST_PALMS", 3)
    monkeypatch.setattr(fixed_pattern, "FEWEST_PALMS", 1)
    monkeypatch.setattr(fixed_pattern, "estimate_patterns", estimate)
    monkeypatch.setattr(enrolment, "HELD_BYTES", held_bytes)
    monkeypatch.setattr(candidate_vetting, "vet_samples", vet)
    outcomes = Enroller(gallery, RATE).enrol_all(candidate(str(hand), hand) for hand in range(4))
    assert reasons(outcomes) == [None] * 4
    assert seen == [palms_held, *[True] * 4]
