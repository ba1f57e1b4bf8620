import random
from datetime import UTC, date, datetime, timedelta

from edge.core.event import Stamp
from edge.core.reasons import Matching
from edge.core.rules import Hours, Rules, Site, narrowed
from edge.core.schedule import parse_schedule
from edge.door.access import decide

SITE = Site("UTC", (date(2027, 3, 3),))


def some_rules(chance):
    def hours():
        return Hours(chance.randrange(8), 60 * chance.randrange(24), 60 * chance.randrange(1, 25))

    return Rules(
        chance.choice([None, ("a",), ("a", "b"), ("b",)]),
        chance.choice([None, tuple(sorted(hours() for _ in range(12)))]),
        chance.choice([None, date(2027, 3, chance.randint(1, 3))]),
        chance.choice([None, date(2027, 3, chance.randint(4, 8))]),
        chance.random() < 0.1,
    )


def test_narrowed_rules_admit_nobody_whom_either_would_deny():
    chance, admitted = random.Random(0), 0
    for _ in range(200):
        first, second = some_rules(chance), some_rules(chance)
        both = narrowed(first, second)
        for _ in range(50):
            time = datetime(2027, 3, 1, tzinfo=UTC) + timedelta(minutes=chance.randrange(8 * 1440))
            stamp = Stamp(chance.choice("ab"), time, True)
            if decide(both, SITE, stamp) is Matching.MATCH:
                admitted += 1
                assert decide(first, SITE, stamp) is decide(second, SITE, stamp) is Matching.MATCH
    assert admitted > 500


def test_shorter_hours_are_kept_exactly():
    wide = Rules(schedule=parse_schedule("Mon-Fri 08:00-18:00; Sat 20:00-06:00; Sun"))
    short = Rules(schedule=parse_schedule("Mon 09:00-17:00; Sat 22:00-02:00; Sun 12:00-24:00"))
    assert narrowed(wide, short) == narrowed(short, wide) == short
