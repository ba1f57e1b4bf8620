"""How the long jobs grow: each is a real command, timed once in processor time."""

import csv
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import islice
from pathlib import Path

from PIL import Image

from edge.demo.site import SAMPLES
from edge.diagnostics.bench.galleries import PALM_BYTES, FilledGallery, Galleries
from edge.diagnostics.bench.plan import LARGE_PALMS, Group
from edge.diagnostics.bench.population import POSES, Population
from edge.diagnostics.bench.processes import command_ms
from edge.diagnostics.bench.rows import BenchRow
from edge.diagnostics.bench.stopwatch import clock_ms, sample
from edge.system.cores import usable_cores

STORED_TO_ENROLLED = 500  # enrolment and evaluation work on a set this many times smaller than the gallery
FEWEST_ENROLLED = 2
TWO_CORES_PERCENT = 100 / 1.7


def growth(galleries: Galleries, filled: FilledGallery) -> Iterator[BenchRow]:
    folder, palms = filled.folder.path.with_suffix(".set"), max(filled.palms // STORED_TO_ENROLLED, FEWEST_ENROLLED)
    table, passphrase, backup = _write_set(folder, filled.population, palms), folder / "passphrase", folder / "backup"
    passphrase.write_text("simulated palms only")
    galleries.check_room(2 * filled.palms * PALM_BYTES[filled.population.modality])
    jobs: dict[str, Sequence[object]] = {
        f"`enroll --csv`, {palms:,} palms": ["enroll", "--roi", "--csv", table, "--state", folder / "state"],
        f"`evaluate`, {palms:,} palms, {POSES * palms:,} probes": ["evaluate", folder, "--state", folder / "state"],
        f"`list`, {filled}": ["list", "--state", filled.folder.path],
        f"`backup`, {filled}": ["backup", backup, "--passphrase-file", passphrase, "--state", filled.folder.path],
    }
    for work, arguments in jobs.items():
        yield sample(command_ms, [arguments], 1).row(Group.GROWTH, work)
    backup.unlink()
    if usable_cores() > 1:
        yield from _on_two_cores(folder, palms)


def _on_two_cores(folder: Path, palms: int) -> Iterator[BenchRow]:
    """By the wall clock. The limit is for a job that is long enough for its start not to count."""
    jobs: dict[str, Sequence[object]] = {
        "enroll --csv": ["enroll", "--roi", "--csv", folder / "people.csv"],
        "identify": ["identify", "--roi", *sorted(folder.glob("*.png"))],
        "evaluate": ["evaluate", folder],
    }
    limit = TWO_CORES_PERCENT if palms >= LARGE_PALMS // STORED_TO_ENROLLED else None
    for job, arguments in jobs.items():
        one, two = (clock_ms(partial(command_ms, [*arguments, "--state", folder / str(n)], cores=n)) for n in (1, 2))
        work = f"`{job}`, {palms:,} palms: two cores' share of one's time"
        yield BenchRow(Group.GROWTH, work, 100 * two / one, "%", limit, note=f"{one / two:.2f} times as fast")


def _write_set(folder: Path, population: Population, palms: int) -> Path:
    """RoI files with their manifest. Returns the table that enrols them."""
    folder.mkdir()
    manifest, table = [("path", "palm", "role")], [("path", "person")]
    for number, rois in enumerate(islice(population.turned_palms(SAMPLES + POSES), palms)):
        for pose, roi in enumerate(rois):
            name, palm = f"{number}-{pose}.png", f"p{number}"
            Image.fromarray(roi.pixels).save(folder / name)
            manifest.append((name, palm, "enrol" if pose < SAMPLES else "probe"))
            if pose < SAMPLES:
                table.append((name, palm))
    for name, rows in (("manifest.csv", manifest), ("people.csv", table)):
        with (folder / name).open("w", newline="") as file:
            csv.writer(file).writerows(rows)
    return folder / "people.csv"
