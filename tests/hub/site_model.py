"""What a site should do, in sets. It imports nothing of the product.

A person is the set of things that they have: ENROLLED, ACTIVE, doors, times of day, a card, palms and so on.
A loss is a pair of a person and a thing that an operator took from them, and has not given back.
"""

from dataclasses import dataclass, field

ENROLLED, ACTIVE, IN_DATE, CARD_ALONE = "enrolled", "active", "in date", "card alone"
SUSPENDED_BY_HAND = "suspended by hand"  # lost along with ACTIVE, unless a table took that
DOORS, TIMES = ("front", "gate", "lab"), ("day", "evening")


def is_card(thing):
    return thing.isdigit()


def is_palm(thing):
    return thing.startswith("palm")


def needed(door, time, palm, card):
    """What someone must have to get in by showing these."""
    return {ENROLLED, ACTIVE, IN_DATE, door, time, palm or CARD_ALONE, card or ENROLLED}


@dataclass
class Register:
    """The people of a hub or of a lone terminal."""

    people: dict = field(default_factory=dict)
    losses: set = field(default_factory=set)  # those that it must know of
    doubted: set = field(default_factory=set)  # whom a restore may have left with less than this model says

    def has(self, person):
        return self.people.get(person, frozenset())

    def lost(self, person):
        return {thing for who, thing in self.losses if who == person}

    def set(self, person, things, *, by_table=False):
        """Returns the losses that this undoes."""
        before, taken = self.has(person), self.has(person) - things
        given = things - before if before else all_but_palms(person) if things else set()
        if ACTIVE in taken and not by_table:
            taken |= {SUSPENDED_BY_HAND}
        undone = {(person, thing) for thing in (*given, *([SUSPENDED_BY_HAND] if ACTIVE in given else []))}
        self.losses = (self.losses - undone) | {(person, thing) for thing in taken}
        self.people[person] = frozenset(things)
        if not things:
            del self.people[person]
        return undone

    def must_refuse(self, person, things):
        """A table's row that would bring back a leaver or a card, or lift a suspension that no table made."""
        lost, given = self.lost(person), things - self.has(person)
        is_lifted = ACTIVE in given and SUSPENDED_BY_HAND in lost
        return is_lifted or any(thing == ENROLLED or is_card(thing) for thing in given & lost)

    def regained(self):
        return {(person, thing) for person, thing in self.losses if thing in self.has(person)}


def cards_of(person):
    return [f"{person[1:]}0{number}" for number in (1, 2)]


def all_but_palms(person):
    return {ENROLLED, ACTIVE, IN_DATE, CARD_ALONE, *DOORS, *TIMES, *cards_of(person)}
