"""Timing, with the reference timed in between: a board that heats up or gets busy slows both alike."""

import time
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial
from itertools import cycle, islice
from typing import TypeVar

import numpy as np

from edge.diagnostics.bench import reference
from edge.diagnostics.bench.plan import Group
from edge.diagnostics.bench.rows import BenchRow

T = TypeVar("T")

BETWEEN_REFERENCES_SECONDS = 0.05


@dataclass(frozen=True, slots=True)
class Timing:
    milliseconds: list[float]
    reference_ms: float

    def row(
        self, group: Group, work: str, limit: float | None = None, note: str = "", percentile: int = 50
    ) -> BenchRow:
        measured = float(np.percentile(self.milliseconds, percentile))
        return BenchRow(group, work, measured, "ms", limit, self.reference_ms, note)


def processor_ms(work: Callable[[], object]) -> float:
    """Of the calling thread."""
    began = time.thread_time()
    work()
    return 1000 * (time.thread_time() - began)


def clock_ms(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return 1000 * (time.monotonic() - began)


def sample(measure: Callable[[T], float], items: Iterable[T], repeats: int) -> Timing:
    """The milliseconds that `measure` reports, going round the items."""
    references, milliseconds, due = [processor_ms(reference.work)], [], time.monotonic() + BETWEEN_REFERENCES_SECONDS
    for item in islice(cycle(items), repeats):
        milliseconds.append(measure(item))
        if time.monotonic() >= due:
            references.append(processor_ms(reference.work))
            due = time.monotonic() + BETWEEN_REFERENCES_SECONDS
    references += [processor_ms(reference.work) for _ in range(2)]
    return Timing(milliseconds, float(np.median(references)))


def time_calls(work: Callable[[T], object], items: Iterable[T], repeats: int) -> Timing:
    return sample(lambda item: processor_ms(partial(work, item)), items, repeats)
