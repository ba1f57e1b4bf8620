"""Galleries in a temporary folder, filled through the real store."""

import shutil
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from itertools import islice

from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.demo.site import SimulatedSite
from edge.diagnostics.bench.population import BATCH_PALMS, Population
from edge.gallery.gallery import Gallery
from edge.gallery.packing import pack
from edge.recognition.matching.template import Template
from edge.store.store import Store
from edge.system.state_folder import StateFolder
from firmware_bridge.frame import Modality

ON_DISK = "/var/tmp"  # /tmp may be in RAM, which a large gallery would fill
PALM_BYTES = {Modality.IMAGE: 7000, Modality.DEPTH: 10_000}  # rounded up
SPARE_BYTES = 200_000_000  # for a door that logs to the same card


@dataclass(frozen=True, slots=True, eq=False)
class FilledGallery:
    """A state folder with so many palms, the population's members among them."""

    folder: StateFolder
    gallery: Gallery
    population: Population
    palms: int

    def __str__(self) -> str:
        return f"{self.palms:,} palms"


class Galleries:
    def __init__(self, site: SimulatedSite, tell: Callable[[str], None]) -> None:
        self.root = site.root
        self.populations = {modality: Population(modality) for modality in Modality}
        self._site = site
        self._tell = tell
        self._galleries: dict[tuple[Modality, int], FilledGallery] = {}

    def filled(self, modality: Modality, palms: int) -> FilledGallery:
        """Made when first asked for."""
        if (modality, palms) not in self._galleries:
            self.check_room(palms * PALM_BYTES[modality])
            self._tell(f"Filling a gallery with {palms:,} simulated {modality} palms.")
            self._galleries[modality, palms] = self._fill(self.populations[modality], palms)
        return self._galleries[modality, palms]

    def check_room(self, size: int) -> None:
        if shutil.disk_usage(self.root).free < size + SPARE_BYTES:
            raise PalmgateError(
                f"this needs {(size + SPARE_BYTES) // 10**6:,} MB free in {self.root.parent}: "
                "ask for fewer palms, or set TMPDIR"
            )

    def _fill(self, population: Population, palms: int) -> FilledGallery:
        folder = self._site.folder(f"{population.modality}-{palms}")
        members = [*population.members, *population.roi_members]
        distractors = enumerate(population.distractors(palms - len(members), seed=palms))
        with Store.open(folder) as store:
            while batch := [(Person(f"p{number:07}"), palm) for number, palm in islice(distractors, BATCH_PALMS)]:
                add_people(store, batch)
            add_people(store, [(Person(member.person), member.templates) for member in members])
        return FilledGallery(folder, Gallery(self._site.enter_context(Store.open(folder))), population, palms)


def add_people(store: Store, people: Iterable[tuple[Person, Sequence[Template]]]) -> None:
    """In one commit, with none of enrolment's checks."""
    with store.database.transaction():
        for person, templates in people:
            store.people.put(person)
            store.palms.add(person.id, pack(templates))
