"""Run a protocol's experiments, and gather the figures."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

from edge.core.errors import PalmgateError
from edge.evaluation import metrics
from edge.evaluation.choices import Method, Protocol
from edge.evaluation.protocols import Experiment, experiments
from edge.evaluation.rates import Rate
from edge.evaluation.sets import Layout, PalmSet
from edge.evaluation.trial import Matcher, Trial, non_mated


@dataclass(frozen=True, slots=True)
class ClosedSet:
    """One experiment with every palm in the gallery. Its rates are pooled over its draws."""

    name: str
    draws: int
    gallery_size: int
    rank1: Rate
    published_rank1: float | None
    eer: Rate | None
    failure_to_acquire: Rate
    failure_to_enrol: Rate
    reasons: dict[str, int]  # of the failures to acquire
    ablations: dict[str, Rate]  # rank-1


@dataclass(frozen=True, slots=True)
class OpenSet:
    """The last experiment again, with each half of the palms in turn as members and the rest as strangers."""

    gallery_size: int
    operating_points: list[metrics.OperatingPoint]
    door: metrics.DoorResult | None


@dataclass(frozen=True, slots=True)
class Results:
    """What `--json` prints. The three bare rates are the last experiment's, in percent."""

    set: str
    layout: Layout
    method: Method
    protocol: Protocol
    rank1: float
    eer: float | None
    failure_to_acquire: float
    experiments: list[ClosedSet]
    open_set: OpenSet | None  # None if the set has no second palm to be the stranger


@dataclass(frozen=True, slots=True)
class Evaluation:
    results: Results
    whole: Trial  # of the last experiment
    halves: list[Trial]


def evaluate(
    palm_set: PalmSet,
    matcher: Matcher,
    method: Method,
    protocol: Protocol,
    fpirs: Sequence[float],
    *,
    keep_scores: bool = False,
) -> Evaluation:
    closed_sets = []
    planned = experiments(palm_set, method, protocol)
    planned[-1].splits[0] = replace(planned[-1].splits[0], keeps_scores=keep_scores)
    for experiment in planned:
        trials, halves = _run(matcher, experiment, with_halves=experiment is planned[-1])
        closed_sets.append(_closed_set(experiment, trials))
    whole, last = trials[0], closed_sets[-1]
    open_set = None
    if non_mated(halves):
        points = [metrics.operating_point(halves, fpir) for fpir in fpirs]
        open_set = OpenSet(max(len(half.gallery) for half in halves), points, metrics.door_result(halves))
    results = Results(
        str(palm_set.path),
        palm_set.layout,
        method,
        protocol,
        last.rank1.percent,
        last.eer.percent if last.eer else None,
        last.failure_to_acquire.percent,
        closed_sets,
        open_set,
    )
    return Evaluation(results, whole, halves)


def _run(matcher: Matcher, experiment: Experiment, *, with_halves: bool) -> tuple[list[Trial], list[Trial]]:
    """A trial for each draw, and those of the halves of the last."""
    trials = []
    for draw, split in enumerate(experiment.splits, 1):
        parts = {f"half {number} of 2": half for number, half in enumerate(split.halves() if with_halves else (), 1)}
        trial, *halves = matcher.run({f"{experiment.name} ({draw} of {len(experiment.splits)})": split, **parts})
        if not trial.gallery:
            [(reason, _)] = Counter(trial.not_enrolled.values()).most_common(1)
            raise PalmgateError(f"no palm could be enrolled, most often for {reason}: {reason.explanation}")
        trials.append(trial)
    return trials, halves


def _closed_set(experiment: Experiment, trials: list[Trial]) -> ClosedSet:
    reasons = Counter(str(search.reason) for trial in trials for search in trial.searches if not search.acquired)
    return ClosedSet(
        experiment.name,
        len(trials),
        max(len(trial.gallery) for trial in trials),
        metrics.rank1(trials),
        experiment.published,
        metrics.equal_error(trials),
        metrics.failure_to_acquire(trials),
        metrics.failure_to_enrol(trials),
        dict(reasons.most_common()),
        metrics.ablations(trials),
    )
