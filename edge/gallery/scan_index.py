"""The scan vectors of one modality in RAM, in chunks so that a change copies one chunk only."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.matching import scan

CHUNK_PALMS = 4096
_LOOKED_AT_ROUGHLY, _LOOKED_AT_CLOSELY = 50, 12  # palms for each place on the shortlist, at most
_FEWEST_LOOKED_AT, _FEWEST_SHORTLISTED = 16, 4


@dataclass(frozen=True, slots=True, eq=False)
class _Chunk:
    palms: Array  # (n,) ids
    vectors: Array  # (n, SCAN_SIZE) int8
    condensed: Array  # as `scan.condensed` lays them out

    def joined(self, palms: Sequence[int], vectors: Array) -> "_Chunk":
        return _Chunk(
            np.concatenate([self.palms, palms]),
            np.concatenate([self.vectors, vectors]),
            np.concatenate([self.condensed, scan.condensed(vectors)], axis=1),
        )

    def only(self, kept: Array) -> "_Chunk":
        return _Chunk(self.palms[kept], self.vectors[kept], self.condensed.compress(kept, axis=1))


class ScanIndex:
    def __init__(self) -> None:
        self._chunks: list[_Chunk] = []

    def __len__(self) -> int:
        return sum(len(chunk.palms) for chunk in self._chunks)

    def add(self, palms: Sequence[int], vectors: Array) -> None:
        """Add palms that are not here yet, with their (n, SCAN_SIZE) int8 vectors. Gaps are filled first."""
        done = position = 0
        while done < len(palms):
            if position == len(self._chunks):
                self._chunks.append(_Chunk(np.empty(0, np.int64), vectors[:0], scan.condensed(vectors[:0])))
            chunk = self._chunks[position]
            if room := CHUNK_PALMS - len(chunk.palms):
                self._chunks[position] = chunk.joined(palms[done : done + room], vectors[done : done + room])
                done += room
            position += 1

    def discard(self, palms: Collection[int]) -> None:
        gone = np.fromiter(palms, np.int64)
        for position, chunk in enumerate(self._chunks):
            kept = np.isin(chunk.palms, gone, invert=True)
            if not kept.all():
                self._chunks[position] = chunk.only(kept)
        self._chunks = [chunk for chunk in self._chunks if len(chunk.palms)]

    def best(self, queries: Array, size: int) -> list[tuple[float, int]]:
        """The (close similarity, palm) of the palms nearest to a probe's queries, best first.

        There are `size` of them, or fewer if the best leaves the rest far behind.
        """
        if not self._chunks:
            return []
        palms, vectors = self._nearest_when_condensed(queries, _LOOKED_AT_ROUGHLY * size)
        if len(palms) > (most := _LOOKED_AT_CLOSELY * size):
            rows = _leading(scan.rough_similarities(queries, vectors), _FEWEST_LOOKED_AT, most)
            palms, vectors = palms[rows], vectors.take(rows, axis=1)
        scores = scan.close_similarities(queries, vectors)
        rows = _leading(scores, _FEWEST_SHORTLISTED, size)
        return sorted(zip(scores[rows].tolist(), palms[rows].tolist(), strict=True), reverse=True)[:size]

    def _nearest_when_condensed(self, queries: Array, most: int) -> tuple[Array, Array]:
        """Ids and packed vectors. Where this pass would discard too few to pay, they are those of all palms."""
        starts = np.cumsum([0, *(len(chunk.palms) for chunk in self._chunks)])
        if starts[-1] > 3 * most:
            scores = scan.condensed_similarities(queries, [chunk.condensed for chunk in self._chunks])
            rows = _leading(scores, _FEWEST_LOOKED_AT, most)
        else:
            rows = np.arange(starts[-1])
        ends = rows.searchsorted(starts).tolist()
        near = [
            (chunk, rows[first:last] - start)
            for chunk, start, first, last in zip(self._chunks, starts, ends, ends[1:], strict=False)
            if first < last
        ]
        palms = np.concatenate([chunk.palms[own] for chunk, own in near])
        return palms, scan.packed(np.concatenate([chunk.vectors.take(own, axis=0) for chunk, own in near]))


def _leading(scores: Array, fewest: int, most: int) -> Array:
    """The rows, in order, of the scores that come near the best."""
    rows = np.flatnonzero(scores >= scores.max() - scan.FAR_BEHIND)
    count = min(max(len(rows), fewest), most, len(scores))
    return rows if count == len(rows) else np.flatnonzero(scores >= np.partition(scores, -count)[-count])
