"""A presented hand, compared with stored samples."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property
from itertools import islice
from typing import NamedTuple

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.capture import Capture
from edge.recognition.hand import Hand
from edge.recognition.marks import PLAINLY_MARKED, marked_share, unmarked
from edge.recognition.matching import fixed_pattern, scan
from edge.recognition.matching.fixed_pattern import FixedPattern
from edge.recognition.matching.line_field import LineField
from edge.recognition.matching.template import Template, Templates
from edge.recognition.matching.threshold import PROMISING
from edge.recognition.matching.verifier import NARROW, WIDE, Alignment, Verifier, encode
from edge.recognition.published import methods
from edge.recognition.relief import Relief
from edge.recognition.roi import cut
from firmware_bridge.frame import Modality

_MOST_LOOKS = 3
_PROGRESS = 0.02
_CLEAR = 0.05  # over the threshold: a score that needs no search for what is left of it after the discount
_MOVED = 8  # pixels from its place at enrolment, where skin no longer looks like itself


class Glance(NamedTuple):
    template: Template
    code: Array
    alignment: Alignment


class Look(NamedTuple):
    """A sample laid on one RoI of the hand."""

    placement: Array
    alignment: Alignment

    def matched(self) -> Array:
        """The placement of the very skin that the sample was found on."""
        return np.asarray(self.placement @ self.alignment.motion())


@dataclass(frozen=True, slots=True)
class Comparison:
    score: float  # what the skin alone earns
    apparent: float  # with what may be a fixed pattern counted too
    look: Look | None = None  # the one that earned the score, if the palm was examined


class RoiView:
    """One RoI of a presented hand.

    With `without_marks`, ink and the edges of plasters and shadows are left out. Glare is then not masked either:
    creases are darker than skin, and are the last to burn out.
    """

    def __init__(self, hand: Hand, relief: Relief, *, without_marks: bool = False) -> None:
        self.hand = hand
        roi = relief.roi
        self.field = LineField(Relief(replace(unmarked(roi), usable=roi.skin)) if without_marks else relief)
        self._as_seen = relief
        self.without_marks = without_marks

    @cached_property
    def queries(self) -> Array:
        """The scan's."""
        return scan.queries(self.field)

    @cached_property
    def features(self) -> Array:
        """The published method's."""
        return methods.features(self.field.roi)

    def at(self, placement: Array) -> "RoiView":
        if np.abs(placement - self.field.roi.placement).max() < 1e-4:
            return self
        relief = Relief(cut(self.hand, self.field.roi.modality, placement))
        return RoiView(self.hand, relief, without_marks=self.without_marks)

    def template(self) -> Template:
        """Plain marks are left out of it, or a stranger could copy them."""
        roi = self._as_seen.roi
        is_plainly_marked = roi.modality is Modality.IMAGE and marked_share(roi) > PLAINLY_MARKED
        field = LineField(Relief(unmarked(roi))) if is_plainly_marked else self.field
        return Template.of(self.hand, field, self._as_seen)

    def glance(self, templates: Sequence[Template]) -> list[Glance]:
        """Where each sample fits best on this RoI as it is."""
        codes = Templates(templates).codes()
        return list(map(Glance, templates, codes, self._verifier.align(codes)))

    def compare(self, templates: Sequence[Template], needed: float, first: Glance | None = None) -> Comparison:
        """The best that any of one palm's samples earns. `first` is the glance at the first, if it has been taken."""
        glances, found = [first or self.glance(templates[:1])[0]], []
        if glances[0].alignment.score >= needed:
            found.append(self._examine(glances.pop(), needed))
            if found[0].score >= needed:
                return found[0]
        if len(templates) > 1:
            glances += self.glance(templates[1:])
        for glance in sorted(glances, key=lambda glance: -glance.alignment.peak):
            if found and (found[-1].score >= needed or glance.alignment.peak < PROMISING):
                break
            found.append(self._examine(glance, needed))
        return replace(max(found, key=lambda each: each.score), apparent=max(each.apparent for each in found))

    def _examine(self, glance: Glance, needed: float) -> Comparison:
        """The score that counts. Work stops once it is the `needed` one, or has ceased to grow."""
        place = fixed_pattern.from_sensor(self.hand, glance.template.placement)
        in_place = cache(lambda: self.at(place))
        skin = cache(lambda: self._skin(glance.template, glance.code, in_place()))
        score, apparent, best = 0.0, 0.0, None
        for verifier, look in islice(self._looks(glance), _MOST_LOOKS):
            counted = look.alignment.score
            if counted >= PROMISING:
                left = verifier.rescore(skin(), look.alignment) if counted >= needed + _CLEAR else 0
                counted = min(counted, left if left >= needed + _CLEAR else verifier.align(skin()[None])[0].score)
            if counted >= PROMISING and look.alignment.distance(cv2.invert(look.placement)[1] @ place) >= _MOVED:
                counted -= verifier.repetition(encode(in_place().field.fine), look.alignment)
            apparent = max(apparent, look.alignment.score)
            if counted > score:
                score, best = counted, look
            if score >= needed:
                break
        return Comparison(score, apparent, best)

    def _looks(self, glance: Glance) -> Iterator[tuple[Verifier, Look]]:
        """The glance, then the hand cut again as the sample was cut, for as long as that helps."""
        view, look = self, Look(self.field.roi.placement, glance.alignment)
        yield self._verifier, look
        while True:
            view, before = view.at(look.matched()), look.alignment.peak
            verifier = Verifier(view.field.fine, NARROW)
            (found,) = verifier.align(glance.code[None])
            look = Look(view.field.roi.placement, found)
            yield verifier, look
            if found.peak < max(before + _PROGRESS, PROMISING):
                return

    @cached_property
    def _verifier(self) -> Verifier:
        return Verifier(self.field.fine, WIDE)

    def _skin(self, template: Template, code: Array, in_place: "RoiView") -> Array:
        """What is left of a code once nothing in it could be a fixed pattern. `in_place` is cut where it was."""
        if fixed_pattern.is_same_picture(template.shade, in_place._as_seen):
            return code
        if self.hand.unaligned is not None:  # aligning the skin moved each frame's dirt out of its place
            on_sensor = cut(
                replace(self.hand, surface=self.hand.unaligned), template.modality, in_place.field.roi.placement
            )
            code = fixed_pattern.discounted(code, LineField(Relief(on_sensor)))
        if self.without_marks:  # steep dirt is in the code, and leaves a trace of another shape in this field
            code = fixed_pattern.discounted(code, LineField(in_place._as_seen))
        return fixed_pattern.discounted(code, in_place.field)


class Probe(RoiView):
    """The locator's first choice, with the camera's fixed pattern taken out."""

    def __init__(self, capture: Capture, pattern: FixedPattern | None, *, without_marks: bool = False) -> None:
        self.capture = capture
        hand, relief = capture.hand, capture.relief
        if pattern is not None:
            hand = pattern.removed_from(capture)
            relief = Relief(cut(hand, capture.modality, hand.placements[0]))
        super().__init__(hand, relief, without_marks=without_marks)
