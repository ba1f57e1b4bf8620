"""From the bridge to a subscriber, and changes to the gallery meanwhile, by the clock."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from edge.core.config import Config, MqttSettings
from edge.core.person import Person
from edge.diagnostics.bench.galleries import FilledGallery, add_people
from edge.diagnostics.bench.plan import LARGE_PALMS, USUAL_PALMS, Group
from edge.diagnostics.bench.population import Attempt
from edge.diagnostics.bench.rows import BenchRow
from edge.diagnostics.bench.stopwatch import Timing, clock_ms, sample
from edge.diagnostics.bench.timed_door import timed_door
from edge.gallery.enrolment import Candidate, Enroller
from firmware_bridge.frame import Modality

EVENT_MS = {Modality.IMAGE: 10, Modality.DEPTH: 14}
CHANGE_MS = 50
REPEATS_A_CHANGE = 5


def events(filled: FilledGallery, mqtt: MqttSettings, repeats: int) -> Iterator[BenchRow]:
    modality = filled.population.modality
    limit = EVENT_MS[modality] if filled.palms == USUAL_PALMS else None
    with timed_door(filled, mqtt) as door:
        for role, attempts in filled.population.frames.items():
            timing = sample(door.latency, attempts, repeats)
            work = f"{modality.title()} frame to subscriber, {filled}, {role}"
            yield timing.row(Group.EVENT, work, limit, door.tally.take_note())
            yield timing.row(Group.EVENT, f"{work}, 99th percentile", limit and 2 * limit, percentile=99)


def changes(filled: FilledGallery, mqtt: MqttSettings, repeats: int) -> Iterator[BenchRow]:
    """A change counts from its first write until the daemon's next decision, which must honour it, has arrived."""
    store, unenrolled, rounds = filled.gallery.store, filled.population.unenrolled, max(repeats // REPEATS_A_CHANGE, 1)
    limit = CHANGE_MS if filled.palms == LARGE_PALMS else None
    add = partial(add_people, store, [(Person(unenrolled.person), unenrolled.templates)])
    remove = partial(store.people.remove, unenrolled.person)
    regular = filled.population.attempts[0]
    removals: list[float] = []

    def come_and_go(attempt: Attempt) -> float:
        adding = clock_ms(add) + door.latency(attempt)
        removals.append(clock_ms(remove) + door.latency(replace(attempt, person=None)))
        return adding

    with timed_door(filled, mqtt) as door, ThreadPoolExecutor(1) as writer:
        additions = sample(come_and_go, unenrolled.attempts, rounds)
        note, reference_ms = door.tally.take_note(), additions.reference_ms
        yield additions.row(Group.CHANGE, f"Add a person among {filled}, and admit them", limit, note)
        yield Timing(removals, reference_ms).row(Group.CHANGE, f"Remove one among {filled}, and deny them", limit, note)

        meanwhile = []
        for change in (add, remove) * rounds:
            writing = writer.submit(change)
            meanwhile.append(door.latency(regular))
            writing.result()
        note = door.tally.take_note() or f"median {np.median(meanwhile):.1f} ms"
        work = "Slowest frame to subscriber during such changes"
        yield Timing(meanwhile, reference_ms).row(Group.CHANGE, work, limit, note, percentile=100)
    work = f"Enrol a palm among {filled}, with its search for duplicates"
    yield _enrolment(filled, rounds).row(Group.CHANGE, work, limit)


def _enrolment(filled: FilledGallery, rounds: int) -> Timing:
    unenrolled, enrolment = filled.population.unenrolled, Enroller(filled.gallery, Config().false_accept_rate)
    candidate = Candidate(unenrolled.person, dict(zip(map(str, count()), unenrolled.captures, strict=False)))

    def enrol(_: None) -> float:
        milliseconds = clock_ms(partial(enrolment.enrol, candidate))
        filled.gallery.store.people.remove(unenrolled.person)
        return milliseconds

    filled.gallery.refresh()
    return sample(enrol, [None], rounds)
