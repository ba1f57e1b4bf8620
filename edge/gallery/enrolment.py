"""Putting palms into the gallery. Whatever is stored was vetted against the gallery as it stood at the commit."""

from collections import deque
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice, starmap

from edge.core import limits
from edge.core.errors import Refusal
from edge.core.person_update import PersonUpdate
from edge.gallery.enrolment_batch import EnrolmentBatch
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack
from edge.gallery.people_service import PeopleService
from edge.gallery.person_change import PersonChange, plan
from edge.recognition.capture import Capture
from edge.recognition.matching import fixed_pattern
from edge.recognition.matching.vetting import Vetted, vet_palm

BATCH_PALMS = 16  # palms to a commit
HELD_BYTES = 200_000_000  # of frames kept in memory until the fixed patterns are known


@dataclass(frozen=True, slots=True, eq=False)
class Candidate:
    """One palm of a person, in one modality."""

    person: str
    captures: Mapping[str, Capture]  # at least one, each under a label such as its file's name
    update: PersonUpdate = field(
        default_factory=PersonUpdate
    )  # to the person's record, in the commit that stores the palm


@dataclass(frozen=True, slots=True, eq=False)
class Outcome:
    person: str
    samples: int = 0  # how many were stored
    refusal: Refusal | None = None  # why the whole palm was left out
    refused: Mapping[str, Refusal] = field(default_factory=dict)  # the samples left out, by label
    change: PersonChange | None = None  # to the record, if the palm passed. With problems, nothing was stored


def best_captures(captures: Mapping[str, Capture]) -> dict[str, Capture]:
    """As many as a palm may have, in their first order. Those too poor to enrol are dropped first."""
    ranked = sorted(captures, key=lambda label: (captures[label].advice is not None, -captures[label].quality))
    best = set(ranked[: limits.SAMPLES_A_PALM])
    return {label: capture for label, capture in captures.items() if label in best}


class Enroller:
    """With `replace`, a person's earlier palms are erased in the commit that stores their first new one.

    Make it when the job begins: whoever is erased after that is not brought back. `planned` are changes to records
    that were read earlier still, and take the place of a candidate's `update`.
    """

    def __init__(
        self,
        gallery: Gallery,
        false_accept_rate: float,
        *,
        replace: bool = False,
        by: str = "",
        planned: Iterable[PersonChange] = (),
    ) -> None:
        self._planned = {change.after.id: change for change in planned}
        self._erasures = gallery.store.erasures.latest()
        self._people = PeopleService(gallery.store, by)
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
        patterns = fixed_pattern.estimate_patterns(
            detail for each in first for detail in fixed_pattern.palm_details([*each.captures.values()])
        )
        for camera, pattern in patterns.items():
            self._gallery.set_pattern(camera, pattern)
        while first:
            yield first.popleft()
        yield from candidates

    def _enrol_batch(self, batch: Sequence[Candidate]) -> list[Outcome]:
        """Vet first and lock afterwards, so that a running door is not kept waiting.

        If another process changed the gallery in between, go on one palm at a time, vetted again under the lock.
        """
        revision = self._store.palms.revision()
        vetted = self._vet(batch)
        with self._store.database.transaction():
            if self._store.palms.revision() == revision:
                return list(starmap(self._write, vetted))
            if len(batch) == 1:
                return list(starmap(self._write, self._vet(batch)))
        return [self.enrol(candidate) for candidate in batch]

    def _vet(self, batch: Sequence[Candidate]) -> list[tuple[Candidate, Vetted | Refusal]]:
        passed = EnrolmentBatch(self._gallery)
        findings: list[tuple[Candidate, Vetted | Refusal]] = []
        for candidate in batch:
            captures = list(best_captures(candidate.captures).values())
            try:
                vetted = vet_palm(candidate.person, captures, passed, self._false_accept_rate)
            except Refusal as refusal:
                findings.append((candidate, refusal.with_traceback(None)))
            else:
                for templates in vetted.palms:
                    passed.add(candidate.person, templates)
                findings.append((candidate, vetted))
        return findings

    def _write(self, candidate: Candidate, vetted: Vetted | Refusal) -> Outcome:
        person, labels = candidate.person, list(best_captures(candidate.captures))
        if isinstance(vetted, Refusal):
            return Outcome(person, refusal=vetted)
        replace = self._replace and person not in self._replaced
        planned = self._planned.get(person) or plan(self._store, person, candidate.update)
        planned.erasures = min(planned.erasures, self._erasures)
        change = self._people.enrol(planned, [*map(pack, vetted.palms)], "a palm", replace=replace)
        if change.problems:
            return Outcome(person, change=change)
        self._replaced.add(person)
        if person in self._planned:  # their next palm changes nothing more
            self._planned[person] = plan(self._store, person, PersonUpdate(), planned.place)
        return Outcome(
            person, len(vetted.templates), None, {labels[i]: why for i, why in vetted.refused.items()}, change
        )


def _as_many_as_fit(candidates: Iterator[Candidate]) -> Iterator[Candidate]:
    """Large frames end the wait for a pattern early, but never before there are palms enough to estimate one."""
    held = 0
    for count, candidate in enumerate(candidates, start=1):
        yield candidate
        held += sum(capture.nbytes for capture in candidate.captures.values())
        if held >= HELD_BYTES and count >= 2 * fixed_pattern.FEWEST_PALMS:
            return
