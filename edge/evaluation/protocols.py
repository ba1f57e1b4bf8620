"""Which samples are enrolled and which are probes, in each experiment of a protocol."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from edge.core.errors import PalmgateError
from edge.evaluation.choices import Method, Protocol
from edge.evaluation.sets import LabelledSample, Layout, PalmSet

# Rank-1 in percent. Zhou and Wang 2018, tables 1 and 2; Wang, Gai and Da 2020, table 4.
LDP_SAME_VISIT, LDP_NEXT_VISIT = 95.41, 91.21
FUSION_DRAWN = {1: 98.03, 2: 99.65, 3: 99.73, 4: 99.82}
FUSION_NEXT_VISIT = 99.67

LDP_ENROLLED = 5
FUSION_DRAWS = 10
_PAPERS = {
    (Layout.POLYU_II, Method.LDP_PNN): Protocol.LDP_PAPER,
    (Layout.POLYU_3D, Method.FUSION_CR): Protocol.FUSION_PAPER,
}


@dataclass(frozen=True, slots=True)
class Split:
    enrolled: list[LabelledSample]
    probes: list[LabelledSample]
    keeps_scores: bool = False  # every one, for export

    def halves(self) -> list["Split"]:
        """Two galleries of every other palm, so that each probe is once a member and once a stranger."""
        palms = sorted({sample.palm for sample in self.enrolled})
        halves = [set(palms[start::2]) for start in (0, 1) if palms[start::2]]
        return [Split([sample for sample in self.enrolled if sample.palm in half], self.probes) for half in halves]


@dataclass(frozen=True, slots=True)
class Experiment:
    name: str
    splits: list[Split]  # one for each random draw
    published: float | None = None  # only on the paper's own database, with its own method


def default_protocol(palm_set: PalmSet, method: Method) -> Protocol:
    return _PAPERS.get((palm_set.layout, method), Protocol.VISITS)


def experiments(palm_set: PalmSet, method: Method, protocol: Protocol) -> list[Experiment]:
    """The last one always enrols from visit 1 and probes with visit 2, as a door does."""
    first, second = ([sample for sample in palm_set.samples if sample.visit == visit] for visit in (1, 2))
    name = "enrol rows, probe rows" if palm_set.layout is Layout.MANIFEST else "visit 1, visit 2"
    name = name if palm_set.has_visits else "first half of each palm, the rest (no visits are marked)"
    planned = [Experiment(name, [Split(first, second)], FUSION_NEXT_VISIT)]
    if protocol is Protocol.LDP_PAPER:
        planned = _ldp_paper(first, second)
    elif protocol is Protocol.FUSION_PAPER:
        planned[:0] = [
            Experiment(f"{count} drawn, the rest", _draws(palm_set.samples, count), published)
            for count, published in FUSION_DRAWN.items()
        ]
    for experiment in planned:
        split = experiment.splits[0]
        if not {sample.palm for sample in split.enrolled} & {sample.palm for sample in split.probes}:
            raise PalmgateError(f"{palm_set.path}: no palm has both a sample to enrol and a probe ({experiment.name})")
    if protocol is _PAPERS.get((palm_set.layout, method)):
        return planned
    return [replace(experiment, published=None) for experiment in planned]


def by_palm(samples: Iterable[LabelledSample]) -> dict[str, list[LabelledSample]]:
    palms = defaultdict(list)
    for sample in samples:
        palms[sample.palm].append(sample)
    return palms


def _ldp_paper(first: list[LabelledSample], second: list[LabelledSample]) -> list[Experiment]:
    same_visit = _take_first(by_palm(first).values(), LDP_ENROLLED)
    return [
        Experiment(f"first {LDP_ENROLLED}, rest of visit 1", [same_visit], LDP_SAME_VISIT),
        Experiment(f"first {LDP_ENROLLED}, visit 2", [Split(same_visit.enrolled, second)], LDP_NEXT_VISIT),
    ]


def _draws(samples: list[LabelledSample], count: int) -> list[Split]:
    random = np.random.default_rng(count)
    palms = by_palm(samples).values()
    return [
        _take_first(([palm[index] for index in random.permutation(len(palm))] for palm in palms), count)
        for _ in range(FUSION_DRAWS)
    ]


def _take_first(palms: Iterable[list[LabelledSample]], count: int) -> Split:
    split = Split([], [])
    for palm in palms:
        split.enrolled.extend(palm[:count])
        split.probes.extend(palm[count:])
    return split
