"""From a whole gallery to the few palms that are worth verifying: the scan narrows, and the published method ranks."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.matching import scan
from edge.recognition.matching.fixed_pattern import FixedPattern
from edge.recognition.matching.probe import RoiView
from edge.recognition.matching.template import Template, Templates
from edge.recognition.published import methods
from firmware_bridge.frame import Modality

SHORTLIST = 16
FINALISTS_BY_SCAN = 5
PALMS_A_SHORTLIST = 20_000  # for each so many palms the scan keeps another shortlist, and one more finalist


@dataclass(frozen=True, slots=True, eq=False)
class Palm:
    id: int
    person: str
    templates: Sequence[Template]


class Palms(Protocol):
    """What recognition asks of a gallery."""

    def count(self, modality: Modality) -> int: ...

    def shortlist(self, modality: Modality, queries: Array, size: int) -> Sequence[Palm]:
        """At most `size` palms with the highest `scan.close_similarities`, best first."""

    def pattern(self, camera: str) -> FixedPattern | None: ...


class Finalists(NamedTuple):
    """Each palm has its likeliest sample first."""

    palms: Sequence[Palm]  # the scan's favourite first
    lead: float = 1  # the favourite's, in similarity, over the last of a full shortlist


class Ranking:
    """Palms in the order of their samples' close similarity to a probe."""

    def __init__(self, palms: Sequence[Palm]) -> None:
        self._palms = palms
        self._samples = [(index, template) for index, palm in enumerate(palms) for template in palm.templates]
        self._sketches = scan.packed(Templates([template for _, template in self._samples]).sketches())

    def best(self, queries: Array, size: int | None = None) -> tuple[list[Palm], list[float]]:
        """The palms, each with its likeliest sample first, and that sample's similarity."""
        scores = scan.close_similarities(queries, self._sketches)
        order = np.argsort(-scores)
        ranked: dict[int, tuple[float, list[Template]]] = {}
        for sample, score in zip(order.tolist(), scores[order].tolist(), strict=True):
            index, template = self._samples[sample]
            ranked.setdefault(index, (score, []))[1].append(template)
        top = [(self._palms[index], *found) for index, found in ranked.items()][:size]
        return [Palm(palm.id, palm.person, own) for palm, _, own in top], [score for _, score, _ in top]


def finalists(view: RoiView, palms: Palms, by_scan: int = FINALISTS_BY_SCAN) -> Finalists:
    """They always include the best palm of a second person, and the published method's winner."""
    modality, queries = view.field.roi.modality, view.queries
    extra = palms.count(modality) / PALMS_A_SHORTLIST
    shortlist = palms.shortlist(modality, queries, round(SHORTLIST * (1 + extra)))
    if not shortlist:
        return Finalists(())
    best, scores = Ranking(shortlist).best(queries, SHORTLIST)
    second_person = next((index for index, palm in enumerate(best) if palm.person != best[0].person), 0)
    chosen = {*range(by_scan + int(extra)), second_person, _published_winner(view, best)}
    lead = scores[0] - scores[-1] if len(best) == SHORTLIST else 1
    return Finalists([palm for index, palm in enumerate(best) if index in chosen], lead)


def _published_winner(view: RoiView, palms: Sequence[Palm]) -> int:
    samples = Templates([template for palm in palms for template in palm.templates]).counts()
    labels = np.repeat(np.arange(len(palms)), [len(palm.templates) for palm in palms])
    classifier = methods.classifier(view.field.roi.modality, samples, labels)
    return int(classifier.scores(view.features[None]).argmax())
