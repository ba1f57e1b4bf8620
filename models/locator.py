"""The networks that find a palm in a grey picture, and how to read what they give.

All take (n, 1, h, w) grey levels from 0 to 255, with h and w multiples of `BLOCK`. All give, for each cell of
`CELL`×`CELL` pixels, the channels below. Points are complex, x + iy. A hand's *middle* lies between its two outer
finger valleys, and its *span* runs from the left one to the right one, with the fingers up.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from palmgate_models.runtime import run

BLOCK = 16
CELL = 8
MASK_STEP = 2  # pixels to one value of the mask

ODDS = 0  # the logit that a hand's middle is within a cell of here
OFFSET = slice(1, 3)  # from the cell's centre to the middle, in cells
HEADING = slice(3, 5)  # the cosine and sine of the span's direction
SIZE = 5  # ln(|span| / the network's usual span)
SKIN = slice(6, 6 + (CELL // MASK_STEP) ** 2)  # logits for the cell's pixels, row by row


@dataclass(frozen=True, slots=True)
class Network:
    name: str
    span: float  # the usual one, in pixels

    def read(self, pictures: NDArray[Any]) -> "NetworkOutput":
        """For (n, h, w) pictures."""
        cells = run(self.name, pictures=pictures[:, None].astype(np.float32))
        return NetworkOutput(cells, self.span)


SCOUT = Network("palm_scout", 12.0)  # any rotation, and 2/3 to 3/2 of its usual span
TRACER = Network("palm_tracer", 19.0)  # one hand, roughly upright, in a view of this shape and with its middle here:
VIEW_SHAPE, VIEW_MIDDLE = (80, 64), 31.5 + 37.5j

# Sees a whole frame in this shape, with a hand so near that its valleys may be out of view. So its odds are that a cell
# lies on such a hand, and its offsets lead to the palm's centre, which is this many spans below the middle.
NEAR_SCOUT = Network("palm_near_scout", 28.0)
NEAR_SHAPE, NEAR_CENTRE, PALM_BELOW = (48, 64), 31.5 + 23.5j, 0.88
UPRIGHT_SPAN = 20.0  # it is surer of the pose on a second look, with the palm upright at the centre and of this span


@cache
def cell_centres(rows: int, columns: int) -> NDArray[Any]:
    """(rows, columns) x + iy in pixels."""
    return np.asarray(CELL * (np.arange(columns) + 1j * np.arange(rows)[:, None]) + (CELL - 1) / 2 * (1 + 1j))


@dataclass(frozen=True, slots=True, eq=False)
class NetworkOutput:
    """Each map is (n, rows, columns), a value for a cell."""

    cells: NDArray[Any]
    usual_span: float

    @property
    def odds(self) -> NDArray[Any]:
        return self.cells[:, ODDS]

    @property
    def middles(self) -> NDArray[Any]:
        return np.asarray(cell_centres(*self.cells.shape[2:]) + CELL * self._complex(OFFSET))

    @property
    def spans(self) -> NDArray[Any]:
        return np.asarray(self.usual_span * np.exp(self.cells[:, SIZE] + 1j * np.angle(self._complex(HEADING))))

    @property
    def skin(self) -> NDArray[Any]:
        """(n, h / MASK_STEP, w / MASK_STEP) logits."""
        count, _, rows, columns = self.cells.shape
        side = CELL // MASK_STEP
        blocks = self.cells[:, SKIN].reshape(count, side, side, rows, columns)
        return blocks.transpose(0, 3, 1, 4, 2).reshape(count, rows * side, columns * side)

    def _complex(self, channels: slice) -> NDArray[Any]:
        return np.asarray(self.cells[:, channels.start] + 1j * self.cells[:, channels.start + 1])
