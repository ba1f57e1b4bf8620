"""Recognition inside one process, in processor time."""

import statistics
import sys
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from itertools import chain, cycle, islice

import numpy as np

from edge.core.config import Config
from edge.core.event import EventType
from edge.core.reasons import Advice
from edge.demo.site import SAMPLES
from edge.diagnostics.bench.galleries import FilledGallery
from edge.diagnostics.bench.plan import LARGE_PALMS, USUAL_PALMS, Group
from edge.diagnostics.bench.population import Attempt, Population, Tally
from edge.diagnostics.bench.rows import BenchRow
from edge.diagnostics.bench.stopwatch import Timing, clock_ms, processor_ms, sample, time_calls
from edge.library import gallery as library
from edge.recognition.arrays import Array
from edge.recognition.capture import acquire, hand_in
from edge.recognition.hand_check.check import check_hand
from edge.recognition.matching import cascade, scan
from edge.recognition.matching.finalists import FINALISTS_BY_SCAN, SHORTLIST
from edge.recognition.matching.line_field import LineField
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.template import Templates
from edge.recognition.published import methods
from edge.recognition.published.collaborative import Collaborative
from edge.recognition.published.curvature import curvatures
from edge.recognition.published.fusion import fusion_features
from edge.recognition.published.ldp import ldp_features
from edge.system.clock import Clock
from firmware_bridge.companions import ShapeSource
from firmware_bridge.frame import Frame, Modality
from firmware_bridge.simulator import SimulatedHand

FUSION_SAMPLES = 4000
LDP_MS, FUSION_FEATURES_MS, FUSION_MS = 0.35, 2, 4.5
HAND_CHECK_MS = 3
LIBRARY_RATIO = 1.1
DECISION_MS: dict[tuple[Modality, int], dict[str, float]] = {
    (Modality.IMAGE, USUAL_PALMS): {"members": 3.6, "strangers": 5},
    (Modality.IMAGE, LARGE_PALMS): {"members": 9, "strangers": 9},
    (Modality.DEPTH, USUAL_PALMS): {"members": 6.5, "strangers": 6.5},
}


def features(populations: Mapping[Modality, Population], repeats: int) -> Iterator[BenchRow]:
    ldp = time_calls(ldp_features, _pixels(populations[Modality.IMAGE]), repeats)
    yield ldp.row(Group.FEATURES, "LDP features", LDP_MS)
    fused = time_calls(_fusion_features, _pixels(populations[Modality.DEPTH]), repeats)
    yield fused.row(Group.FEATURES, "ST + SIC + MSMCC features", FUSION_FEATURES_MS)


def hand_checks(repeats: int) -> Iterator[BenchRow]:
    for source in ShapeSource:
        captures = [acquire(SimulatedHand(seed).frame(Modality.IMAGE, 0, shape=source)) for seed in range(3)]
        checks = [check_hand(capture) for capture in captures]
        note = "" if all(check and not check.flaw for check in checks) else "a hand failed the check"
        timing = time_calls(check_hand, captures, repeats)
        yield timing.row(Group.FEATURES, f"Hand check by {source}", HAND_CHECK_MS, note)


def fusion(population: Population, repeats: int) -> Iterator[BenchRow]:
    templates = [*chain.from_iterable(population.distractors(FUSION_SAMPLES // SAMPLES + 1, seed=0))][:FUSION_SAMPLES]
    classifier = Collaborative(Templates(templates).counts(), np.arange(FUSION_SAMPLES) // SAMPLES)
    timing = time_calls(
        lambda depth: classifier.scores(_fusion_features(depth)[None]).argmax(), _pixels(population), repeats
    )
    yield timing.row(Group.FUSION, f"Fusion method against {FUSION_SAMPLES:,} samples, features included", FUSION_MS)


def decisions(filled: FilledGallery, repeats: int) -> Iterator[BenchRow]:
    modality, rate, tally = filled.population.modality, Config().false_accept_rate, Tally()

    def decide(attempt: Attempt) -> None:
        tally.check(attempt, cascade.identify(acquire(attempt.frame), filled.gallery, rate).person)

    filled.gallery.refresh()
    for role, attempts in filled.population.rois.items():
        timing, work = time_calls(decide, attempts, repeats), f"{modality.title()} RoI to decision, {filled}, {role}"
        limit = DECISION_MS.get((modality, filled.palms), {}).get(role)
        yield timing.row(Group.DECISION, work, limit, tally.take_note())


def library_calls(filled: FilledGallery, repeats: int) -> Iterator[BenchRow]:
    """The same members' decisions through `palmgate.Gallery`, each beside the bare work."""
    rate, attempts = Config().false_accept_rate, filled.population.rois["members"]
    filled.gallery.refresh()
    with library.Gallery(filled.folder.path) as gallery:
        gallery.identify(attempts[0].frame.pixels)
        bare, called = [], []
        for frame in (attempt.frame for attempt in islice(cycle(attempts), repeats)):
            bare.append(processor_ms(partial(_decide, frame, filled, rate)))
            called.append(processor_ms(partial(gallery.identify, frame.pixels)))
    ratio = statistics.median(called) / statistics.median(bare)
    limit = LIBRARY_RATIO if filled.palms == USUAL_PALMS else None
    yield BenchRow(Group.DECISION, f"The library's `identify` against a bare decision, {filled}", ratio, "times", limit)


def _decide(frame: Frame, filled: FilledGallery, rate: float) -> None:
    cascade.identify(acquire(frame), filled.gallery, rate)


def stages(filled: FilledGallery, repeats: int) -> Iterator[BenchRow]:
    """The steps of a stranger's decision, one at a time."""
    modality, gallery = filled.population.modality, filled.gallery
    frames, rois = (
        [attempt.frame for attempt in attempts["strangers"]]
        for attempts in (filled.population.frames, filled.population.rois)
    )
    captures = list(map(acquire, rois))
    queries = [scan.queries(LineField(capture.relief)) for capture in captures]
    shortlists = [gallery.shortlist(modality, each, SHORTLIST) for each in queries]
    cases = range(len(rois))

    def rank(case: int) -> None:
        counts = Templates([template for palm in shortlists[case] for template in palm.templates]).counts()
        classifier = methods.classifier(modality, counts, np.arange(len(counts)) // SAMPLES)
        classifier.scores(methods.features(captures[case].relief.roi)[None])

    def glance(case: int) -> float:
        probe, finalists = Probe(captures[case], None), shortlists[case][:FINALISTS_BY_SCAN]
        return processor_ms(lambda: probe.glance([palm.templates[0] for palm in finalists]))

    ids = [[palm.id for palm in shortlist] for shortlist in shortlists]
    timings: dict[str, Timing] = {
        "find the hand in a 640×480 frame": time_calls(hand_in, frames, repeats),
        "cut the RoI and judge its quality": time_calls(acquire, rois, repeats),
        "line field and scan queries": time_calls(lambda each: scan.queries(LineField(each.relief)), captures, repeats),
        f"scan {filled}": time_calls(lambda each: gallery.scan(modality, each, SHORTLIST), queries, repeats),
        f"read and decrypt {SHORTLIST} palms": time_calls(gallery.read_palms, ids, repeats),
        "published method on the shortlist": time_calls(rank, cases, repeats),
        f"verifier's glance at {FINALISTS_BY_SCAN} palms": sample(glance, cases, repeats),
    }
    for stage, timing in timings.items():
        yield timing.row(Group.STAGES, f"{modality.title()} stage: {stage}")


def durable_write(filled: FilledGallery, repeats: int) -> Iterator[BenchRow]:
    events, stamp = filled.gallery.store.events, Clock(Config(), filled.folder).stamp()
    timing = sample(lambda why: clock_ms(lambda: events.append(stamp, EventType.DENY, why)), [Advice.NO_PALM], repeats)
    events.mark_delivered(sys.maxsize)  # or a later daemon would have to send them
    yield timing.row(Group.STAGES, "Stage: the event's durable write")


def _fusion_features(depth: Array) -> Array:
    return fusion_features(*curvatures(depth))


def _pixels(population: Population) -> Sequence[Array]:
    return [attempt.frame.pixels for attempt in population.rois["strangers"]]
