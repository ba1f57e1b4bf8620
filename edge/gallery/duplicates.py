"""Whether a palm is enrolled already, from templates alone: no picture ever leaves a terminal.

Each sample's code is spread back into a line field, and aligned on the samples of the scan's shortlist. As at a door,
a pair that comes near gets a closer look, and the threshold grows with the gallery.
"""

from collections.abc import Sequence

import cv2
import numpy as np

from edge.gallery.gallery import Gallery
from edge.recognition.arrays import Array
from edge.recognition.matching import scan
from edge.recognition.matching.template import Template, Templates, palm_vector
from edge.recognition.matching.threshold import PROMISING, gallery_threshold
from edge.recognition.matching.verifier import NARROW, WIDE, Verifier, decode
from edge.recognition.relief import CELL
from edge.recognition.roi import scaling

SHORTLIST = 32
MISTAKEN_RATE = 1e-4  # ten times a door's default: a mistake here refuses an enrolment, and lets nobody in


def owners_of(templates: Sequence[Template], gallery: Gallery) -> list[str]:
    """The people with a palm like this one, likeliest first."""
    scores = likeness(templates, gallery)
    needed = gallery_threshold(MISTAKEN_RATE, gallery.count(templates[0].modality))
    return sorted((person for person, score in scores.items() if score >= needed), key=scores.__getitem__)[::-1]


def likeness(templates: Sequence[Template], gallery: Gallery) -> dict[str, float]:
    """For each person on the shortlist, the best alignment score of any two samples."""
    codes = Templates(templates).codes()
    verifiers = [Verifier(decode(code), WIDE) for code in codes]
    scores: dict[str, float] = {}
    queries = scan.stored_queries(palm_vector(templates))
    for _, palm in gallery.nearest(templates[0].modality, queries, SHORTLIST, in_full=True):
        others, best = Templates(palm.templates).codes(), scores.get(palm.person, 0.0)
        for code, verifier in zip(codes, verifiers, strict=True):
            for other, glance in zip(others, verifier.align(others), strict=True):
                best = max(best, glance.score)
                if glance.peak >= PROMISING:
                    motion = glance.motion()
                    best = max(best, _closely(code, other, motion), _closely(other, code, np.linalg.inv(motion)))
        scores[palm.person] = best
    return scores


def _closely(code: Array, other: Array, motion: Array) -> float:
    """The score once a code's field is laid as the other was cut. `motion` leads from the other's RoI to its own."""
    warp = (scaling(1 / CELL, 1 / CELL) @ motion @ scaling(CELL, CELL))[:2]
    flags = cv2.INTER_CUBIC | cv2.WARP_INVERSE_MAP
    field = np.array([cv2.warpAffine(plane, warp, plane.shape, flags=flags) for plane in decode(code)])
    return Verifier(field, NARROW).align(other[None])[0].score
