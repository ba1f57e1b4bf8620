"""Multi-scale modified competitive code (MSMCC): the direction of the lines in an MCI (Wang, Gai and Da 2020)."""

from functools import cache

import cv2
import numpy as np

from edge.recognition.arrays import ROI_SIZE, Array, Floats

DIRECTIONS = 8
SIGMA = 5.6179  # pixels
SCALES = {0.1767: 0.2, 0.1250: 0.2, 0.0916: 0.3, 0.0625: 0.3}  # cycles a pixel: weight
RADIUS = 17
FLAT_SPAN = 3.0  # grey levels; responses closer together than this show no line

_PADDED = ROI_SIZE + 2 * RADIUS
_RANKS = np.arange(DIRECTIONS, 0, -1, dtype=np.uint8)[:, None, None]


def msmcc_codes(image: Floats) -> Array:
    """A (128, 128) MCI to uint8 codes: i from 1 to 8 where direction i·π/8 responds most, or 0 where it is flat.

    A tie goes to the lower direction.
    """
    responses = gabor_responses(image)
    highest = responses.max(axis=0)
    winners = (responses == highest).view(np.uint8)
    winners *= _RANKS
    return np.asarray((DIRECTIONS + 1 - winners.max(axis=0)) * (highest - responses.min(axis=0) >= FLAT_SPAN))


def gabor_responses(image: Floats) -> Floats:
    """(128, 128) to (8, 128, 128): the weighted sum over scales for each direction, with a mirrored border."""
    padded = cv2.copyMakeBorder(image, RADIUS, RADIUS, RADIUS, RADIUS, cv2.BORDER_REFLECT_101)
    spectra = np.fft.rfft2(padded) * _kernel_spectra()
    rows = np.fft.ifft(spectra, axis=1, out=spectra)[:, -ROI_SIZE:]
    responses = np.ascontiguousarray(np.fft.irfft(rows, _PADDED)[:, :, -ROI_SIZE:], np.float32)
    # On the mirror line itself, directions θ and π − θ respond alike. Rounding must not choose between them.
    for edge in (responses[:, 0], responses[:, -1], responses[:, :, 0], responses[:, :, -1]):
        edge[4:7] = edge[2::-1]
    return responses


def _kernel(direction: int) -> Array:
    """Convolution is linear, so the four scales of one direction fold into one zero-mean kernel."""
    y, x = np.ogrid[-RADIUS : RADIUS + 1, -RADIUS : RADIUS + 1]
    angle = direction * np.pi / DIRECTIONS
    phase = 2 * np.pi * (x * np.cos(angle) + y * np.sin(angle))
    waves = sum(weight * np.cos(frequency * phase) for frequency, weight in SCALES.items())
    kernel = waves * np.exp(-(x**2 + y**2) / (2 * SIGMA**2)) / (2 * np.pi * SIGMA**2)
    return np.asarray(kernel - kernel.mean())


@cache
def _kernel_spectra() -> Array:
    kernels = [_kernel(direction) for direction in range(1, DIRECTIONS + 1)]
    return np.fft.rfft2(kernels, (_PADDED, _PADDED)).astype(np.complex64)
