"""Finds a hand against any background: one network scouts the whole picture, and another traces what it points at."""

from collections.abc import Iterator
from dataclasses import replace
from operator import itemgetter

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.backdrop import find_edges
from edge.recognition.locator.silhouette import shrink_roughly
from edge.recognition.locator.tracing import Pose, Tracing, trace
from palmgate_models.locator import BLOCK, SCOUT

# Pixels, for the nearest hand first. Together they cover spans of 0.06 to 0.43 of √(the frame's area).
SCOUTED_AREAS = (44**2, 76**2, 128**2)
MAX_LEADS = 2
SAME_LEAD = 1.0  # spans

# Logits.
WORTH_TRACING, OBVIOUS = -2.0, 5.0  # the scout's
HOPELESS = -3.0  # the tracer's, at first sight


def find_tracing(picture: Array) -> Tracing | None:
    """The likeliest hand in a uint8 picture, with the sum of both networks' odds. None if nothing is like one."""
    leads: list[tuple[float, Pose]] = []
    for odds, lead in _scout(picture):
        if odds > OBVIOUS:
            leads = [(odds, lead)]
            break
        leads.append((odds, lead))
    glances = [(odds, trace(picture, lead)) for odds, lead in sorted(leads, key=itemgetter(0))[-MAX_LEADS:]]
    hopeful = [(odds, glance) for odds, glance in glances if glance.odds > HOPELESS]
    if not hopeful:
        return None
    odds, glance = max(hopeful, key=lambda pair: pair[0] + pair[1].odds)
    tracing = trace(picture, glance.pose, both_ways=True)
    return replace(tracing, odds=odds + tracing.odds)


def _scout(picture: Array) -> Iterator[tuple[float, Pose]]:
    """The best few places at each scale, with their odds."""
    step = max(1, int((picture.size / SCOUTED_AREAS[-1]) ** 0.5))
    small = shrink_roughly(picture, step)
    if find_edges(small) is None:
        return
    for area in SCOUTED_AREAS:
        factor = (area / small.size) ** 0.5
        level = cv2.resize(small, None, fx=factor, fy=factor, interpolation=cv2.INTER_AREA)
        padded = cv2.copyMakeBorder(level, 0, -len(level) % BLOCK, 0, -level.shape[1] % BLOCK, cv2.BORDER_CONSTANT)
        reading = SCOUT.read(padded[None])
        odds, spans = reading.odds.flatten(), reading.spans.ravel() * step / factor
        middles = (reading.middles.ravel() + 0.5 + 0.5j) * step / factor - 0.5 - 0.5j
        for _ in range(MAX_LEADS):
            cell = odds.argmax()
            if odds[cell] > WORTH_TRACING:
                yield float(odds[cell]), Pose(complex(middles[cell]), complex(spans[cell]))
            odds[np.abs(middles - middles[cell]) < SAME_LEAD * abs(spans[cell])] = -np.inf
