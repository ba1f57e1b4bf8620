"""The simulated hands of a run: members, strangers, and distractors made of parts of other hands."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import count, islice

import numpy as np

from edge.demo.site import SAMPLES
from edge.recognition.arrays import DEPTH_PITCH, Array
from edge.recognition.capture import Capture, acquire
from edge.recognition.matching.probe import Probe
from edge.recognition.matching.template import Template, Templates
from firmware_bridge.frame import Frame, Geometry, Modality
from firmware_bridge.simulator import SimulatedHand

POSES = 4  # in which each hand is presented
HANDS = 4  # in each role
PARTS = 5  # of a distractor, each from another donor
BATCH_PALMS = 2000

_MEMBERS, _ROI_MEMBERS, _STRANGERS, _UNENROLLED, _DONORS = range(0, 500, 100)  # first seeds
_SYMMETRIES = 8  # of a square
_TILE, _DARKEST_SKIN = 20, 45  # pixels, and grey


@dataclass(frozen=True, slots=True, eq=False)
class Attempt:
    frame: Frame
    person: str | None  # who should be let in


@dataclass(frozen=True, slots=True, eq=False)
class Subject:
    person: str
    captures: list[Capture]
    attempts: list[Attempt]

    @property
    def templates(self) -> list[Template]:
        return list(map(template_of, self.captures))


class Tally:
    """A quick wrong decision is no result, so a row says if it has any."""

    def __init__(self) -> None:
        self._wrong = 0

    def check(self, attempt: Attempt, admitted: str | None) -> None:
        self._wrong += admitted != attempt.person

    def take_note(self) -> str:
        wrong, self._wrong = self._wrong, 0
        return f"wrong decisions: {wrong}" if wrong else ""


class Population:
    """Everyone who is seen in one modality."""

    def __init__(self, modality: Modality) -> None:
        self.modality = modality

    @cached_property
    def members(self) -> list[Subject]:
        return [self._member(f"member-{seed}", self._frames(seed)) for seed in _seeds(_MEMBERS)]

    @cached_property
    def roi_members(self) -> list[Subject]:
        """Enrolled from RoIs, as well as presented as RoIs."""
        return [self._member(f"member-{seed}", map(roi_of, self._frames(seed))) for seed in _seeds(_ROI_MEMBERS)]

    @cached_property
    def unenrolled(self) -> Subject:
        return self._member("newcomer", self._frames(_UNENROLLED))

    @cached_property
    def attempts(self) -> list[Attempt]:
        return [attempt for member in self.members for attempt in member.attempts]

    @cached_property
    def frames(self) -> dict[str, list[Attempt]]:
        strangers = [Attempt(frame, None) for seed in _seeds(_STRANGERS) for frame in islice(self._frames(seed), POSES)]
        return {"members": self.attempts, "strangers": strangers}

    @cached_property
    def rois(self) -> dict[str, list[Attempt]]:
        strangers = [Attempt(roi_of(attempt.frame), None) for attempt in self.frames["strangers"]]
        return {
            "members": [attempt for member in self.roi_members for attempt in member.attempts],
            "strangers": strangers,
        }

    def distractors(self, palms: int, seed: int) -> Iterator[list[Template]]:
        """Palms whose every fifth, in the code, the sketch and the counts alike, comes from a donor of its own."""
        chance = np.random.default_rng(seed)
        for start in range(0, palms, BATCH_PALMS):
            donors = chance.integers(len(self._donors), size=(PARTS, min(BATCH_PALMS, palms - start)))
            records = self._donors[donors[0]]
            for name in ("signs", "sketch", "counts"):
                sources, targets = (np.array_split(each[name], PARTS, axis=-1) for each in (self._donors, records))
                for donor, source, target in zip(donors, sources, targets, strict=True):
                    target[:] = source[donor]
            for palm in records:
                yield [Template.from_bytes(record.tobytes()) for record in palm]

    def turned_palms(self, poses: int) -> Iterator[list[Frame]]:
        """The RoIs of endless palms. Each hand makes eight, turned and mirrored in every way."""
        for seed in count(_DONORS):
            rois = list(map(roi_of, islice(self._frames(seed), poses)))
            yield from ([_turned(roi, way) for roi in rois] for way in range(_SYMMETRIES))

    @cached_property
    def _donors(self) -> Array:
        """(donors, samples) template records."""
        palms = islice(self.turned_palms(SAMPLES), HANDS * _SYMMETRIES)
        return Templates([template_of(acquire(roi)) for rois in palms for roi in rois]).records.reshape(-1, SAMPLES)

    def _frames(self, seed: int) -> Iterator[Frame]:
        return (SimulatedHand(seed).frame(self.modality, pose) for pose in count())

    @staticmethod
    def _member(person: str, frames: Iterator[Frame]) -> Subject:
        captures = list(map(acquire, islice(frames, SAMPLES)))
        return Subject(person, captures, [Attempt(frame, person) for frame in islice(frames, POSES)])


def template_of(capture: Capture) -> Template:
    return Probe(capture, None).template()


def roi_of(frame: Frame) -> Frame:
    values = acquire(frame).relief.roi.values
    if frame.modality is Modality.DEPTH:
        return Frame(values, Geometry(1, DEPTH_PITCH), is_roi=True)
    return Frame(np.rint(values).astype(np.uint8), is_roi=True)


def in_clutter(frame: Frame) -> Frame:
    """An image's hand before a backdrop so busy that only the networks can place it. Depth has no such case."""
    if frame.modality is Modality.DEPTH:
        return frame
    tiles = np.random.default_rng(0).integers(256, size=np.array(frame.pixels.shape) // _TILE, dtype=np.uint8)
    backdrop = tiles.repeat(_TILE, axis=0).repeat(_TILE, axis=1)
    return replace(frame, pixels=np.where(frame.pixels > _DARKEST_SKIN, frame.pixels, backdrop))


def _turned(roi: Frame, way: int) -> Frame:
    return replace(roi, pixels=np.rot90(roi.pixels.T if way % 2 else roi.pixels, way // 2).copy())


def _seeds(first: int) -> range:
    return range(first, first + HANDS)
