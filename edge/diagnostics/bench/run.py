"""Which rows a plan asks for, on which galleries."""

import os
from collections.abc import Callable, Generator, Iterator
from itertools import chain

from edge.core.config import MqttSettings
from edge.demo.site import SimulatedSite
from edge.diagnostics.bench import door, matching, processes, sync
from edge.diagnostics.bench.galleries import ON_DISK, FilledGallery, Galleries
from edge.diagnostics.bench.growth import growth
from edge.diagnostics.bench.plan import FEWEST_PALMS, Group, Plan
from edge.diagnostics.bench.rows import BenchRow
from edge.diagnostics.bench.timed_door import broker_settings
from edge.hub.console.process import NOT_INSTALLED, is_installed
from edge.system.process import keep_scratch_memory
from firmware_bridge.frame import Modality

NO_BROKER = "needs --broker, or the embedded one: install palmgate[demo]"
_THROUGH_A_BROKER = {Group.EVENT: "Frame to subscriber", Group.CHANGE: "Add or remove a person"}


def measure(
    plan: Plan, url: str | None, settings: MqttSettings, tell: Callable[[str], None]
) -> Generator[BenchRow, None, None]:
    """Each row as it is measured. `tell` hears what is going on."""
    keep_scratch_memory()  # as the daemon does
    with SimulatedSite(os.environ.get("TMPDIR") or ON_DISK) as site:
        mqtt, galleries = broker_settings(site, url, settings), Galleries(site, tell)
        groups = [group for group in Group if group in plan.groups]
        for number, group in enumerate(groups, start=1):
            tell(f"Measuring {group} ({number} of {len(groups)}).")
            yield from _rows(group, plan, galleries, mqtt)


def _rows(group: Group, plan: Plan, galleries: Galleries, mqtt: MqttSettings | None) -> Iterator[BenchRow]:
    """Nothing is filled or timed until the rows are read."""
    repeats = plan.repeats
    image, depth = ((modality, plan.palms) for modality in (Modality.IMAGE, Modality.DEPTH))
    large = (Modality.IMAGE, plan.large_palms)

    def on(rows: Callable[[FilledGallery], Iterator[BenchRow]], *sizes: tuple[Modality, int]) -> Iterator[BenchRow]:
        return chain.from_iterable(rows(galleries.filled(*size)) for size in dict.fromkeys(sizes))

    groups = {
        Group.FEATURES: chain(matching.features(galleries.populations, repeats), matching.hand_checks(repeats)),
        Group.FUSION: matching.fusion(galleries.populations[Modality.DEPTH], repeats),
        Group.DECISION: chain(
            on(lambda filled: matching.decisions(filled, repeats), image, large, depth),
            on(lambda filled: matching.library_calls(filled, repeats), image),
        ),
        Group.DAEMON: on(lambda filled: processes.daemon(filled, mqtt, repeats), image, large),
        Group.COMMANDS: on(lambda filled: processes.commands(filled, repeats), (Modality.IMAGE, FEWEST_PALMS)),
        Group.IDLE: on(lambda filled: processes.idle(filled, mqtt, repeats), image, depth),
        Group.STAGES: chain(
            on(lambda filled: matching.stages(filled, repeats), image, depth),
            on(lambda filled: matching.durable_write(filled, repeats), image),
        ),
        Group.GROWTH: on(lambda filled: growth(galleries, filled), image, large),
        Group.SYNC: sync.sync(galleries.root, galleries.populations[Modality.IMAGE], plan),
        Group.NARROWING: sync.narrowing(galleries.root, plan),
        Group.CONSOLE: _console(galleries, plan),
    }
    if group in groups:
        return groups[group]
    if mqtt is None:
        return iter([BenchRow(group, _THROUGH_A_BROKER[group], None, note=NO_BROKER)])
    if group is Group.EVENT:
        return on(lambda filled: door.events(filled, mqtt, repeats), image, depth)
    return on(lambda filled: door.changes(filled, mqtt, repeats), large)


def _console(galleries: Galleries, plan: Plan) -> Iterator[BenchRow]:
    if not is_installed():
        yield BenchRow(Group.CONSOLE, "The console's pages", None, note=NOT_INSTALLED)
        return
    from edge.diagnostics.bench.console import pages

    yield from pages(galleries.root, plan)
