"""A rate with a confidence interval that counts palms, since the probes of one palm are not independent."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

CONFIDENCE = 0.95
_RESAMPLES = 10_000


@dataclass(frozen=True, slots=True)
class Rate:
    percent: float
    low: float
    high: float
    count: int
    of: int

    def __str__(self) -> str:
        return f"{self.percent:.2f}% ({self.low:.2f} to {self.high:.2f})"


def rate(trials: Iterable[tuple[str, bool]]) -> Rate:
    """The share of (palm, happened) trials that happened. With no trials it is 0, between 0 and 100.

    The interval is a Bayesian bootstrap over palms with one imaginary palm added: for the upper end it always
    happens to that palm, and for the lower end never. So seeing no errors does not claim that there are none,
    and with one trial a palm this is the Clopper-Pearson interval.
    """
    tried: Counter[str] = Counter()
    happened: Counter[str] = Counter()
    for palm, outcome in trials:
        tried[palm] += 1
        happened[palm] += bool(outcome)
    if not tried:
        return Rate(0, 0, 100, 0, 0)
    # Each palm's weight is exponential, so the palms that fared alike share one gamma weight.
    kinds, palms = np.unique([(happened[palm], tried[palm]) for palm in tried], axis=0, return_counts=True)
    random = np.random.default_rng(0)
    counts, totals = (random.gamma(palms, size=(_RESAMPLES, len(palms))) @ kinds).T
    imaginary = random.exponential(tried.total() / len(tried), _RESAMPLES)
    low = np.quantile(counts / (totals + imaginary), (1 - CONFIDENCE) / 2)
    high = np.quantile((counts + imaginary) / (totals + imaginary), (1 + CONFIDENCE) / 2)
    count, of = happened.total(), tried.total()
    return Rate(percent(count / of), percent(low), percent(high), count, of)


def percent(share: float) -> float:
    return round(100 * float(share), 4)
