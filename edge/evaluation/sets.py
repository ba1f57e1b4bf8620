"""Sets of labelled palms: a manifest, or a public database in the layout that its publisher gives it."""

import os
import re
from collections import defaultdict
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.table import parse_table
from edge.system.files import read_text

MANIFEST = "manifest.csv"
_VISITS = {"enrol": 1, "enroll": 1, "probe": 2, "f": 1, "s": 2, "i": 1, "ii": 2, "1": 1, "2": 2}
_ROLES = ("enrol", "enroll", "probe", "spare")
_TONGJI_SAMPLES = 10  # consecutive files to a palm


class Layout(StrEnum):
    MANIFEST = "manifest"
    POLYU_II = "PolyU II"
    POLYU_3D = "PolyU 3D"
    TONGJI = "Tongji"


# Each is matched against "folder/file" in lower case.
_NAMES = {
    Layout.POLYU_II: re.compile(r".*/polyu_(?P<palm>\d+)_(?P<visit>[fs])_(?P<number>\d+)\.bmp"),
    Layout.POLYU_3D: re.compile(r".*/sub3d_(?P<visit>ii?)_(?P<palm>\d+)_(?P<number>\d+)\.dat"),
    Layout.TONGJI: re.compile(r"session(?P<visit>[12])/(?P<number>\d{5})\.(?:bmp|tiff?)"),
}


@dataclass(frozen=True, slots=True)
class LabelledSample:
    path: Path
    palm: str
    visit: int  # 1 or 2; a manifest's `enrol` rows are visit 1 and its `probe` rows visit 2


@dataclass(frozen=True, slots=True)
class PalmSet:
    path: Path
    layout: Layout
    samples: list[LabelledSample]  # each palm's samples of a visit are in the order they were taken


def read_set(path: Path) -> PalmSet:
    if not path.is_dir():
        return _read_manifest(path)
    if (path / MANIFEST).exists():
        return _read_manifest(path / MANIFEST)
    return _read_database(path)


def _read_manifest(path: Path) -> PalmSet:
    samples: dict[Path, LabelledSample] = {}
    for row in parse_table(path, read_text(path, limits.TABLE_BYTES), ("path", "palm", "role")):
        role = row["role"].casefold()
        if role not in _ROLES:
            raise PalmgateError(f"{row.place}: the role must be enrol, probe or spare, not {row['role']!r}")
        if role == "spare":
            continue
        if not row["path"] or not row["palm"]:
            raise PalmgateError(f"{row.place}: the path or the palm is blank")
        file = Path(os.path.normpath(row.path("path")))
        if file in samples:
            raise PalmgateError(f"{row.place}: {row['path']} is listed twice, and a file must not be its own probe")
        samples[file] = LabelledSample(row.path("path"), row["palm"], _VISITS[role])
    return PalmSet(path.parent, Layout.MANIFEST, list(samples.values()))


def _read_database(folder: Path) -> PalmSet:
    found: dict[Layout, dict[tuple[int, int, int], Path]] = defaultdict(dict)
    for file in _files(folder):
        name = f"{file.absolute().parent.name}/{file.name}".lower()
        for layout, pattern in _NAMES.items():
            if match := pattern.fullmatch(name):
                number = int(match["number"])
                palm = (number - 1) // _TONGJI_SAMPLES + 1 if layout is Layout.TONGJI else int(match["palm"])
                twin = found[layout].setdefault((palm, _VISITS[match["visit"]], number), file)
                if twin != file:
                    raise PalmgateError(f"{twin} and {file} are the same sample: name a folder that holds one copy")
    if not found:
        raise PalmgateError(
            f"{folder}: no {MANIFEST}, and no files named like PolyU_001_F_01.bmp, Sub3D_I_1_0.dat "
            "or session1/00001.bmp"
        )
    if len(found) > 1:
        raise PalmgateError(f"{folder} holds {' and '.join(sorted(found))}: name the folder of one")
    [(layout, files)] = found.items()
    return PalmSet(
        folder, layout, [LabelledSample(file, str(palm), visit) for (palm, visit, _), file in sorted(files.items())]
    )


def _files(folder: Path) -> list[Path]:
    """Archives unpack into folders within folders, and people link them into place."""
    files: list[Path] = []
    waiting, seen = [folder], {folder.resolve()}
    while waiting:
        for entry in sorted(waiting.pop().iterdir()):
            if not entry.is_dir():
                files.append(entry)
            elif entry.resolve() not in seen and os.access(entry, os.R_OK | os.X_OK):
                seen.add(entry.resolve())
                waiting.append(entry)
        if len(files) + len(seen) > limits.DATABASE_FILES:
            raise PalmgateError(f"{folder} holds over {limits.DATABASE_FILES:,} files: name the database's own folder")
    return files
