"""A hand that is burnt out before a white backdrop. All that is left of it is the shadows between its fingers."""

from itertools import combinations
from typing import NamedTuple

import cv2
import numpy as np

from edge.recognition.arrays import Array
from edge.recognition.locator.advice import WHITE
from edge.recognition.locator.silhouette import rim, shrink_roughly

MOSTLY_WHITE, WHITE_RIM = 0.78, 0.85  # shares of the frame and of its border
STREAK_SIDE = 200  # pixels: the most that the search for streaks looks at
STREAK, FAINTEST_STREAK = np.ones((5, 5), np.uint8), 16  # the widest, and its least depth in grey levels
SLEEVE = np.ones((11, 11), np.uint8)  # anything so wide and dark has folds, not fingers
DARK_GREY, MOST_DARK = 200, 0.03  # and the share of the frame that may be so dark outside a sleeve
STRAIGHT = 0.6  # 1 for a line, and 0 for a round spot
PARALLEL = 0.95  # a cosine

# Shares of the frame's shorter side.
SHORTEST = 0.04
FINGER = (0.05, 0.2)  # its width
MOST_SPREAD = 0.36  # the deviation of all streaks: print has more


class _Streak(NamedTuple):
    middle: complex
    along: complex  # from one end to the other


def is_burnt_out(picture: Array) -> bool:
    """Whether a uint8 picture is white but for a sleeve and a hand's streaks, two of them a finger's width apart."""
    small = shrink_roughly(picture, -(-max(picture.shape) // STREAK_SIDE))
    white, side = small >= WHITE, min(small.shape)
    if np.count_nonzero(white) < MOSTLY_WHITE * white.size or rim(white).mean() < WHITE_RIM:
        return False
    sleeve = cv2.dilate((cv2.morphologyEx(small, cv2.MORPH_CLOSE, SLEEVE) < DARK_GREY).view(np.uint8), SLEEVE)
    if (sleeve.any() and not rim(sleeve).any()) or np.mean((small < DARK_GREY) & (sleeve == 0)) > MOST_DARK:
        return False
    lines = (cv2.morphologyEx(small, cv2.MORPH_BLACKHAT, STREAK) > FAINTEST_STREAK) & (sleeve == 0)
    if not lines.any() or np.std(np.argwhere(lines) @ (1j, 1)) > MOST_SPREAD * side:
        return False
    outlines, _ = cv2.findContours(lines.view(np.uint8), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_NONE)
    streaks = filter(None, (_streak(outline[:, 0] @ (1, 1j) / side) for outline in outlines))
    return any(_flank_a_finger(*pair) for pair in combinations(streaks, 2))


def _streak(points: Array) -> _Streak | None:
    """The line that complex points lie on, if they are on one."""
    along = np.sqrt(12 * np.mean((points - points.mean()) ** 2))  # a line's variance is a twelfth of its square
    is_line = abs(along) > SHORTEST and abs(along) ** 2 > STRAIGHT * 12 * points.var()
    return _Streak(complex(points.mean()), complex(along)) if is_line else None


def _flank_a_finger(one: _Streak, other: _Streak) -> bool:
    length, other_length = abs(one.along), abs(other.along)
    apart, turn = (each * length / one.along for each in (other.middle - one.middle, other.along / other_length))
    is_abreast = abs(apart.real) < max(length, other_length) / 2
    return is_abreast and abs(turn.real) > PARALLEL and FINGER[0] < abs(apart.imag) < FINGER[1]
