"""From a false-accept rate to the score that a palm must reach."""

import math

ATTEMPTS = 5
PROMISING = 0.225


def threshold(false_accept_rate: float, palms: int) -> float:
    return 0.25 + 0.008 * (math.log10(max(palms, 1) * ATTEMPTS / false_accept_rate) - 5)
