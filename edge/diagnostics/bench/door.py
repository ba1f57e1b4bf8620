"""From the bridge to a subscriber, and changes to the gallery meanwhile, by the clock."""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import count

import numpy as np

from edge.core.config import Config, MqttSettings
from edge.diagnostics.bench.galleries import Site, add_people
from edge.diagnostics.bench.matching import Tally
from edge.diagnostics.bench.plan import LARGE_PALMS, USUAL_PALMS, Group
from edge.diagnostics.bench.population import Visitor, template_of
from edge.diagnostics.bench.rows import Row
from edge.diagnostics.bench.stopwatch import Timing, clock_ms, sample
from edge.diagnostics.bench.timed_door import Rig, rig
from edge.gallery.enrolment import Candidate, Enroller
from firmware_bridge.frame import Modality

EVENT_MS = {Modality.IMAGE: 10, Modality.DEPTH: 14}
CHANGE_MS = 50
REPEATS_A_CHANGE = 5


class _Visits:
    def __init__(self, door: Rig, first: Visitor) -> None:
        self.tally = Tally()
        self._door = door
        door.present(first.frame)  # loads the models

    def latency(self, visitor: Visitor) -> float:
        milliseconds, admitted = self._door.present(visitor.frame)
        self.tally.check(visitor, admitted)
        return milliseconds


def events(site: Site, mqtt: MqttSettings, repeats: int) -> Iterator[Row]:
    modality = site.cast.modality
    limit = EVENT_MS[modality] if site.palms == USUAL_PALMS else None
    with rig(site.folder, mqtt) as door:
        visits = _Visits(door, site.cast.visits[0])
        for role, visitors in site.cast.frames.items():
            timing = sample(visits.latency, visitors, repeats)
            work = f"{modality.title()} frame to subscriber, {site}, {role}"
            yield timing.row(Group.EVENT, work, limit, visits.tally.take_note())
            yield timing.row(Group.EVENT, f"{work}, 99th percentile", limit and 2 * limit, percentile=99)


def changes(site: Site, mqtt: MqttSettings, repeats: int) -> Iterator[Row]:
    """A change counts from its first write until the daemon's next decision, which must honour it, has arrived."""
    store, newcomer, rounds = site.gallery.store, site.cast.newcomer, max(repeats // REPEATS_A_CHANGE, 1)
    limit = CHANGE_MS if site.palms == LARGE_PALMS else None
    add = partial(add_people, store, [(newcomer.person, list(map(template_of, newcomer.captures)))])
    remove = partial(store.people.remove, newcomer.person)
    regular = site.cast.visits[0]
    removals: list[float] = []

    def come_and_go(visitor: Visitor) -> float:
        adding = clock_ms(add) + visits.latency(visitor)
        removals.append(clock_ms(remove) + visits.latency(replace(visitor, person=None)))
        return adding

    with rig(site.folder, mqtt) as door, ThreadPoolExecutor(1) as writer:
        visits = _Visits(door, regular)
        additions = sample(come_and_go, newcomer.visits, rounds)
        note, reference_ms = visits.tally.take_note(), additions.reference_ms
        yield additions.row(Group.CHANGE, f"Add a person among {site}, and admit them", limit, note)
        yield Timing(removals, reference_ms).row(Group.CHANGE, f"Remove one among {site}, and deny them", limit, note)

        meanwhile = []
        for change in (add, remove) * rounds:
            writing = writer.submit(change)
            meanwhile.append(visits.latency(regular))
            writing.result()
        note = visits.tally.take_note() or f"median {np.median(meanwhile):.1f} ms"
        work = "Slowest frame to subscriber during such changes"
        yield Timing(meanwhile, reference_ms).row(Group.CHANGE, work, limit, note, percentile=100)
    work = f"Enrol a palm among {site}, with its search for duplicates"
    yield _enrolment(site, rounds).row(Group.CHANGE, work, limit)


def _enrolment(site: Site, rounds: int) -> Timing:
    newcomer, enrolment = site.cast.newcomer, Enroller(site.gallery, Config().false_accept_rate)
    candidate = Candidate(newcomer.person, dict(zip(map(str, count()), newcomer.captures, strict=False)))

    def enrol(_: None) -> float:
        milliseconds = clock_ms(partial(enrolment.enrol, candidate))
        site.gallery.store.people.remove(newcomer.person)
        return milliseconds

    site.gallery.refresh()
    return sample(enrol, [None], rounds)
