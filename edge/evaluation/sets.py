"""Sets of labelled palms: a manifest, or a public database in the layout that its publisher gives it."""

import os
import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path

from edge.core import limits
from edge.core.errors import PalmgateError
from edge.core.table import parse_table
from edge.evaluation.choices import Method
from edge.system.files import read_text
from firmware_bridge.companions import is_companion
from firmware_bridge.files import FRAME_SUFFIXES

MANIFEST = "manifest.csv"
_VISITS = {"enrol": 1, "enroll": 1, "probe": 2, "f": 1, "s": 2, "i": 1, "ii": 2, "1": 1, "2": 2}
_ROLES = ("enrol", "enroll", "probe", "spare")
_TONGJI_SAMPLES = 10  # consecutive files to a palm


class Layout(StrEnum):
    MANIFEST = "manifest"
    POLYU_II = "PolyU II"
    POLYU_3D = "PolyU 3D"
    POLYU_2D = "PolyU 2D of the 3D set"
    POLYU_MULTISPECTRAL = "PolyU multispectral"
    TONGJI = "Tongji"
    CASIA = "CASIA"
    COEP = "COEP"
    IITD = "IITD"
    IITD_ROIS = "IITD segmented"
    HANDS_11K = "11k Hands"
    FOLDERS = "one folder a palm"


# Each is matched against "folder/file" in lower case.
_NAMES = {
    Layout.POLYU_II: re.compile(r".*/polyu_(?P<palm>\d+)_(?P<visit>[fs])_(?P<number>\d+)\.bmp"),
    Layout.POLYU_3D: re.compile(r".*/sub3d_(?P<visit>ii?)_(?P<palm>\d+)_(?P<number>\d+)\.dat"),
    Layout.TONGJI: re.compile(r"session(?P<visit>[12])/(?P<number>\d{5})\.(?:bmp|tiff?)"),
    Layout.POLYU_2D: re.compile(r".*/sub2d_(?P<visit>ii?)_(?P<palm>\d+)_(?P<number>\d+)\.bmp"),
    Layout.POLYU_MULTISPECTRAL: re.compile(r"(?P<palm>\d{3,4})/(?P<visit>[12])_(?P<number>\d\d)(?:_s)?\.(?:jpg|bmp)"),
    Layout.CASIA: re.compile(r".*/(?P<palm>\d{4})_[mf]_(?P<side>[lr])_(?P<number>\d+)\.jpg"),
    Layout.COEP: re.compile(r".*/img_(?P<palm>\d+) ?\((?P<number>\d+)\)\.jpg"),
    Layout.IITD: re.compile(r"(?P<side>left|right)[ _]?hand/(?P<palm>\d+)_(?P<number>\d+)\.(?:jpg|bmp)"),
    Layout.IITD_ROIS: re.compile(r"(?P<side>left|right)/(?P<palm>\d+)_(?P<number>\d+)\.bmp"),
}
_HAND_INFO = "handinfo.csv"  # of 11k Hands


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
    has_visits: bool = True  # or else the first half of each palm's files stands for visit 1


_Found = dict[Layout, dict[tuple[str, int, int], list[Path]]]  # by palm, visit (0 if none is marked) and number


def read_set(path: Path, method: Method = Method.CASCADE, *, wants_rois: bool = False) -> PalmSet:
    """Of a database that comes in two forms, the method or `wants_rois` chooses one."""
    if not path.is_dir():
        return _read_manifest(path)
    if (path / MANIFEST).exists():
        return _read_manifest(path / MANIFEST)
    unwanted = {
        (Layout.POLYU_2D, Layout.POLYU_3D): Layout.POLYU_3D if method is Method.LDP_PNN else Layout.POLYU_2D,
        (Layout.IITD, Layout.IITD_ROIS): Layout.IITD if wants_rois else Layout.IITD_ROIS,
    }
    return _read_database(path, unwanted)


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


def _read_database(folder: Path, unwanted: Mapping[tuple[Layout, Layout], Layout]) -> PalmSet:
    files = _files(folder)
    found = _by_layout(files) or _by_hand_info(files) or _by_folder(folder, files)
    for both, layout in unwanted.items():
        if set(both) <= found.keys():
            del found[layout]
    if not found:
        raise PalmgateError(
            f"{folder}: no {MANIFEST}, no folder of pictures for each palm, and no files named like"
            " PolyU_001_F_01.bmp or those of another database that the manual lists"
        )
    if len(found) > 1:
        raise PalmgateError(f"{folder} holds {' and '.join(sorted(found))}: name the folder of one")
    [(layout, places)] = found.items()
    palms: dict[str, list[tuple[int, Path]]] = defaultdict(list)
    for (palm, visit, _), twins in sorted(places.items(), key=lambda item: (_in_number_order(item[0][0]), item[0][1:])):
        if len(twins) > 1:
            raise PalmgateError(f"{twins[0]} and {twins[1]} are the same sample: name a folder that holds one copy")
        palms[palm].append((visit, twins[0]))
    samples = [
        LabelledSample(file, palm, visit or (1 if number < len(own) / 2 else 2))
        for palm, own in palms.items()
        for number, (visit, file) in enumerate(own)
    ]
    return PalmSet(folder, layout, samples, has_visits=all(visit for _, visit, _ in places))


def _by_layout(files: Sequence[Path]) -> _Found:
    found: _Found = defaultdict(lambda: defaultdict(list))
    for file in files:
        name = f"{file.absolute().parent.name}/{file.name}".lower()
        for layout, pattern in _NAMES.items():
            if match := pattern.fullmatch(name):
                parts, number = match.groupdict(), int(match["number"])
                palm = (number - 1) // _TONGJI_SAMPLES + 1 if layout is Layout.TONGJI else int(match["palm"])
                found[layout][
                    f"{palm}{parts.get('side', '')[:1]}", _VISITS.get(parts.get("visit", ""), 0), number
                ].append(file)
                break
    return found


def _by_hand_info(files: Sequence[Path]) -> _Found:
    """The backs of hands are left out."""
    named = {file.name.lower(): file for file in files}
    if (table := named.get(_HAND_INFO)) is None:
        return {}
    rows = parse_table(table, read_text(table, limits.TABLE_BYTES), ("id", "aspectofhand", "imagename"))
    places = {}
    for number, row in enumerate(sorted(rows, key=lambda row: row["imagename"])):
        view, _, side = row["aspectofhand"].lower().partition(" ")
        if view == "palmar":
            places[f"{row['id']}{side[:1]}", 0, number] = [named.get(row["imagename"].lower()) or row.path("imagename")]
    return {Layout.HANDS_11K: places}


def _by_folder(folder: Path, files: Sequence[Path]) -> _Found:
    """Hidden files, and those of the hand check, are no samples."""
    places = {}
    for number, file in enumerate(sorted(files, key=lambda file: _in_number_order(file.name))):
        *palm, name = file.relative_to(folder).parts
        is_hidden = any(part.startswith((".", "__")) for part in (*palm, name))
        if palm and file.suffix.lower() in FRAME_SUFFIXES and not (is_hidden or is_companion(file)):
            places["/".join(palm), 0, number] = [file]
    return {Layout.FOLDERS: places} if places else {}


def _in_number_order(name: str) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), name)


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
