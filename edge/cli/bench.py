"""`palmgate bench`."""

import signal
import sys
from contextlib import closing
from dataclasses import asdict
from typing import Annotated

import typer

from edge.cli.options import JsonOption, State
from edge.cli.printing import note, say, say_json
from edge.diagnostics.bench.plan import (
    FEWEST_PALMS,
    LARGE_PALMS,
    MOST_PALMS,
    REPEATS,
    USUAL_GROUPS,
    USUAL_PALMS,
    Group,
    Plan,
)

MOST_REPEATS, MOST_DOORS, MOST_EVENTS, MOST_DAYS = 10_000, 10_000, 100_000_000, 10_000


def bench(
    state: State,
    only: Annotated[
        list[Group] | None, typer.Option("--only", help="Measure this group of rows alone. It may be repeated.")
    ] = None,
    palms: Annotated[
        int, typer.Option("--palms", metavar="N", min=FEWEST_PALMS, max=MOST_PALMS, help="The usual gallery's size.")
    ] = USUAL_PALMS,
    large_palms: Annotated[
        int, typer.Option("--large-palms", metavar="N", min=FEWEST_PALMS, max=MOST_PALMS, help="The large one's.")
    ] = LARGE_PALMS,
    repeats: Annotated[
        int, typer.Option("--repeats", metavar="N", min=1, max=MOST_REPEATS, help="Timings behind each median.")
    ] = REPEATS,
    broker: Annotated[
        str | None, typer.Option("--broker", metavar="URL", help="mqtt://HOST:PORT, in place of the embedded broker.")
    ] = None,
    doors: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=MOST_DOORS, help="The hub's, for sync and console.")
    ] = None,
    events: Annotated[int | None, typer.Option(metavar="N", min=1, max=MOST_EVENTS, help="In that hub's log.")] = None,
    days: Annotated[
        int | None, typer.Option(metavar="N", min=1, max=MOST_DAYS, help="The console's log's span.")
    ] = None,
    as_json: JsonOption = False,
) -> None:
    """Measure this board's speed and memory, on simulated palms in temporary galleries."""
    from statistics import median

    from edge.diagnostics.bench.rows import REFERENCE_MS, markdown
    from edge.diagnostics.bench.run import measure

    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that the galleries are deleted then too
    plan, rows = Plan(frozenset(only or USUAL_GROUPS), palms, large_palms, repeats, doors, events, days), []
    with closing(measure(plan, broker, state.read_config().mqtt, note)) as measured:
        for row in measured:
            rows.append(row)
            if as_json:
                say_json(asdict(row) | {"limit": row.limit, "holds": row.holds})
                sys.stdout.flush()
    if as_json:
        return
    for line in markdown(rows):
        say(line)
    if references := [row.reference_ms for row in rows if row.reference_ms]:
        say("")
        say(
            f"Simulated palms, one thread. The reference took {median(references):.1f} ms "
            f"({min(references):.1f} to {max(references):.1f}); the stated limits are for {REFERENCE_MS:g} ms."
        )
