"""The results as tables of plain text, for the terminal and the report alike."""

from dataclasses import dataclass

from edge.evaluation.evaluation import ClosedSet, OpenSet, Results
from edge.evaluation.metrics import DoorResult
from edge.evaluation.rates import CONFIDENCE, Rate

Rows = list[list[str]]


@dataclass(frozen=True, slots=True)
class Table:
    title: str
    rows: Rows  # the header first


def heading(results: Results) -> str:
    return f"{results.method} on {results.set} ({results.layout}), protocol {results.protocol}"


LEGEND = f"In brackets: {CONFIDENCE:.0%} confidence intervals, which count palms and not probes."


def tables(results: Results) -> list[Table]:
    made = [_identification(results.experiments), _failures(results.experiments)]
    if results.experiments[-1].ablations:
        made.append(_ablations(results.experiments))
    if results.open_set:
        made.append(_open_set(results.open_set))
        if results.open_set.door:
            made.append(_door(results.open_set.door, results.open_set.gallery_size))
    return made


def _identification(experiments: list[ClosedSet]) -> Table:
    rows = [["Enrolled, probes", "Palms", "Searches", "Rank-1", "Published", "EER"]]
    for each in experiments:
        searches = f"{each.rank1.of:,}" if each.draws == 1 else f"{each.draws} × {each.rank1.of // each.draws:,}"
        published = f"{each.published_rank1:.2f}%" if each.published_rank1 else "-"
        rows.append([each.name, f"{each.gallery_size:,}", searches, str(each.rank1), published, str(each.eer or "-")])
    if not experiments[-1].published_rank1:
        rows = [row[:4] + row[5:] for row in rows]
    return Table("Every palm enrolled", rows)


def _failures(experiments: list[ClosedSet]) -> Table:
    rows = [
        [each.name, str(each.failure_to_enrol), str(each.failure_to_acquire), _counts(each.reasons)]
        for each in experiments
    ]
    header = ["Enrolled, probes", "Failure to enrol", "Failure to acquire", "Reasons not acquired"]
    return Table("Failures, which count as misses", [header, *rows])


def _ablations(experiments: list[ClosedSet]) -> Table:
    names = list(experiments[-1].ablations)
    rows = [
        [each.name, *(f"{rate.percent:.2f}%" for rate in (*each.ablations.values(), each.rank1))]
        for each in experiments
        if each.ablations
    ]
    return Table("Rank-1 of each feature", [["Enrolled, probes", *names, "All three"], *rows])


def _open_set(open_set: OpenSet) -> Table:
    rows = [["Target FPIR", "Threshold", "FPIR", "FNIR"]]
    for point in open_set.operating_points:
        threshold = "-" if point.threshold is None else f"{point.threshold:.4g}"
        rows.append([f"{point.target_fpir:g}%", threshold, _with_count(point.fpir), _with_count(point.fnir)])
    return Table(f"Half enrolled (gallery size {open_set.gallery_size:,}), thresholds chosen in hindsight", rows)


def _door(door: DoorResult, gallery_size: int) -> Table:
    return Table(
        f"The door at its own threshold, {door.threshold:.4g} (gallery size {gallery_size:,})",
        [
            ["Outcome", "Measured"],
            ["Members turned away", _with_count(door.turned_away)],
            ["Reasons", _counts(door.reasons)],
            ["Strangers admitted", _with_count(door.strangers_admitted)],
            ["Wrong accepts of any kind", f"{door.wrong_accepts:,}"],
        ],
    )


def _with_count(rate: Rate) -> str:
    return f"{rate}, {rate.count:,} of {rate.of:,}"


def _counts(reasons: dict[str, int]) -> str:
    return ", ".join(f"{reason} {count:,}" for reason, count in reasons.items()) or "-"
