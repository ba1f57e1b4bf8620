"""The order in which three lamps light, which a recording cannot know.

An order has nine steps, each as long as a frame. A step is a set of lamps, as bits. Each lamp is alone for two steps
running, so that one frame sees it whole, and the other three steps are free. That makes at most six stretches of
steady light between two of darkness: at most three flashes, of any one lamp or of all together, whatever their power.
"""

import secrets
from functools import cache
from itertools import combinations, permutations, product

import numpy as np
from numpy.typing import NDArray

LAMPS = 3
STATES = 2**LAMPS
FREE_STEPS = 3
STEPS = 2 * LAMPS + FREE_STEPS

Order = NDArray[np.uint8]  # (STEPS,)


@cache
def orders() -> NDArray[np.uint8]:
    """(count, STEPS), each once. Both ends are lit, so that none is another one begun late or played slowly."""
    free = np.array([*product(range(STATES), repeat=FREE_STEPS)], np.uint8)
    found = []
    for lamps, places in product(permutations(range(LAMPS)), combinations(range(LAMPS + FREE_STEPS), LAMPS)):
        is_alone = np.isin(np.arange(LAMPS + FREE_STEPS), places)
        stretches = np.empty((len(free), len(is_alone)), np.uint8)
        stretches[:, is_alone], stretches[:, ~is_alone] = 1 << np.array(lamps), free
        found.append(stretches.repeat(1 + is_alone, axis=1))
    every = np.unique(np.concatenate(found), axis=0)
    return every[(every[:, 0] > 0) & (every[:, -1] > 0)]


def random_order() -> Order:
    order: Order = orders()[secrets.randbelow(len(orders()))]
    return order


def neighbours(order: Order) -> NDArray[np.uint8]:
    """(63, STEPS): all that differ from it in one step."""
    changes = np.eye(STEPS, dtype=np.uint8)[:, None] * np.arange(1, STATES, dtype=np.uint8)[:, None]
    return np.asarray(order ^ changes.reshape(-1, STEPS))


def lit(steps: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """(..., 3): 1 for each lamp that is on."""
    return np.asarray(steps[..., None] >> np.arange(LAMPS, dtype=np.uint8) & 1)
