"""Enrolling, identifying and comparing palms."""

import os
import threading
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import msgspec
import numpy as np
from msgspec.structs import replace

from edge.core.config import Config
from edge.core.errors import PalmgateError, Refusal
from edge.core.person import person_id
from edge.core.person_text import parse_update
from edge.core.reasons import Matching, Reason
from edge.gallery import gallery as search
from edge.gallery.enrolment import Candidate, Enroller
from edge.gallery.people_service import PeopleService, refuse_if_paired
from edge.library.pictures import AnyPicture, frame_of
from edge.recognition.arrays import Array
from edge.recognition.capture import Capture, acquire
from edge.recognition.matching import cascade
from edge.recognition.matching.finalists import Palm
from edge.recognition.matching.probe import Probe
from edge.store.store import Store
from edge.system.clock import Clock
from edge.system.process import keep_scratch_memory
from edge.system.state_folder import StateFolder
from edge.terminal.identification import Identification, identify
from edge.terminal.settings import read_settings
from firmware_bridge.frame import Modality

BY = "a program"


@dataclass(frozen=True, slots=True)
class Enrolled:
    samples: int  # how many were stored
    refused: dict[int, Refusal]  # those left out, by their place in the list


@dataclass(frozen=True, slots=True)
class Compared:
    match: bool
    score: float
    reason: Reason


class Gallery:
    """A state folder, made if need be and with its config, or with none a gallery in memory."""

    def __init__(self, state: str | os.PathLike[str] | None = None, *, false_accept_rate: float | None = None) -> None:
        folder = None if state is None else StateFolder(Path(state).absolute())
        self._config = read_settings(folder, folder.own_config()) if folder else Config()
        if false_accept_rate is not None:
            self._config = replace(self._config, false_accept_rate=_checked(false_accept_rate))
        self._store = Store.open(folder) if folder else Store.in_memory()
        self._palms = search.Gallery(self._store)
        self._clock = Clock(self._config, self._store.folder, read_only=True)
        self._lock = threading.Lock()
        keep_scratch_memory()

    def enroll(
        self, person: str, pictures: Iterable[AnyPicture] | AnyPicture, *, name: str = "", replace: bool = False
    ) -> Enrolled:
        """Samples of one palm. Raises `Refusal` if none is usable, they disagree, or the palm is someone else's."""
        refuse_if_paired(self._store.folder)
        person, update = person_id(person), parse_update({"name": name} if name else {})
        with self._lock:
            enroller = Enroller(self._palms, self._config.false_accept_rate, replace=replace, by=BY)
        captures, refused = _captures(pictures)
        with self._lock:
            outcome = enroller.enrol(Candidate(person, captures, update))
        if outcome.refusal:
            raise outcome.refusal
        if outcome.change and outcome.change.problems:
            raise PalmgateError("; ".join(outcome.change.problems))
        return Enrolled(outcome.samples, refused | {int(label): why for label, why in outcome.refused.items()})

    def identify(self, picture: AnyPicture) -> Identification:
        """What `palmgate identify` would say, access rules included. A picture with no usable palm is a denial."""
        try:
            capture = acquire(frame_of(picture))
            with self._lock:
                return identify(capture, self._palms, self._clock.stamp(), self._config.false_accept_rate)
        except Refusal as refusal:
            return Identification(refusal.reason)

    def remove(self, person: str) -> None:
        """Erase the person and their palms. Raises `NoSuchPerson`."""
        with self._lock:
            PeopleService(self._store, BY, self._config).erase(person_id(person))

    def people(self) -> list[str]:
        with self._lock:
            return sorted(self._store.people.ids())

    def close(self) -> None:
        with self._lock:
            self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def compare(
    first: AnyPicture, second: AnyPicture, *, false_accept_rate: float = Config().false_accept_rate
) -> Compared:
    """As a door would judge `second` with only `first` enrolled. Raises `Refusal` if either has no usable palm."""
    enrolled, presented = (acquire(frame_of(each)) for each in (first, second))
    if enrolled.modality is not presented.modality:
        raise PalmgateError("a picture cannot be compared with depth")
    verdict = cascade.identify(presented, _OnePalm(enrolled), _checked(false_accept_rate))
    return Compared(verdict.reason is Matching.MATCH, float(verdict.score or 0), verdict.reason)


class _OnePalm:
    def __init__(self, capture: Capture) -> None:
        self._modality, self._palm = capture.modality, Palm(1, "first", [Probe(capture, None).template()])

    def count(self, modality: Modality) -> int:
        return int(modality is self._modality)

    def shortlist(self, modality: Modality, queries: Array, size: int) -> Sequence[Palm]:
        return [self._palm] * self.count(modality)

    def pattern(self, camera: str) -> None:
        return None


def _captures(pictures: Iterable[AnyPicture] | AnyPicture) -> tuple[dict[str, Capture], dict[int, Refusal]]:
    if isinstance(pictures, str | os.PathLike | np.ndarray) or not isinstance(pictures, Iterable):
        pictures = [pictures]
    captures, refused = {}, {}
    for number, picture in enumerate(pictures):
        try:
            captures[str(number)] = acquire(frame_of(picture))
        except Refusal as refusal:
            refused[number] = refusal
    if not captures:
        raise next(iter(refused.values()), PalmgateError("there is no picture to enrol"))
    if len({capture.modality for capture in captures.values()}) > 1:
        raise PalmgateError("pictures and depth are separate palms: enrol each kind by itself")
    return captures, refused


def _checked(false_accept_rate: float) -> float:
    try:
        return msgspec.convert({"false_accept_rate": float(false_accept_rate)}, Config).false_accept_rate
    except msgspec.ValidationError as error:
        raise PalmgateError(f"false_accept_rate: {error}") from error
