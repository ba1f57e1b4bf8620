"""A presented hand, compared with stored samples."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from edge.recognition import fixed_pattern
from edge.recognition.arrays import Array
from edge.recognition.capture import Capture
from edge.recognition.fixed_pattern import FixedPattern
from edge.recognition.line_field import LineField
from edge.recognition.roi import cut
from edge.recognition.template import Template
from edge.recognition.verifier import NARROW, WIDE, Alignment, align

_USUAL_RIVAL = 0.24  # what chance alone earns. Any more comes from a repeating pattern
_RIVAL_WEIGHT = 1.5  # such a pattern lifts the best score somewhat more than its rival


@dataclass(frozen=True, slots=True)
class Comparison:
    score: float  # what the skin alone earns
    apparent: float  # with what may be a fixed pattern counted too


class Probe:
    def __init__(self, capture: Capture, pattern: FixedPattern | None) -> None:
        self.capture = capture
        self.hand = pattern.removed_from(capture) if pattern else capture.hand
        self.field = self.field_at(self.hand.placements[0])

    def field_at(self, placement: Array) -> LineField:
        return LineField(cut(self.hand, self.capture.modality, placement))

    def template(self) -> Template:
        return Template.of(self.hand, self.field)

    def glance(self, field: LineField, templates: Sequence[Template]) -> list[Alignment]:
        """Where each sample lies on one RoI of the hand. These scores only choose what to examine."""
        return align(field.fine, np.array([template.code for template in templates]), WIDE)

    def examine(self, field: LineField, template: Template, alignment: Alignment) -> Comparison:
        """Cuts the hand again as the sample was cut, and scores what the two share beyond a fixed pattern."""
        aligned = self.field_at(field.roi.placement @ alignment.motion())
        in_place = self.field_at(fixed_pattern.from_sensor(self.hand, template.placement))
        codes = np.array([template.code, fixed_pattern.discounted(template.code, in_place)])
        apparent, skin = (
            found.score - _RIVAL_WEIGHT * max(found.rival - _USUAL_RIVAL, 0)
            for found in align(aligned.fine, codes, NARROW)
        )
        is_same = fixed_pattern.is_same_picture(template.shade, in_place)
        return Comparison(apparent if is_same else min(skin, apparent), apparent)
