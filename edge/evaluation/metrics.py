"""Accuracy in the terms of ISO/IEC 19795-1. A score passes a threshold only if it is strictly higher."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from edge.evaluation.rates import Rate, percent, rate
from edge.evaluation.trial import UNSCORED, Search, Trial, mated, non_mated
from edge.recognition.arrays import Array


@dataclass(frozen=True, slots=True)
class OperatingPoint:
    target_fpir: float  # in percent
    threshold: float | None  # None if any score will do
    fpir: Rate
    fnir: Rate


@dataclass(frozen=True, slots=True)
class DoorResult:
    threshold: float
    turned_away: Rate
    reasons: dict[str, int]
    strangers_admitted: Rate
    wrong_accepts: int  # strangers admitted, and members admitted as someone else


def rank1(trials: list[Trial]) -> Rate:
    """A failure to acquire or to enrol counts as a miss."""
    return rate((search.probe.palm, search.rank == 1) for search in mated(trials))


def ablations(trials: list[Trial]) -> dict[str, Rate]:
    searches = mated(trials)
    names = next((search.ablations for search in searches if search.ablations), {})
    return {name: rate((each.probe.palm, each.ablations.get(name, False)) for each in searches) for name in names}


def cumulative_match(trials: list[Trial], ranks: int) -> Array:
    """(ranks,) the share of mated searches whose mate is among the best 1, 2, ... `ranks`."""
    searches = mated(trials)
    found = np.array([search.rank for search in searches if search.rank], int)
    return np.asarray(np.bincount(found, minlength=ranks + 1)[1 : ranks + 1].cumsum() / len(searches))


def failure_to_acquire(trials: list[Trial]) -> Rate:
    return rate((search.probe.palm, not search.acquired) for trial in trials for search in trial.searches)


def failure_to_enrol(trials: list[Trial]) -> Rate:
    return rate((palm, palm in trial.not_enrolled) for trial in trials for palm in trial.members)


def comparison_scores(trials: list[Trial]) -> tuple[Array, Array]:
    """The mated and the non-mated scores of every probe that was acquired against every palm that was enrolled."""
    others = [search.non_mate_scores for trial in trials for search in trial.searches]
    return np.array([search.mate_score for search in _compared(trials)], np.float32), np.concatenate(others)


def identification_scores(trials: list[Trial]) -> tuple[Array, Array]:
    """What a threshold sees: each member's score if their own palm came first, and each stranger's best score."""
    members = [search.mate_score if search.rank == 1 else UNSCORED for search in mated(trials)]
    return np.array(members), np.array([search.rival_score for search in non_mated(trials)])


def trade_off(mates: Array, others: Array) -> tuple[Array, Array, Array]:
    """Rising thresholds, with the shares of `others` that pass and of `mates` that fail: the DET curve's corners."""
    thresholds = np.unique([UNSCORED, *mates, *np.nextafter(mates, UNSCORED), others.max()]).astype(mates.dtype)
    false_positives = 1 - np.searchsorted(np.sort(others), thresholds, "right") / len(others)
    return thresholds, false_positives, np.searchsorted(np.sort(mates), thresholds, "right") / len(mates)


def equal_error(trials: list[Trial]) -> Rate | None:
    """The least that the false match and false non-match rates can both be held to. None without both kinds."""
    mates, others = comparison_scores(trials)
    if not mates.size or not others.size:
        return None
    thresholds, false_matches, false_non_matches = trade_off(mates, others)
    worse = np.maximum(false_matches, false_non_matches)
    best = np.flatnonzero(worse == worse.min())[-1]
    missed = rate((search.probe.palm, search.mate_score <= thresholds[best]) for search in _compared(trials))
    equal = percent(worse[best])
    return Rate(equal, missed.low, max(missed.high, equal), missed.count, missed.of)


def operating_point(trials: list[Trial], fpir: float) -> OperatingPoint:
    """At the lowest threshold that lets through no more than `fpir` of the strangers' searches."""
    members, strangers = identification_scores(trials)
    allowed = min(int(round(fpir * len(strangers), 6)), len(strangers) - 1)
    threshold = float(np.sort(strangers)[-1 - allowed])
    return OperatingPoint(
        percent(fpir),
        threshold if threshold > UNSCORED else None,
        rate(zip(_palms(non_mated(trials)), strangers > threshold, strict=True)),
        rate(zip(_palms(mated(trials)), members <= threshold, strict=True)),
    )


def door_result(trials: list[Trial]) -> DoorResult | None:
    """What the door itself decided. None for a method that has no threshold."""
    thresholds = [trial.threshold for trial in trials if trial.threshold is not None]
    if not thresholds:
        return None
    reasons = Counter(
        "wrong_person" if search.admitted_as else str(trial.not_enrolled.get(search.probe.palm, search.reason))
        for trial in trials
        for search in mated([trial])
        if search.admitted_as != search.probe.palm
    )
    admitted = rate((search.probe.palm, search.admitted_as is not None) for search in non_mated(trials))
    return DoorResult(
        max(thresholds),
        rate((search.probe.palm, search.admitted_as != search.probe.palm) for search in mated(trials)),
        dict(reasons.most_common()),
        admitted,
        admitted.count + reasons["wrong_person"],
    )


def _compared(trials: list[Trial]) -> list[Search]:
    return [each for trial in trials for each in trial.searches if each.acquired and each.probe.palm in trial.columns]


def _palms(searches: list[Search]) -> list[str]:
    return [search.probe.palm for search in searches]
