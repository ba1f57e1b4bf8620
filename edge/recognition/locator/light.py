"""Light that changes along one direction only: a lamp's bands under a rolling shutter, or a shadow's straight edge.

Such light multiplies hand and backdrop alike. So all along a line across that direction, log brightness has the same
slope, and the median slope is the light's. A hand's own edges are too short to move a median.
"""

from collections.abc import Iterator

import cv2
import numpy as np

from edge.recognition.arrays import Array, Floats, Mask
from edge.recognition.locator.silhouette import shrink_roughly, sketch_step

LIT = 0.12  # of the brightest grey: anything darker says little about the light
DEEPEST = 5.0  # of log grey: light that falls by more leaves black, and is a wild fit to a few lit rows
MOST_OVERSHOOT = 1.06  # times white: so much is the error of the estimate, and is cut off

BAND_COLUMNS = 100  # that are read
BAND_PERIODS = (5, 0.25)  # the shortest in rows, and the longest as a share of the frame's height
BAND_HARMONICS = 3  # a dimmer's wave is no sine
LEAST_BAND = 0.03  # amplitude, in log grey
LEAST_BAND_SHARE = 0.3  # of the power of the rows' slopes
LEAST_PEAK_SHARE = 0.08  # the same, for the wave without its harmonics
_FINER = 16  # frequencies tried, for each that the rows can tell apart

EDGE_SLOPE = 0.05  # of log grey, from one sketch pixel to the next
EDGE_LENGTH = 0.2  # of the frame's shorter side
EDGE_REACH = 5  # sketch pixels to each side, within which the shadow sets in
EDGE_SAMPLING = 2  # sketch pixels along it
ROUGH_EDGES, EDGES_TRIED = 40, 8  # the longest lines that are looked at, and the distinct edges among them
LEAST_STEP = 0.25  # of log grey
STEP_TOLERANCE, LEAST_EVEN = 0.3, 0.6  # so much of a shadow's edge has a step this near to the median step
LEAST_OF_LIT = 0.42  # the same, of all that is lit on either side. Along a hand's own rim, the rest falls to black
ROUGHLY_EVEN = 0.55  # in place of LEAST_EVEN, before the edge is fitted


def evenly_lit(grey: Floats) -> Floats | None:
    """The picture, from 0 to 255, with its bands and its shadow brightened away. None if it has neither."""
    evened = grey
    for find in (_bands, _shadow):
        if (light := find(evened)) is not None and np.ptp(light) < DEEPEST:
            evened = evened * np.exp(light.max() - light)
    if evened is grey:
        return None
    # A long straight edge may pass for a shadow's, and brightening its side must not burn the palm out.
    brightest = evened.max()
    return np.minimum(evened, 255) if brightest < MOST_OVERSHOOT * 255 else evened * (255 / brightest)


def _bands(grey: Floats) -> Floats | None:
    """(rows, 1) log light: the periodic wave that best explains the slopes from row to row."""
    slopes, shares = _slopes(_log(grey[:, :: max(grey.shape[1] // BAND_COLUMNS, 1)].copy()))
    rows, weights = np.arange(len(grey)), np.sqrt(shares)
    spectrum = np.abs(np.fft.rfft(slopes * shares, _FINER * len(grey)))
    frequencies = np.fft.rfftfreq(_FINER * len(grey))
    possible = (frequencies * BAND_PERIODS[0] < 1) & (frequencies * BAND_PERIODS[1] * len(grey) > 1)
    peak = (spectrum * possible).argmax()
    if 2 * spectrum[peak] ** 2 <= LEAST_PEAK_SHARE * shares.sum() * (shares @ slopes**2):
        return None
    harmonics = frequencies[peak] * np.arange(1, BAND_HARMONICS + 1)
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
    sketch = _log(shrink_roughly(grey, step))
    for line in _straight_edges(sketch):
        if _is_even_step(sketch, line[None], LEAST_EVEN)[0]:
            normal, reach = line[:2], EDGE_REACH * step
            offset = line[2] * step - normal.sum() * (step - 1) / 2
            profile = np.cumsum([0, *_slopes(_across(_log(grey), np.append(normal, offset), reach))[0]])
            y, x = np.ogrid[: grey.shape[0], : grey.shape[1]]
            nearest = np.rint(normal[0] * x + (normal[1] * y + offset + reach)).astype(np.intp)
            return np.asarray(profile.astype(np.float32).take(nearest, mode="clip"))
    return None


def _straight_edges(light: Floats) -> Iterator[Array]:
    """Those that could be a shadow's, longest first, each as (a, b, c) with ax + by + c the distance from it."""
    soft = cv2.GaussianBlur(light, (3, 3), 0)  # this also widens what is unknown over the hand's own dim rim
    slopes = [cv2.patchNaNs(cv2.Sobel(soft, -1, *order, scale=1000 / 8), 0) for order in ((1, 0), (0, 1))]
    slope_x, slope_y = (slope.astype(np.int16) for slope in slopes)
    edges = cv2.Canny(slope_x, slope_y, 1000 * EDGE_SLOPE, 1000 * EDGE_SLOPE, L2gradient=True)
    found = cv2.HoughLines(edges, 1.5, np.radians(2), round(EDGE_LENGTH * min(light.shape)))
    if found is None or not len(found):
        return
    distances, angles = found.reshape(-1, 2)[:ROUGH_EDGES].T
    rough = np.array([np.cos(angles), np.sin(angles), -distances]).T
    is_even = _is_even_step(light, rough, ROUGHLY_EVEN)
    points, tried = cv2.findNonZero(edges).reshape(-1, 2).astype(np.float32), 0
    for index, line in enumerate(rough):
        if tried == EDGES_TRIED or not is_even[index:].any():
            return
        near = np.abs(points @ line[:2] + line[2]) < 1.5
        if np.count_nonzero(near) >= EDGE_LENGTH * min(light.shape):
            if is_even[index]:
                along_x, along_y, x, y = cv2.fitLine(points[near], cv2.DIST_HUBER, 0.5, 0.01, 0.001).ravel()
                yield np.array([-along_y, along_x, along_y * x - along_x * y])
            points, tried = points[~near], tried + 1


def _is_even_step(light: Floats, lines: Array, share: float) -> Mask:
    """For (n, 3) lines, whether the light differs between the two sides, and by as much along that share of each."""
    normals, centre = lines[:, :1] + 1j * lines[:, 1:2], complex(*light.shape[::-1]) / 2
    feet = centre - ((centre * normals.conj()).real + lines[:, 2:]) * normals
    along = np.arange(-abs(centre), abs(centre), EDGE_SAMPLING)
    sides = ((feet + normals * (1j * along + reach)).astype(np.complex64) for reach in (-EDGE_REACH, EDGE_REACH))
    before, after = (cv2.remap(light, side.real, side.imag, cv2.INTER_LINEAR, borderValue=np.nan) for side in sides)
    steps = after - before
    usual, known = _medians(steps)
    even = np.abs(steps - usual[:, None]) < STEP_TOLERANCE * np.abs(usual[:, None])
    is_long = known * EDGE_SAMPLING >= EDGE_LENGTH * min(light.shape)
    lit = np.count_nonzero(np.isfinite(np.fmax(before, after)), axis=1)
    is_even = even.sum(axis=1) > np.maximum(share * known, LEAST_OF_LIT * lit)
    return np.asarray(is_long & is_even & (np.abs(usual) > LEAST_STEP))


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
    changes, known = _medians(light[1:] - light[:-1])
    return changes, (known / light.shape[1]).astype(np.float32)


def _medians(rows: Floats) -> tuple[Floats, Array]:
    """Of each row: the median of what is not NaN, or else 0, and how many values that is."""
    known = np.count_nonzero(np.isfinite(rows), axis=1)
    return np.where(known, np.sort(rows)[np.arange(len(rows)), known // 2], 0), known
