"""Changes at a hub, for its sync to carry."""

from itertools import count

from edge.core.person import Person
from edge.core.rules import Rules
from tests.made_up_palms import made_up_palm

CROWD = 40  # it grows to this, then stays
PALMS_EACH = 2


class Churn:
    """An id is used once, and its palms never change."""

    def __init__(self, hub, chance):
        self.palms = {}  # of everyone there has ever been
        self._here = []
        self._hub, self._chance = hub, chance
        self._numbers = count()

    def step(self):
        """Someone comes. In a full crowd someone goes, and someone else is suspended."""
        person = f"p{next(self._numbers)}"
        self.palms[person] = {made_up_palm(self._chance) for _ in range(PALMS_EACH)}
        with self._hub.database.transaction():
            self._hub.people.put(Person(person))
            for palm in self.palms[person]:
                self._hub.palms.add(person, palm)
        self._here.append(person)
        if len(self._here) > CROWD:
            self._hub.people.remove(self._here.pop(self._chance.randrange(CROWD)))
            self._hub.people.put(Person(self._chance.choice(self._here), rules=Rules(suspended=True)))
