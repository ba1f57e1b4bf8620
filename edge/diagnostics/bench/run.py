"""Which rows a plan asks for, on which galleries."""

from collections.abc import Callable, Generator, Iterator
from itertools import chain

from edge.core.config import MqttSettings
from edge.diagnostics.bench import door, matching, processes
from edge.diagnostics.bench.galleries import Scratch, Site, scratch_space
from edge.diagnostics.bench.growth import growth
from edge.diagnostics.bench.plan import FEWEST_PALMS, Group, Plan
from edge.diagnostics.bench.rows import Row
from edge.diagnostics.bench.timed_door import NO_BROKER, broker_settings
from edge.system.process import keep_scratch_memory
from firmware_bridge.frame import Modality

_THROUGH_A_BROKER = {Group.EVENT: "Frame to subscriber", Group.CHANGE: "Add or remove a person"}


def measure(
    plan: Plan, url: str | None, settings: MqttSettings, tell: Callable[[str], None]
) -> Generator[Row, None, None]:
    """Each row as it is measured. `tell` hears what is going on."""
    keep_scratch_memory()  # as the daemon does
    with broker_settings(url, settings) as mqtt, scratch_space(tell) as scratch:
        groups = [group for group in Group if group in plan.groups]
        for number, group in enumerate(groups, start=1):
            tell(f"Measuring {group} ({number} of {len(groups)}).")
            yield from _rows(group, plan, scratch, mqtt)


def _rows(group: Group, plan: Plan, scratch: Scratch, mqtt: MqttSettings | None) -> Iterator[Row]:
    """Nothing is filled or timed until the rows are read."""
    repeats = plan.repeats
    image, depth = ((modality, plan.palms) for modality in (Modality.IMAGE, Modality.DEPTH))
    large = (Modality.IMAGE, plan.large_palms)

    def on(rows: Callable[[Site], Iterator[Row]], *sites: tuple[Modality, int]) -> Iterator[Row]:
        return chain.from_iterable(rows(scratch.site(*site)) for site in dict.fromkeys(sites))

    groups = {
        Group.FEATURES: matching.features(scratch.casts, repeats),
        Group.FUSION: matching.fusion(scratch.casts[Modality.DEPTH], repeats),
        Group.DECISION: on(lambda site: matching.decisions(site, repeats), image, large, depth),
        Group.DAEMON: on(lambda site: processes.daemon(site, mqtt, repeats), image, large),
        Group.COMMANDS: on(lambda site: processes.commands(site, repeats), (Modality.IMAGE, FEWEST_PALMS)),
        Group.IDLE: on(lambda site: processes.idle(site, mqtt, repeats), image, depth),
        Group.STAGES: chain(
            on(lambda site: matching.stages(site, repeats), image, depth),
            on(lambda site: matching.durable_write(site, repeats), image),
        ),
        Group.GROWTH: on(lambda site: growth(scratch, site), image, large),
    }
    if group in groups:
        return groups[group]
    if mqtt is None:
        return iter([Row(group, _THROUGH_A_BROKER[group], None, note=NO_BROKER)])
    if group is Group.EVENT:
        return on(lambda site: door.events(site, mqtt, repeats), image, depth)
    return on(lambda site: door.changes(site, mqtt, repeats), large)
