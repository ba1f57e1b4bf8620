"""Putting palms into the gallery. Whatever is stored was vetted against the gallery as it stood at the commit."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import islice
from operator import attrgetter
from typing import Any, NamedTuple

from edge.core.errors import Refusal
from edge.core.person_update import PersonUpdate
from edge.gallery.candidate_vetting import Candidate as Candidate
from edge.gallery.candidate_vetting import CandidateVetting, Finding, Notes, ReadPalm, Summary
from edge.gallery.enrolment_batch import Passed
from edge.gallery.gallery import Gallery
from edge.gallery.people_service import PeopleService
from edge.gallery.person_change import PersonChange, plan
from edge.recognition.matching import fixed_pattern
from edge.system.workers import Held, Reply, Workers

BATCH_PALMS, BATCH_BYTES = 16, 50_000_000  # palms to a commit, or fewer once their frames come to so much
HELD_BYTES = 200_000_000  # of frames kept in memory until the fixed patterns are known

_AHEAD_PALMS, _AHEAD_BYTES = 3, 25_000_000  # for each worker: begun ahead of their turn, and always at least one


@dataclass(frozen=True, slots=True, eq=False)
class Outcome:
    person: str
    samples: int = 0  # how many were stored
    refusal: Refusal | None = None  # why the whole palm was left out
    refused: Mapping[str, Refusal] = field(default_factory=dict)  # the samples left out, by label
    change: PersonChange | None = None  # to the record, if the palm passed. With problems, nothing was stored


class _Pending:
    """A palm for a worker to hold. Each step is begun when it is first named."""

    def __init__(self, vetting: Callable[[], Held[CandidateVetting[Any]]], tell: Callable[[Any], None]) -> None:
        self._vetting, self._tell = vetting, tell

    @cached_property
    def held(self) -> Held[CandidateVetting[Any]]:
        held = self._vetting()
        self._summary = held.call(CandidateVetting.summary)
        return held

    @cached_property
    def summary(self) -> Summary[Any]:
        self._tell((summary := self._summary()).notes)
        return summary

    @cached_property
    def details(self) -> Reply[list[fixed_pattern.PalmDetail]]:
        return self.held.call(CandidateVetting.details)

    @cached_property
    def alone(self) -> Reply[list[Finding]]:
        return self.held.call(CandidateVetting.alone)

    def unread(self) -> "_Pending":
        """The same palm without its frames. What comes of reading it again is told only if it is new."""
        told, tell = self.summary.notes, self._tell
        return _Pending(self._vetting, lambda notes: None if notes == told else tell(notes))

    def entries(self) -> list["_Entry"]:
        return [_Entry(self, number, *each) for number, each in enumerate(self.summary.people)]


class _Entry(NamedTuple):
    """One candidate of a pending palm."""

    palm: _Pending
    number: int
    person: str
    update: PersonUpdate


class _Queue:
    """The palms of a job, in order. The workers are kept a few ahead."""

    def __init__(self, palms: Iterator[_Pending], workers: Workers) -> None:
        self.waiting: deque[_Pending] = deque()
        self.has_workers = workers.processes > 0
        self._palms, self._processes, self._largest = palms, workers.processes, 0

    def has(self, count: int) -> bool:
        self.waiting.extend(islice(self._palms, max(count - len(self.waiting), 0)))
        return len(self.waiting) >= count

    def begin(self, step: str, count: int) -> None:
        self.has(count)
        for palm in islice(self.waiting, count):
            attrgetter(step)(palm)

    def take(self, step: str, *, most: int, nbytes: int, fewest: int = 1) -> Iterator[_Pending]:
        """Palms that have a candidate, with that step begun. Past the `fewest`, they end once they hold `nbytes`."""
        count = held = 0
        while count < most and (held < nbytes or count < fewest) and self.has(1):
            ahead = min(max(_AHEAD_BYTES // (self._largest or _AHEAD_BYTES), 1), _AHEAD_PALMS)
            self.begin(step, 1 + ahead * self._processes)
            if (palm := self.waiting.popleft()).summary.people:
                count, held = count + 1, held + palm.summary.nbytes
                self._largest = max(self._largest, palm.summary.nbytes)
                yield palm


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
        return next(self.enrol_all([candidate]))

    def enrol_all(self, candidates: Iterable[Candidate]) -> Iterator[Outcome]:
        palms = (partial(lambda candidate: ([candidate], None), each) for each in candidates)
        return self.read_and_enrol(palms, lambda _: None, Workers())

    def read_and_enrol(
        self, palms: Iterable[ReadPalm[Notes]], tell: Callable[[Notes], None], workers: Workers
    ) -> Iterator[Outcome]:
        """An outcome for each candidate, in order, once it is committed. The first palms also give the fixed patterns.

        Worker processes need a `SharedGallery`.
        """

        def hold(read: ReadPalm[Notes]) -> Held[CandidateVetting[Notes]]:
            return workers.hold(CandidateVetting(read, self._gallery, self._false_accept_rate))

        queue = _Queue((_Pending(partial(hold, read), tell) for read in palms), workers)
        if queue.has(fixed_pattern.FEWEST_PALMS):
            for camera, pattern in fixed_pattern.estimate_patterns(_first_details(queue)).items():
                self._gallery.set_pattern(camera, pattern)
        while batch := list(queue.take("alone", most=BATCH_PALMS, nbytes=BATCH_BYTES)):
            yield from self._enrol_batch([entry for palm in batch for entry in palm.entries()], queue)
            batch.clear()

    def _enrol_batch(self, batch: Sequence[_Entry], queue: _Queue) -> list[Outcome]:
        """Vet first and lock afterwards, so that a running door is not kept waiting.

        If another process changed the gallery in between, go on one palm at a time, vetted again under the lock.
        """
        revision = self._store.palms.revision()
        findings = _vet(batch, queue)
        with self._store.database.transaction():
            if self._store.palms.revision() == revision:
                return list(map(self._write, batch, findings))
            if len(batch) == 1:
                return [self._write(batch[0], _among(batch[0], ())())]
        return [outcome for entry in batch for outcome in self._enrol_batch([entry], queue)]

    def _write(self, entry: _Entry, finding: Finding) -> Outcome:
        person = entry.person
        if finding.refusal:
            return Outcome(person, refusal=finding.refusal)
        replace = self._replace and person not in self._replaced
        planned = self._planned.get(person) or plan(self._store, person, entry.update)
        planned.erasures = min(planned.erasures, self._erasures)
        change = self._people.enrol(planned, finding.palms, "a palm", replace=replace)
        if change.problems:
            return Outcome(person, change=change)
        self._replaced.add(person)
        if person in self._planned:  # their next palm changes nothing more
            self._planned[person] = plan(self._store, person, PersonUpdate(), planned.place)
        return Outcome(person, len(finding.palms[0].samples), None, finding.refused, change)


def _first_details(queue: _Queue) -> Iterator[fixed_pattern.PalmDetail]:
    """Large frames end the wait for a pattern early, but never before there are palms enough to estimate one.

    Those that do not fit in memory are read again in their turn.
    """
    first, held = [], 0
    fewest, most = 2 * fixed_pattern.FEWEST_PALMS, fixed_pattern.MOST_PALMS
    for palm in queue.take("details", most=most, nbytes=HELD_BYTES, fewest=fewest):
        first.append(palm if held < HELD_BYTES else palm.unread())
        held += palm.summary.nbytes
        yield from palm.details()
        del palm.details  # it is as large as the frames
    queue.waiting.extendleft(reversed(first))


def _vet(batch: Sequence[_Entry], queue: _Queue) -> list[Finding]:
    """Each candidate against the gallery and those before it that pass.

    The workers search for all at once, on the guess that none is a duplicate. Whatever came after a wrong guess is
    searched for again, so the findings are those of one search after another.
    """
    findings: list[Finding] = []
    replies = []
    for entry in batch:
        replies.append(_among(entry, _passed(batch, findings)))
        findings.append(entry.palm.alone()[entry.number])
    queue.begin("alone", len(batch) * queue.has_workers)  # for them to do during the commit
    for place in range(len(batch)):
        guess, findings[place] = findings[place], replies[place]()
        if findings[place].palms != guess.palms:
            later = range(place + 1, len(batch))
            if queue.has_workers:  # what they found meanwhile is the better guess
                findings[place + 1 :] = [replies[each]() for each in later]
            replies[place + 1 :] = [_among(batch[each], _passed(batch, findings[:each])) for each in later]
    return findings


def _among(entry: _Entry, passed: Passed) -> Reply[Finding]:
    return entry.palm.held.call(CandidateVetting.among, entry.number, passed)


def _passed(batch: Sequence[_Entry], findings: Sequence[Finding]) -> Passed:
    return [(entry.person, palm) for entry, found in zip(batch, findings, strict=False) for palm in found.palms]
