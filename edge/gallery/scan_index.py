"""The scan vectors of one modality in RAM, and the passes that narrow them to a shortlist."""

from collections.abc import Callable, Collection, Sequence
from functools import partial

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.matching import scan

_ROOM = 4  # times the palms, whenever the arrays must grow
_FAR_BEHIND_AT_FIRST = 0.3  # with two directions of the four, a stranger can lead by more
_SECOND_PASS_SHARE = 1 / 3  # of the gallery, at most
_LOOKED_AT_ROUGHLY, _LOOKED_AT_CLOSELY = 50, 12  # palms for each place on the shortlist, at most
_RUNNERS_UP = 1 / 8  # of a pass's places, filled however far behind: a palm's second owner may be among them
_FEWEST_RUNNERS_UP = 3


class ScanIndex:
    """A change moves only its own rows, since the arrays have room to spare. That takes no RAM until it is used."""

    def __init__(self) -> None:
        self._arrays = _rows([], np.empty((0, scan.SCAN_SIZE), np.int8))
        self._count = 0

    def __len__(self) -> int:
        return self._count

    def add(self, palms: Sequence[int], vectors: Array) -> None:
        """Add palms that are not here yet, with their (n, SCAN_SIZE) int8 vectors."""
        start, end = self._count, self._count + len(palms)
        for which, rows in enumerate(_rows(palms, vectors)):
            if len(array := self._arrays[which]) < end:
                self._arrays[which] = np.empty((_ROOM * end, *rows.shape[1:]), rows.dtype)
                self._arrays[which][:start] = array[:start]
            self._arrays[which][start:end] = rows
        self._count = end

    def discard(self, palms: Collection[int]) -> None:
        """The last rows fill the gaps, and are wiped."""
        is_gone = np.isin(self._arrays[0][: self._count], np.fromiter(palms, np.int64))
        left = self._count - int(np.count_nonzero(is_gone))
        gaps, fillers = np.flatnonzero(is_gone[:left]), left + np.flatnonzero(~is_gone[left:])
        for array in self._arrays:
            array[gaps] = array[fillers]
            array[left : self._count] = 0
        self._count = left

    def best(self, queries: Array, size: int, *, in_full: bool = False) -> list[tuple[float, int]]:
        """The (close similarity, palm) of the palms nearest to a probe's queries, best first.

        There are `size` of them, or fewer if the best leaves the rest far behind and they are not wanted `in_full`.
        """
        if not len(self):
            return []
        leading = partial(_leading, runners_up=1 if in_full else _RUNNERS_UP)
        palms, vectors, straight, diagonal = (array[: self._count] for array in self._arrays)
        rows = _nearest_when_condensed(queries, straight, diagonal, _LOOKED_AT_ROUGHLY * size, leading)
        palms, vectors = palms[rows], scan.packed(vectors.take(rows, axis=0))
        if len(palms) > (most := _LOOKED_AT_CLOSELY * size):
            rows = leading(scan.rough_similarities(queries, vectors), most)
            palms, vectors = palms[rows], vectors.take(rows, axis=1)
        scores = scan.close_similarities(queries, vectors)
        rows = leading(scores, size)
        return sorted(zip(scores[rows].tolist(), palms[rows].tolist(), strict=True), reverse=True)[:size]


def _rows(palms: Sequence[int], vectors: Array) -> list[Array]:
    return [np.array(palms, np.int64), vectors, *scan.condensed(vectors)]


def _nearest_when_condensed(
    queries: Array, straight: Array, diagonal: Array, most: int, leading: Callable[..., Array]
) -> Array:
    """Their rows. Where these two passes would discard too few to pay, all rows."""
    if (second_pass := int(_SECOND_PASS_SHARE * len(straight))) <= most:
        return np.arange(len(straight))
    for_straight, for_diagonal = scan.condensed_queries(queries)
    first = scan.condensed_similarities(for_straight, straight)
    rows = leading(first, second_pass, far_behind=_FAR_BEHIND_AT_FIRST)
    second = scan.condensed_similarities(for_diagonal, diagonal.take(rows, axis=0))
    return np.asarray(rows[leading((first[rows] + second) / 2, most)])


def _leading(scores: Array, most: int, runners_up: float, far_behind: float = scan.FAR_BEHIND) -> Array:
    """The rows, in order, of the scores that come near the best, and of the runners-up behind those."""
    near = int(np.count_nonzero(scores >= scores.max() - far_behind))
    count = min(near + max(int(runners_up * most), _FEWEST_RUNNERS_UP), most, len(scores))
    return np.flatnonzero(scores >= np.partition(scores, -count)[-count])
