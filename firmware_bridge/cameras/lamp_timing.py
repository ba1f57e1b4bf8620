"""Which frame saw which lamp, and whether the palm followed the lamps' order at all.

Row r of a frame that came at time t was exposed for a while around t − latency + readout · r. It gained from each lamp
in proportion to the share of that while for which the lamp was on. So each cell of the palm should show

    light = steady + drift · t + Σ share(lamp) · gain(lamp)

The camera's timing and tone curve are unknown, so they are searched for, and the rest is least squares. The palm has
followed the order only if every order that differs in one step fits clearly worse, with any tone curve: under one
curve, two lamps together look much as three do under another. Times are in seconds.
"""

from dataclasses import dataclass
from itertools import permutations, product
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from firmware_bridge.cameras.lamp_order import LAMPS, Order, lit, neighbours
from firmware_bridge.cameras.palm_cells import CELLS
from firmware_bridge.frame import LampLayout

MARGIN = 1.5  # how many times the order's own error every neighbour's must be
LEAST_SEEN = 0.95  # of each step. Part of a step looks like the whole of one with fewer lamps
LEAST_PURITY = 0.95  # of the light in a frame that stands for one lamp, or for none
LEAST_GAIN_GREY = 2.0  # a lamp that adds less gives no light
CLIPPED_GREY = 250

_GRID = np.array([*product((-0.5, -0.25, 0, 0.25, 0.5), (-1, 0, 1), (-1, 0, 1))])
_REACHES = (0.5, 0.3, 0.15, 0.1, 0.06, 0.03)  # of the grid at each turn, in frames
_GAMMAS = (1.0, 1.25, 1.5, 1.8, 2.2, 2.6)
_CLOSE = 4.0  # times the order's own error
_OTHER_TIMINGS = np.array([(-0.25, 0, 0), (0.25, 0, 0)])  # in frames
_CLEARLY_LESS = 0.6  # curl, than as the layout says. A flat sheet has none in a mirror either
_ROWS = (np.arange(CELLS) - (CELLS - 1) / 2) / CELLS

Floats = NDArray[np.float64]


@dataclass(frozen=True, slots=True, eq=False)
class Burst:
    """One order as the lamps played it, and as the camera saw the palm from a little before."""

    order: Order
    switched: Floats  # when each step began, and when the last one ended
    came: Floats  # when each frame came, evenly spaced
    cells: Floats  # (frames, CELLS, CELLS) grey, from 0 to 255
    height: float  # the palm's, as a share of the frame's

    @property
    def period(self) -> float:
        return float(self.came[1] - self.came[0])


class Sighting(NamedTuple):
    """Frames, by their place in the burst."""

    dark: int
    lit: tuple[int, ...]  # `dark` again for a lamp that gave no light
    gains: Floats  # (CELLS, CELLS, 3): the light that each lamp added, whatever the hand's drift


def latency_of(burst: Burst, longest: float) -> float:
    """Roughly, from the brightness of the whole palm."""
    latencies = np.arange(0, longest, burst.period / 4)
    timings = np.array([(latency, 0, burst.period / 2) for latency in latencies])
    shares = _step_shares(burst, timings)[:, :1] @ lit(burst.order)
    brightness = burst.cells.mean(axis=(1, 2))[None, :, None]
    return float(latencies[_fit(burst, shares, brightness)[0].argmin()])


def sighting_of(burst: Burst, latency: float) -> Sighting | None:
    """None unless the palm followed the order. The frames must reach to its last step, at about this latency."""
    grey, lamps = burst.cells.swapaxes(0, 1), lit(burst.order)
    timing, gamma = _camera_of(burst, latency)
    (steps,) = _step_shares(burst, timing[None])
    if steps.sum(axis=1).mean(axis=0).min() < LEAST_SEEN:
        return None
    shares, rivals = steps @ lamps, neighbours(burst.order)
    (error,), (gains,) = _fit(burst, shares[None], grey, gamma)
    is_live = gains.mean(axis=(0, 1)) >= LEAST_GAIN_GREY
    is_seen = (lit(rivals ^ burst.order) * is_live).any(axis=(1, 2))  # a dead lamp's steps cannot be told apart
    if not is_live.any() or _has_rival(burst, rivals[is_seen], timing, error):
        return None
    purity = 1 - np.abs(shares[None] - np.eye(LAMPS + 1, LAMPS)[:, None, None]).max(axis=(1, 3))
    *alone, dark = (np.flatnonzero(each >= max(each.max() - 0.01, LEAST_PURITY)) for each in purity)
    if not all(map(len, alone)) or not len(before := dark[dark < min(each[0] for each in alone)]):
        return None
    chosen = [int(each[0] if answers else before[-1]) for each, answers in zip(alone, is_live, strict=True)]
    return Sighting(int(before[-1]), tuple(chosen), gains)


def likeliest_wiring(gains: Floats, layout: LampLayout) -> tuple[int, ...]:
    """Which lamp stands in each of the layout's places, by the light that they add.

    The mean of the places, weighted by the gains, follows the skin's slope and its nearness to each lamp. Both are
    gradients, which have no curl. With the lamps exchanged, that field is turned or mirrored, and has some.
    """
    places = np.array([complex(*place) for place in layout.places])
    relative = gains / gains.mean(axis=(0, 1))
    weights = relative / np.maximum(relative.sum(axis=2, keepdims=True), 1e-3)

    def curl(wiring: tuple[int, ...]) -> float:
        field = weights[..., wiring] @ places
        across, down = field.real[:, 1:] + field.real[:, :-1], field.imag[1:] + field.imag[:-1]
        return float(np.square(np.diff(down, axis=1) - np.diff(across, axis=0)).sum())

    as_said, best = tuple(range(LAMPS)), min(permutations(range(LAMPS)), key=curl)
    return best if curl(best) < _CLEARLY_LESS * curl(as_said) else as_said


def _has_rival(burst: Burst, rivals: Order, timing: Floats, error: float) -> bool:
    """The timing was chosen to suit the order, so where a rival comes close they are tried at other latencies too."""

    def least(at: Floats) -> float:
        shares = _step_shares(burst, at[None])[0] @ lit(rivals)[:, None]
        return float(min(_fit(burst, shares, burst.cells.swapaxes(0, 1), gamma)[0].min() for gamma in _GAMMAS))

    closest, others = least(timing), timing + _OTHER_TIMINGS * burst.period
    return closest < MARGIN * error or (closest < _CLOSE * error and any(least(at) < error for at in others))


def _camera_of(burst: Burst, latency: float) -> tuple[Floats, float]:
    """The latency, readout and exposure, and the gamma, that fit best, from a grid that closes in on them."""
    grey, lamps, period = burst.cells.swapaxes(0, 1), lit(burst.order), burst.period
    best, gamma = np.array([latency, period / 2, period / 2]), 1.0
    for reach in _REACHES:
        timings = np.clip(best + _GRID * reach * period, (0, 0, period / 50), (np.inf, period, period))
        shares = _step_shares(burst, timings) @ lamps
        index = _fit(burst, shares, grey, gamma)[0].argmin()
        best, gamma = timings[index], min(_GAMMAS, key=lambda each: _fit(burst, shares[[index]], grey, each)[0][0])
    return best, gamma


def _step_shares(burst: Burst, timings: Floats) -> Floats:
    """(timings, rows, frames, steps): the share of each exposure that fell in each step."""
    latency, readout, exposure = timings.T[..., None, None, None]
    middle = burst.came[:, None] - latency + readout * burst.height * _ROWS[:, None, None]
    return np.asarray(np.diff(np.clip((burst.switched - middle) / exposure, -0.5, 0.5)))


def _fit(burst: Burst, shares: Floats, grey: Floats, gamma: float = 1.0) -> tuple[Floats, Floats]:
    """The squared error in grey levels of each guess, and its (rows, columns, 3) gains.

    `shares` is (guesses, rows, frames, 3), and `grey` is (rows, frames, columns). A clipped cell may be any brighter.
    """
    light = np.maximum(grey, 1) ** gamma
    to_grey = np.maximum(grey, 1) / (gamma * light)
    steady = np.vander((burst.came - burst.came.mean()) / np.ptp(burst.came), 2)
    terms = np.concatenate([shares, np.broadcast_to(steady, (*shares.shape[:-1], 2))], axis=-1)
    solver = np.linalg.inv(terms.swapaxes(-1, -2) @ terms + 1e-6 * np.eye(terms.shape[-1])) @ terms.swapaxes(-1, -2)
    is_clipped = grey >= CLIPPED_GREY
    for _ in range(8 * is_clipped.any()):
        light = np.where(is_clipped, np.maximum(terms @ (solver @ light), grey**gamma), light)
    solution = solver @ light
    error = np.square((terms @ solution - light) * to_grey).sum(axis=(1, 2, 3))
    return error, solution[:, :, :LAMPS].swapaxes(2, 3) * to_grey.mean()
