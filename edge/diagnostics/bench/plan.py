"""What a run measures. This module loads nothing heavy, since the command's help needs it."""

from dataclasses import dataclass
from enum import StrEnum

USUAL_PALMS, LARGE_PALMS = 10_000, 100_000  # the sizes that the limits are stated for
FEWEST_PALMS, MOST_PALMS = 100, 1_000_000
REPEATS = 100  # the fewest that have a 99th percentile
SYNC_DOORS, SYNC_EVENTS = 200, 10_000
NARROWING_DOORS = 20
CONSOLE_DOORS, CONSOLE_EVENTS = 20, 1_000_000


class Group(StrEnum):
    FEATURES = "features"
    FUSION = "fusion"
    DECISION = "decision"
    EVENT = "event"
    CHANGE = "change"
    DAEMON = "daemon"
    COMMANDS = "commands"
    IDLE = "idle"
    STAGES = "stages"
    GROWTH = "growth"
    SYNC = "sync"
    NARROWING = "narrowing"
    CONSOLE = "console"


USUAL_GROUPS = frozenset(Group) - {Group.GROWTH, Group.SYNC, Group.NARROWING, Group.CONSOLE}


@dataclass(frozen=True, slots=True)
class Plan:
    groups: frozenset[Group] = USUAL_GROUPS
    palms: int = USUAL_PALMS
    large_palms: int = LARGE_PALMS
    repeats: int = REPEATS
    doors: int | None = None  # these three are of the hub in the last three groups, which have their own defaults
    events: int | None = None
    days: int | None = None
