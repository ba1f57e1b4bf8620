"""The names of the files that lie beside a picture for the hand check. This loads nothing heavy."""

from collections.abc import Iterable
from enum import StrEnum
from pathlib import Path


class ShapeSource(StrEnum):
    DEPTH = "depth"
    LAMPS = "lamps"


_ENDINGS = {
    ShapeSource.DEPTH: (".depth.png",),
    ShapeSource.LAMPS: (".lamp1.png", ".lamp2.png", ".lamp3.png", ".dark.png"),
}


def companions(picture: Path, sources: Iterable[ShapeSource] = ShapeSource) -> list[Path]:
    return [picture.parent / (picture.stem + ending) for source in sources for ending in _ENDINGS[source]]


def is_companion(path: Path) -> bool:
    return any(path.name.lower().endswith(endings) for endings in _ENDINGS.values())
