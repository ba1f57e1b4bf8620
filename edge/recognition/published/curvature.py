"""Mean and Gaussian curvature by Besl and Jain's masks, and the mean curvature image (MCI) of Zhang et al. 2009."""

from functools import lru_cache

import cv2
import numpy as np

from edge.recognition.arrays import DEPTH_PITCH, Array, Floats

_BINOMIAL = np.array([1, 6, 15, 20, 15, 6, 1]) / 64
_STEPS = np.arange(-3, 4)
# Least squares over seven pixels gives the value, the slope and the second derivative of a parabola.
_FITS = (np.full(7, 1 / 7), _STEPS / 28, (_STEPS**2 - 4) / 42)
_MARGIN = 6  # the reach of smoothing and fit together
_EPSILON = float(np.finfo(np.float32).eps)

MCI_MIDDLE = 127.5
MCI_RANGE = 4  # standard deviations from the middle to black or white


def curvatures(depth: Array, pitch: float = DEPTH_PITCH) -> tuple[Floats, Floats]:
    """(h, w) finite distances in mm, `pitch` mm apart, to mean curvature H in 1/mm and Gaussian K in 1/mm².

        H = ((1 + fx²)·fyy + (1 + fy²)·fxx − 2·fx·fy·fxy) / (2·(1 + fx² + fy²)^1.5)
        K = (fxx·fyy − fxy²) / (1 + fx² + fy²)²

    A bump towards the camera has H > 0. What float32 rounding of the depth could explain is exactly zero.
    """
    fx, fy, fxx, fyy, fxy = _derivatives(depth, pitch)
    along_x, along_y = 1 + fx * fx, 1 + fy * fy
    metric = along_x + along_y - 1
    mean = (0.5 * (along_x * fyy + along_y * fxx) - fx * fy * fxy) / (metric * np.sqrt(metric))
    gaussian = (fxx * fyy - fxy * fxy) / (metric * metric)

    rounding = _EPSILON * float(np.abs(depth).max()) / pitch**2
    size = np.abs(mean)
    mean[size <= rounding / 2] = 0
    gaussian[np.abs(gaussian) <= rounding * (2 * size + rounding)] = 0
    return mean, gaussian


def curvature_image(mean: Floats) -> Floats:
    """H to grey from 0 to 255, with dark creases: 255·(0.5·(H − mean)/(4·std) + 0.5), clipped. A plane is mid-grey."""
    centred = mean - mean.mean()
    spread = deviation(centred)
    gain = MCI_MIDDLE / (MCI_RANGE * spread) if spread else 0.0
    return np.asarray(np.clip(centred * gain + MCI_MIDDLE, 0, 255), np.float32)


def deviation(values: Floats) -> float:
    """The standard deviation of a map, several times quicker than numpy's."""
    return float(cv2.meanStdDev(values)[1].item())


def _derivatives(depth: Array, pitch: float) -> list[Array]:
    """fx, fy, fxx, fyy and fxy of the smoothed surface."""
    height, width = depth.shape
    relief = np.subtract(depth, float(depth[height // 2, width // 2])).astype(np.float32, order="C")
    surface = _extend(relief)
    value, slope, bend = _masks(pitch)
    inside = np.s_[_MARGIN:-_MARGIN, _MARGIN:-_MARGIN]
    pairs = ((slope, value), (value, slope), (bend, value), (value, bend), (slope, slope))
    return [np.ascontiguousarray(cv2.sepFilter2D(surface, -1, across, down)[inside]) for across, down in pairs]


def _extend(surface: Floats) -> Array:
    """Odd reflection about each edge, which continues a plane as a plane."""
    extended = cv2.copyMakeBorder(surface, _MARGIN, _MARGIN, _MARGIN, _MARGIN, cv2.BORDER_REFLECT_101)
    for view in (extended, extended.T):
        view[:_MARGIN] = 2 * view[_MARGIN] - view[:_MARGIN]
        view[-_MARGIN:] = 2 * view[-_MARGIN - 1] - view[-_MARGIN:]
    return extended


@lru_cache(maxsize=4)
def _masks(pitch: float) -> list[Floats]:
    """The three fits in millimetres, each with the smoothing folded in."""
    return [(np.convolve(fit, _BINOMIAL) / pitch**order).astype(np.float32) for order, fit in enumerate(_FITS)]
