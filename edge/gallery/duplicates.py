"""Whether a palm is enrolled already, from templates alone: no picture ever leaves a terminal.

Each sample's code is spread back into a line field, and aligned on the samples of the scan's shortlist.
"""

from collections.abc import Sequence

from edge.gallery.gallery import Gallery
from edge.recognition.matching import scan
from edge.recognition.matching.template import Template, Templates, palm_vector
from edge.recognition.matching.verifier import WIDE, Verifier, decode

SHORTLIST = 32
SAME_PALM = 0.27  # on real palms the best stranger scored 0.25, and the same palm on another day about 0.43


def owners_of(templates: Sequence[Template], gallery: Gallery) -> list[str]:
    """The people with a palm like this one, likeliest first."""
    scores = likeness(templates, gallery)
    return sorted((person for person, score in scores.items() if score >= SAME_PALM), key=scores.__getitem__)[::-1]


def likeness(templates: Sequence[Template], gallery: Gallery) -> dict[str, float]:
    """For each person on the shortlist, the best alignment score of any two samples."""
    verifiers = [Verifier(decode(code), WIDE) for code in Templates(templates).codes()]
    scores: dict[str, float] = {}
    for palm in gallery.shortlist(templates[0].modality, scan.stored_queries(palm_vector(templates)), SHORTLIST):
        codes = Templates(palm.templates).codes()
        best = max(alignment.score for verifier in verifiers for alignment in verifier.align(codes))
        scores[palm.person] = max(best, scores.get(palm.person, best))
    return scores
