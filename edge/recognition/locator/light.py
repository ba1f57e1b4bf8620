"""Light that changes along one direction only: a lamp's bands under a rolling shutter, or a shadow's straight edge.

Such light multiplies hand and backdrop alike. So all along a line across that direction, log brightness has the same
slope, and the median slope is the light's. A hand's own edges are too short to move a median.
"""

import cv2
import numpy as np

from edge.recognition.arrays import Array, Floats
from edge.recognition.locator.silhouette import shrink, sketch_step

LIT = 0.12  # of the brightest grey: anything darker says little about the light

BAND_COLUMNS = 100  # that are read
BAND_PERIODS = (5, 0.25)  # the shortest in rows, and the longest as a share of the frame's height
BAND_HARMONICS = 3  # a dimmer's wave is no sine
LEAST_BAND = 0.03  # amplitude, in log grey
LEAST_BAND_SHARE = 0.3  # of the power of the rows' slopes
_FINER = 16  # frequencies tried, for each that the rows can tell apart

EDGE_SLOPE = 0.05  # of log grey, from one sketch pixel to the next
EDGE_LENGTH = 0.2  # of the frame's shorter side
EDGE_REACH = 5  # sketch pixels to each side, within which the shadow sets in
EDGES_TRIED = 8
LEAST_STEP = 0.25  # of log grey
STEP_TOLERANCE, LEAST_EVEN = 0.3, 0.6  # so much of a shadow's edge has a step this near to the median step


def evenly_lit(grey: Floats) -> Floats | None:
    """The picture, from 0 to 255, with its bands and its shadow brightened away. None if it has neither."""
    evened = grey
    for find in (_bands, _shadow):
        if (light := find(evened)) is not None:
            evened = np.minimum(evened * np.exp(light.max() - light), 255)
    return None if evened is grey else evened


def _bands(grey: Floats) -> Floats | None:
    """(rows, 1) log light: the periodic wave that best explains the slopes from row to row."""
    slopes, shares = _slopes(_log(grey[:, :: max(grey.shape[1] // BAND_COLUMNS, 1)]))
    rows, weights = np.arange(len(grey)), np.sqrt(shares)
    spectrum = np.abs(np.fft.rfft(slopes * shares, _FINER * len(grey)))
    frequencies = np.fft.rfftfreq(_FINER * len(grey))
    possible = (frequencies * BAND_PERIODS[0] < 1) & (frequencies * BAND_PERIODS[1] * len(grey) > 1)
    harmonics = frequencies[(spectrum * possible).argmax()] * np.arange(1, BAND_HARMONICS + 1)
    phases = 2 * np.pi * rows[:, None] * harmonics[harmonics < 0.5]
    waves = np.hstack([np.cos(phases), np.sin(phases)])
    basis, seen = np.diff(waves, axis=0) * weights[:, None], slopes * weights
    fit = np.linalg.lstsq(basis, seen)[0]
    light = waves @ fit
    if np.ptp(light) < 2 * LEAST_BAND or np.sum((basis @ fit) ** 2) < LEAST_BAND_SHARE * np.sum(seen**2):
        return None
    return np.asarray(light[:, None], np.float32)


def _shadow(grey: Floats) -> Floats | None:
    """Log light at each pixel, if one of the longest straight edges is as deep on the hand as beside it."""
    step = sketch_step(grey.shape)
    sketch = _log(shrink(grey, step))
    for line in _straight_edges(sketch):
        strip = _across(sketch, line, EDGE_REACH)
        steps = strip[-1] - strip[0]
        steps = steps[np.isfinite(steps)]
        if len(steps) < EDGE_LENGTH * min(sketch.shape):
            continue
        usual = np.median(steps)
        if abs(usual) > LEAST_STEP and np.mean(np.abs(steps / usual - 1) < STEP_TOLERANCE) > LEAST_EVEN:
            normal, reach = line[:2], EDGE_REACH * step
            offset = line[2] * step - normal.sum() * (step - 1) / 2
            profile = np.cumsum([0, *_slopes(_across(_log(grey), np.append(normal, offset), reach))[0]])
            y, x = np.ogrid[: grey.shape[0], : grey.shape[1]]
            nearest = np.rint(normal[0] * x + (normal[1] * y + offset + reach)).astype(np.intp)
            return np.asarray(profile.astype(np.float32).take(nearest, mode="clip"))
    return None


def _straight_edges(light: Floats) -> list[Array]:
    """Longest first, each as (a, b, c) with ax + by + c the distance from it."""
    soft = cv2.GaussianBlur(light, (3, 3), 0)  # this also widens what is unknown over the hand's own dim rim
    slope_x, slope_y = (np.nan_to_num(cv2.Sobel(soft, -1, *order, scale=1 / 8)) for order in ((1, 0), (0, 1)))
    levels = [np.asarray(1000 * slope, np.int16) for slope in (slope_x, slope_y)]
    edges = cv2.Canny(levels[0], levels[1], 1000 * EDGE_SLOPE, 1000 * EDGE_SLOPE, L2gradient=True)
    found = cv2.HoughLines(edges, 1.5, np.radians(1), round(EDGE_LENGTH * min(light.shape)))
    points, lines = np.argwhere(edges)[:, ::-1].astype(np.float32), []
    for distance, angle in () if found is None else found.reshape(-1, 2)[: 10 * EDGES_TRIED]:
        near = np.abs(points @ [np.cos(angle), np.sin(angle)] - distance) < 1.5
        if near.sum() >= EDGE_LENGTH * min(light.shape):
            along_x, along_y, x, y = cv2.fitLine(points[near], cv2.DIST_HUBER, 0.5, 0.01, 0.001).ravel()
            lines.append(np.array([-along_y, along_x, along_y * x - along_x * y]))
            points = points[~near]
    return lines[:EDGES_TRIED]


def _across(light: Floats, line: Array, reach: int) -> Floats:
    """The strip within `reach` of a line, with the line as its middle row. NaN outside the picture."""
    normal, length = line[:2], round(np.hypot(*light.shape))
    along, centre = np.array([normal[1], -normal[0]]), np.array(light.shape[::-1]) / 2
    corner = centre - (centre @ normal + line[2] + reach) * normal - length / 2 * along
    warp, flags = np.column_stack([along, normal, corner]), cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    return np.asarray(cv2.warpAffine(light, warp, (length, 2 * reach + 1), flags=flags, borderValue=np.nan))


def _log(grey: Floats) -> Floats:
    """NaN where it is too dark."""
    return np.log(np.where(grey > LIT * grey.max(), grey, np.float32(np.nan)))


def _slopes(light: Floats) -> tuple[Floats, Floats]:
    """From each row to the next: the median change, and the share of the row that is known. Both are 0 if none is."""
    changes = np.sort(np.diff(light, axis=0))
    known = np.isfinite(changes).sum(axis=1)
    return np.nan_to_num(changes[np.arange(len(known)), known // 2]), known / changes.shape[1]
