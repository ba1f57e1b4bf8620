"""Putting palms into the gallery. Whatever is stored was vetted against the gallery as it stood at the commit."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice

from edge.core import limits
from edge.core.details import Changes, amended
from edge.core.errors import Refusal
from edge.core.person import Person
from edge.gallery.gallery import Gallery
from edge.gallery.pending import PendingPalms
from edge.recognition import fixed_pattern
from edge.recognition.capture import Capture
from edge.recognition.enrolment import vet_palm

BATCH_PALMS = 16  # palms to a commit
HELD_BYTES = 200_000_000  # of frames kept in memory until the fixed patterns are known


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """One palm of a person, in one modality. An empty name leaves the person's stored name as it is."""

    person: Person
    captures: Mapping[str, Capture]  # at least one, each under a label such as its file's name
    changes: Changes = field(default_factory=dict)  # to the person's record, in the commit that stores the palm


@dataclass(frozen=True, slots=True, eq=False)
class Outcome:
    person: str
    samples: int = 0  # how many were stored
    refusal: Refusal | None = None  # why the whole palm was left out
    refused: Mapping[str, Refusal] = field(default_factory=dict)  # the samples left out, by label


def best_captures(captures: Mapping[str, Capture]) -> dict[str, Capture]:
    """As many as a palm may have, in their first order. Those too poor to enrol are dropped first."""
    ranked = sorted(captures, key=lambda label: (captures[label].advice is not None, -captures[label].quality))
    best = set(ranked[: limits.SAMPLES_A_PALM])
    return {label: capture for label, capture in captures.items() if label in best}


class Enrolment:
    """With `replace`, a person's earlier palms are erased in the commit that stores their first new one."""

    def __init__(self, gallery: Gallery, false_accept_rate: float, *, replace: bool = False) -> None:
        self._gallery = gallery
        self._store = gallery.store
        self._false_accept_rate = false_accept_rate
        self._replace = replace
        self._replaced: set[str] = set()

    def enrol(self, candidate: Candidate) -> Outcome:
        return self._enrol_batch([candidate])[0]

    def enrol_all(self, candidates: Iterable[Candidate]) -> Iterator[Outcome]:
        """An outcome for each, in order, once it is committed. The first palms also give the fixed patterns."""
        remaining = self._learn_patterns(iter(candidates))
        while batch := list(islice(remaining, BATCH_PALMS)):
            yield from self._enrol_batch(batch)

    def _learn_patterns(self, candidates: Iterator[Candidate]) -> Iterator[Candidate]:
        first = deque(_as_many_as_fit(islice(candidates, fixed_pattern.MOST_PALMS)))
        patterns = fixed_pattern.estimate_patterns([list(candidate.captures.values()) for candidate in first])
        for camera, pattern in patterns.items():
            self._gallery.set_pattern(camera, pattern)
        while first:
            yield first.popleft()
        yield from candidates

    def _enrol_batch(self, batch: Sequence[Candidate]) -> list[Outcome]:
        """Vet first and lock afterwards, so that a running door is not kept waiting.

        If another process changed the gallery in between, go on one palm at a time, vetted again under the lock.
        """
        revision = self._store.revision()
        outcomes, pending = self._vet(batch)
        with self._store.database.transaction():
            if self._store.revision() == revision:
                self._write(pending)
                return outcomes
            if len(batch) == 1:
                outcomes, pending = self._vet(batch)
                self._write(pending)
                return outcomes
        return [self.enrol(candidate) for candidate in batch]

    def _vet(self, batch: Sequence[Candidate]) -> tuple[list[Outcome], PendingPalms]:
        pending = PendingPalms(self._gallery)
        return [self._vet_one(candidate, pending) for candidate in batch], pending

    def _vet_one(self, candidate: Candidate, pending: PendingPalms) -> Outcome:
        person = candidate.person
        captures = best_captures(candidate.captures)
        try:
            vetted = vet_palm(person.id, list(captures.values()), pending, self._false_accept_rate)
        except Refusal as refusal:
            return Outcome(person.id, refusal=refusal.with_traceback(None))
        pending.add(person, vetted.templates, candidate.changes)
        labels = list(captures)
        return Outcome(person.id, len(vetted.templates), refused={labels[i]: why for i, why in vetted.refused.items()})

    def _write(self, pending: PendingPalms) -> None:
        for person, templates, vector, changes in pending.palms:
            stored = self._store.people.get(person.id) or person
            self._store.people.put(amended(stored, {"name": person.name or stored.name, **changes}))
            if self._replace and person.id not in self._replaced:
                self._gallery.erase_palms(person.id)
                self._replaced.add(person.id)
            self._gallery.add_palm(person.id, templates, vector)


def _as_many_as_fit(candidates: Iterator[Candidate]) -> Iterator[Candidate]:
    """Large frames end the wait for a pattern early, but never before there are palms enough to estimate one."""
    held = 0
    for count, candidate in enumerate(candidates, start=1):
        yield candidate
        held += sum(capture.hand.surface.nbytes + capture.hand.skin.nbytes for capture in candidate.captures.values())
        if held >= HELD_BYTES and count >= 2 * fixed_pattern.FEWEST_PALMS:
            return
