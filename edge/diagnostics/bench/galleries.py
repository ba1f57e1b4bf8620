"""Galleries in a temporary folder, filled through the real store."""

import os
import shutil
import tempfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from edge.core.errors import PalmgateError
from edge.core.person import Person
from edge.diagnostics.bench.population import BATCH_PALMS, Cast, template_of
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
class Site:
    """A state folder with so many palms, the cast's members among them."""

    folder: StateFolder
    gallery: Gallery
    cast: Cast
    palms: int

    def __str__(self) -> str:
        return f"{self.palms:,} palms"


class Scratch:
    def __init__(self, root: Path, stack: ExitStack, tell: Callable[[str], None]) -> None:
        self.root = root
        self.casts = {modality: Cast(modality) for modality in Modality}
        self._stack = stack
        self._tell = tell
        self._sites: dict[tuple[Modality, int], Site] = {}

    def site(self, modality: Modality, palms: int) -> Site:
        """Made when first asked for."""
        if (modality, palms) not in self._sites:
            self.check_room(palms * PALM_BYTES[modality])
            self._tell(f"Filling a gallery with {palms:,} simulated {modality} palms.")
            self._sites[modality, palms] = self._filled(self.casts[modality], palms)
        return self._sites[modality, palms]

    def check_room(self, size: int) -> None:
        if shutil.disk_usage(self.root).free < size + SPARE_BYTES:
            raise PalmgateError(
                f"this needs {(size + SPARE_BYTES) // 10**6:,} MB free in {self.root.parent}: "
                "ask for fewer palms, or set TMPDIR"
            )

    def _filled(self, cast: Cast, palms: int) -> Site:
        folder = StateFolder(self.root / f"{cast.modality}-{palms}")
        members = [*cast.members, *cast.roi_members]
        crowd = enumerate(cast.crowd(palms - len(members), seed=palms))
        with Store.open(folder) as store:
            while batch := [(f"p{number:07}", templates) for number, templates in islice(crowd, BATCH_PALMS)]:
                add_people(store, batch)
            add_people(store, [(member.person, list(map(template_of, member.captures))) for member in members])
        return Site(folder, Gallery(self._stack.enter_context(Store.open(folder))), cast, palms)


def add_people(store: Store, people: Iterable[tuple[str, Sequence[Template]]]) -> None:
    """In one commit, with none of enrolment's checks."""
    with store.database.transaction():
        for person, templates in people:
            store.people.put(Person(person))
            store.palms.add(person, pack(templates))


@contextmanager
def scratch_space(tell: Callable[[str], None]) -> Iterator[Scratch]:
    with ExitStack() as stack:
        root = tempfile.TemporaryDirectory(prefix="palmgate-bench-", dir=os.environ.get("TMPDIR") or ON_DISK)
        yield Scratch(Path(stack.enter_context(root)), stack, tell)
