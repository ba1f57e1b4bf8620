"""Recognition inside one process, in processor time."""

import sys
from collections.abc import Iterator, Mapping, Sequence
from itertools import chain

import numpy as np

from edge.core.config import Config
from edge.core.event import EventType
from edge.core.reasons import Advice
from edge.diagnostics.bench.galleries import Site
from edge.diagnostics.bench.plan import LARGE_PALMS, USUAL_PALMS, Group
from edge.diagnostics.bench.population import SAMPLES, Cast, Visitor
from edge.diagnostics.bench.rows import Row
from edge.diagnostics.bench.stopwatch import Timing, clock_ms, processor_ms, sample, time_calls
from edge.recognition.arrays import Array
from edge.recognition.capture import acquire, hand_in
from edge.recognition.matching import cascade, scan
from edge.recognition.matching.line_field import LineField
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.template import Templates
from edge.recognition.published import methods
from edge.recognition.published.collaborative import Collaborative
from edge.recognition.published.curvature import curvatures
from edge.recognition.published.fusion import fusion_features
from edge.recognition.published.ldp import ldp_features
from edge.system.clock import Clock
from firmware_bridge.frame import Modality

FUSION_SAMPLES = 4000
LDP_MS, FUSION_FEATURES_MS, FUSION_MS = 0.35, 2, 4.5
DECISION_MS = {
    (Modality.IMAGE, USUAL_PALMS): 3.6,
    (Modality.IMAGE, LARGE_PALMS): 12,
    (Modality.DEPTH, USUAL_PALMS): 6.5,
}


def features(casts: Mapping[Modality, Cast], repeats: int) -> Iterator[Row]:
    ldp = time_calls(ldp_features, _pixels(casts[Modality.IMAGE]), repeats)
    yield ldp.row(Group.FEATURES, "LDP features", LDP_MS)
    fused = time_calls(_fusion_features, _pixels(casts[Modality.DEPTH]), repeats)
    yield fused.row(Group.FEATURES, "ST + SIC + MSMCC features", FUSION_FEATURES_MS)


def fusion(cast: Cast, repeats: int) -> Iterator[Row]:
    templates = [*chain.from_iterable(cast.crowd(FUSION_SAMPLES // SAMPLES + 1, seed=0))][:FUSION_SAMPLES]
    classifier = Collaborative(Templates(templates).counts(), np.arange(FUSION_SAMPLES) // SAMPLES)
    timing = time_calls(lambda depth: classifier.scores(_fusion_features(depth)[None]).argmax(), _pixels(cast), repeats)
    yield timing.row(Group.FUSION, f"Fusion method against {FUSION_SAMPLES:,} samples, features included", FUSION_MS)


def decisions(site: Site, repeats: int) -> Iterator[Row]:
    modality, rate, tally = site.cast.modality, Config().false_accept_rate, Tally()

    def decide(visitor: Visitor) -> None:
        tally.check(visitor, cascade.identify(acquire(visitor.frame), site.gallery, rate).person)

    site.gallery.refresh()
    for role, visitors in site.cast.rois.items():
        timing, work = time_calls(decide, visitors, repeats), f"{modality.title()} RoI to decision, {site}, {role}"
        yield timing.row(Group.DECISION, work, DECISION_MS.get((modality, site.palms)), tally.take_note())


class Tally:
    """A quick wrong decision is no result, so a row says if it has any."""

    def __init__(self) -> None:
        self._wrong = 0

    def check(self, visitor: Visitor, admitted: str | None) -> None:
        self._wrong += admitted != visitor.person

    def take_note(self) -> str:
        wrong, self._wrong = self._wrong, 0
        return f"wrong decisions: {wrong}" if wrong else ""


def stages(site: Site, repeats: int) -> Iterator[Row]:
    """The steps of a decision, one at a time."""
    modality, gallery = site.cast.modality, site.gallery
    frames, rois = ([visitor.frame for visitor in visits["members"]] for visits in (site.cast.frames, site.cast.rois))
    captures = list(map(acquire, rois))
    queries = [scan.queries(LineField(capture.relief)) for capture in captures]
    shortlists = [gallery.shortlist(modality, each, cascade.SHORTLIST) for each in queries]
    cases = range(len(rois))

    def rank(case: int) -> None:
        counts = Templates([template for palm in shortlists[case] for template in palm.templates]).counts()
        classifier = methods.classifier(modality, counts, np.arange(len(counts)) // SAMPLES)
        classifier.scores(methods.features(captures[case].relief.roi)[None])

    def glance(case: int) -> float:
        probe, finalists = Probe(captures[case], None), shortlists[case][: cascade.FINALISTS_BY_SCAN]
        return processor_ms(lambda: probe.glance([palm.templates[0] for palm in finalists]))

    ids = [[palm.id for palm in shortlist] for shortlist in shortlists]
    timings: dict[str, Timing] = {
        "find the hand in a 640×480 frame": time_calls(hand_in, frames, repeats),
        "cut the RoI and judge its quality": time_calls(acquire, rois, repeats),
        "line field and scan queries": time_calls(lambda each: scan.queries(LineField(each.relief)), captures, repeats),
        f"scan {site}": time_calls(lambda each: gallery.scan(modality, each, cascade.SHORTLIST), queries, repeats),
        f"read and decrypt {cascade.SHORTLIST} palms": time_calls(gallery.read_palms, ids, repeats),
        "published method on the shortlist": time_calls(rank, cases, repeats),
        f"verifier's glance at {cascade.FINALISTS_BY_SCAN} palms": sample(glance, cases, repeats),
    }
    for stage, timing in timings.items():
        yield timing.row(Group.STAGES, f"{modality.title()} stage: {stage}")


def durable_write(site: Site, repeats: int) -> Iterator[Row]:
    events, stamp = site.gallery.store.events, Clock(Config(), site.folder).stamp()
    timing = sample(lambda why: clock_ms(lambda: events.append(stamp, EventType.DENY, why)), [Advice.NO_PALM], repeats)
    events.mark_delivered(sys.maxsize)  # or a later daemon would have to send them
    yield timing.row(Group.STAGES, "Stage: the event's durable write")


def _fusion_features(depth: Array) -> Array:
    return fusion_features(*curvatures(depth))


def _pixels(cast: Cast) -> Sequence[Array]:
    return [visitor.frame.pixels for visitor in cast.rois["strangers"]]
