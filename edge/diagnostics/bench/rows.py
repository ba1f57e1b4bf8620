"""The results, and their table."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from edge.diagnostics.bench.plan import Group

REFERENCE_MS = 13.0  # the limits are stated for a machine on which the reference takes this long


@dataclass(frozen=True, slots=True)
class BenchRow:
    group: Group
    work: str
    measured: float | None  # None if it could not be measured, and then `note` says why
    unit: str = "ms"
    stated_limit: float | None = None
    reference_ms: float | None = None  # as timed beside this work. None where speed does not move the limit
    note: str = ""

    @property
    def limit(self) -> float | None:
        if self.stated_limit is None or self.reference_ms is None:
            return self.stated_limit
        return self.stated_limit * self.reference_ms / REFERENCE_MS

    @property
    def holds(self) -> bool | None:
        return None if self.measured is None or self.limit is None else self.measured <= self.limit


def markdown(rows: Sequence[BenchRow]) -> Iterator[str]:
    """A table that also lines up in a terminal."""
    lines = [("Work", "Measured", "Limit here", "Stated limit", "Holds", "Note"), *map(_cells, rows)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    lines.insert(1, tuple("-" * width for width in widths))
    for cells in lines:
        yield f"| {' | '.join(map(str.ljust, cells, widths))} |"


def _cells(row: BenchRow) -> tuple[str, ...]:
    here = None if row.measured is None else row.limit
    amounts = (_amount(value, row.unit) for value in (row.measured, here, row.stated_limit))
    return row.work, *amounts, {True: "yes", False: "NO", None: ""}[row.holds], row.note


def _amount(value: float | None, unit: str) -> str:
    if value is None:
        return ""
    number = f"{value:,.0f}" if value >= 100 else f"{round(value, 2):.3g}"
    return f"{number}{unit}" if unit == "%" else f"{number} {unit}"
