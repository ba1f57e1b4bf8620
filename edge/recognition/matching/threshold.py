"""From a false-accept rate to the score that a palm must reach.

The chance that one stranger's palm outscores s against one enrolled palm falls tenfold with each step in s. The
line lies above the tails measured on real palms, which reach one pair in five million. Past that it is extrapolated.
"""

import math

from edge.core import limits

PROMISING = 0.27  # a glance that scores less is seldom worth a closer look

_FEWEST_PALMS = 100
_ANCHOR_RATE = 1e-5  # of pairs of palms
_ANCHOR_SCORE = 0.293
_SCORE_PER_DECADE = 0.010


def gallery_threshold(false_accept_rate: float, palms: int) -> float:
    """A small gallery is held to the threshold of a larger one: a member's relatives are more alike than strangers."""
    return threshold(false_accept_rate, max(palms, _FEWEST_PALMS))


def threshold(false_accept_rate: float, palms: int) -> float:
    """Every attempt against every palm is one more chance for a stranger, so they share the rate between them."""
    pair_rate = false_accept_rate / (max(palms, 1) * limits.ATTEMPTS_A_PRESENTATION)
    return max(_ANCHOR_SCORE + _SCORE_PER_DECADE * math.log10(_ANCHOR_RATE / pair_rate), PROMISING)
