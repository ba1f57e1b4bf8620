"""The scan vectors of one modality in RAM, in chunks so that a change copies one chunk only."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.matching import scan

CHUNK_PALMS = 4096
_LOOKED_AT_CLOSELY = 12  # palms for each place on the shortlist


@dataclass(frozen=True, slots=True, eq=False)
class _Chunk:
    palms: Array  # (n,) ids
    vectors: Array  # as `scan.packed` lays them out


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
                self._chunks.append(_Chunk(np.empty(0, np.int64), scan.packed(vectors[:0])))
            chunk = self._chunks[position]
            if room := CHUNK_PALMS - len(chunk.palms):
                part = slice(done, done + room)
                self._chunks[position] = _Chunk(
                    np.concatenate([chunk.palms, palms[part]]),
                    np.concatenate([chunk.vectors, scan.packed(vectors[part])], axis=1),
                )
                done += room
            position += 1

    def discard(self, palms: Collection[int]) -> None:
        gone = np.fromiter(palms, np.int64)
        for position, chunk in enumerate(self._chunks):
            kept = np.isin(chunk.palms, gone, invert=True)
            if not kept.all():
                self._chunks[position] = _Chunk(chunk.palms[kept], chunk.vectors.compress(kept, axis=1))
        self._chunks = [chunk for chunk in self._chunks if len(chunk.palms)]

    def best(self, queries: Array, size: int) -> list[tuple[float, int]]:
        """The (similarity, palm) of the `size` palms nearest to a probe's queries, best first."""
        if not self._chunks:
            return []
        rough = [scan.similarities(queries, chunk.vectors) for chunk in self._chunks]
        kept = min(_LOOKED_AT_CLOSELY * size, len(self))
        least = np.partition(np.concatenate(rough), -kept)[-kept]
        near = [(chunk, np.flatnonzero(scores >= least)) for chunk, scores in zip(self._chunks, rough, strict=True)]
        palms = np.concatenate([chunk.palms[rows] for chunk, rows in near])
        vectors = np.concatenate([chunk.vectors.take(rows, axis=1) for chunk, rows in near], axis=1)
        scores = scan.close_similarities(queries, vectors)
        top = np.argsort(-scores)[:size]
        return list(zip(scores[top].tolist(), palms[top].tolist(), strict=True))
