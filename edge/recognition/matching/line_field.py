"""The line field: how strongly a dark line runs through each cell of the RoI, in each of six directions."""

from functools import cached_property

import cv2
import numpy as np
from numpy import fft

from edge.recognition.arrays import Array, Floats
from edge.recognition.relief import CELL, CELLS, Relief, local_mean

DIRECTIONS = 6

_PADDED = 72  # cells: room for the filters' reach, so that opposite edges do not meet
_CONTRAST_SIGMA = 2.0  # cells
_CONTRAST_FLOOR = 0.3  # of the mean, so that smooth skin is not raised to the level of creases
_SPECTRUM_SIGMA = 2.5  # frequency steps
_SPECTRUM_FLOOR = 0.1  # of the typical power
_RIPPLE = 12  # times the typical power: no skin is so regular, so such frequencies are shut out
_PEAK = 3  # times the power around it: the same for a single frequency
_TINY = np.float32(1e-12)
_ANGLES = np.arange(DIRECTIONS) * np.pi / DIRECTIONS


def _gabors(across: float, along: float, wavelength: float) -> Floats:
    """Spectra of even Gabor kernels with zero mean, positive on dark lines. All three sizes are in pixels."""
    x = fft.fftfreq(_PADDED, 1 / (CELL * _PADDED))
    turned = (x + 1j * x[:, None]) * np.exp(-1j * _ANGLES)[:, None, None]
    envelope = np.exp(-((turned.real / across) ** 2 + (turned.imag / along) ** 2) / 2)
    kernels = envelope * np.cos(2 * np.pi * turned.real / wavelength)
    kernels -= envelope * kernels.sum((1, 2), keepdims=True) / envelope.sum((1, 2), keepdims=True)
    return np.asarray(-fft.rfft2(kernels).real, np.float32)


_FINE = _gabors(across=2.6, along=5.5, wavelength=12)
_FINE -= _FINE.mean(axis=0) / 2  # a dot answers in every direction, and is half as telling as a line
_CREASE_BAND = (_FINE.max(axis=0) > _FINE.max() / 2).ravel().astype(np.float32)
_CREASE_BAND /= _CREASE_BAND.sum()  # as the weights of a mean
_COARSE = np.tensordot(
    np.array([np.cos(2 * _ANGLES), np.sin(2 * _ANGLES), np.full(DIRECTIONS, 0.35)], np.float32),
    _gabors(across=1.9, along=4, wavelength=8.5),
    axes=1,
)
# The spectrum's blur as two small matrices. Rows of frequencies wrap round; columns end at zero and at the highest.
_ROW_BLUR, _COLUMN_BLUR = (
    cv2.GaussianBlur(padded, (1, 21), _SPECTRUM_SIGMA)[10:-10]
    for padded in (
        np.pad(np.eye(_PADDED, dtype=np.float32), ((10, 10), (0, 0)), "wrap"),
        np.pad(np.eye(_PADDED // 2 + 1, dtype=np.float32), ((10, 10), (0, 0)), "reflect"),
    )
)


class LineField:
    """Both fields have unit RMS on usable skin, and are zero elsewhere."""

    def __init__(self, relief: Relief) -> None:
        self.relief = relief
        self.roi = relief.roi
        contrast = np.sqrt(local_mean(relief.detail * relief.detail, relief.usable, _CONTRAST_SIGMA))
        self._spectrum = fft.rfft2(relief.detail * _levelling(contrast), (_PADDED, _PADDED))

    @cached_property
    def fine(self) -> Floats:
        """(6, 64, 64), for the verifier.

        The spectrum is whitened first. Deep principal lines and a device's own sharpness then weigh no more than
        faint texture, so strangers score alike on every device.
        """
        peaks = self._spectrum.real**2 + self._spectrum.imag**2 + _TINY
        power = _ROW_BLUR @ peaks @ _COLUMN_BLUR.T
        typical = np.exp(np.log(power).ravel() @ _CREASE_BAND)
        gain = np.minimum(_RIPPLE * typical / power, 1) * np.minimum(_PEAK * power / peaks, 1)
        return self._filtered(self._spectrum * (gain / np.sqrt(power + _SPECTRUM_FLOOR * typical)) * _FINE)

    @cached_property
    def coarse(self) -> Floats:
        """(3, 64, 64), for the scan: the directions projected on cos 2θ, sin 2θ and their sum."""
        return self._filtered(self._spectrum * _COARSE)

    def _filtered(self, spectra: Array) -> Floats:
        usable = self.relief.usable
        field: Array = fft.irfft(fft.ifft(spectra, axis=1, out=spectra)[:, :CELLS])[..., :CELLS]
        strength = np.sqrt(np.einsum("dyx,dyx->yx", field, field)) * usable
        gain = _levelling(strength) * usable
        energy = cv2.norm(strength * gain, cv2.NORM_L2SQR)
        return np.asarray(field * (gain * (len(field) * int(np.count_nonzero(usable)) / (energy + 1e-12)) ** 0.5))


def _levelling(strength: Array) -> Array:
    return np.asarray(1 / (strength + (_CONTRAST_FLOOR * cv2.mean(strength)[0] + 1e-12)))
