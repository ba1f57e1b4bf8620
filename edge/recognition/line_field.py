"""The line field: how strongly a dark line runs through each cell of the RoI, in each of six directions."""

from functools import cached_property

import cv2
import numpy as np
from scipy import fft

from edge.recognition.arrays import ROI_SIZE, Array, Floats
from edge.recognition.roi import Roi, smooth_shape
from firmware_bridge.frame import Modality

DIRECTIONS = 6
CELL = 2  # pixels
CELLS = ROI_SIZE // CELL
DARK_FLOOR = 8  # grey added before the logarithm, so that noise in black is not contrast

_PADDED = 144  # the FFT's side: room for the filters' reach, so that opposite edges do not meet
_BAND = _PADDED // (2 * CELL)  # frequencies that a grid of cells can hold
_SHADING_SIGMA = 4.0  # pixels
_CONTRAST_FLOOR = 0.3  # of the mean, so that smooth skin is not raised to the level of creases
_SPECTRUM_SIGMA = 2.5  # frequency steps
_SPECTRUM_FLOOR = 0.1  # of the typical power
_RIPPLE = 12  # times the typical power: no skin is so regular, so such frequencies are shut out
_PEAK = 3  # times the power around it: the same for a single frequency
_ANGLES = np.arange(DIRECTIONS) * np.pi / DIRECTIONS


def _low_band(spectrum: Array) -> Array:
    """Keeping only the low frequencies is keeping every second pixel, without aliasing."""
    return np.concatenate([spectrum[..., :_BAND, : _BAND + 1], spectrum[..., -_BAND:, : _BAND + 1]], axis=-2)


def _gabors(across: float, along: float, wavelength: float) -> Floats:
    """Spectra of even Gabor kernels with zero mean, positive on dark lines. All three sizes are in pixels."""
    x = fft.fftfreq(_PADDED, 1 / _PADDED)
    turned = (x + 1j * x[:, None]) * np.exp(-1j * _ANGLES)[:, None, None]
    envelope = np.exp(-((turned.real / across) ** 2 + (turned.imag / along) ** 2) / 2)
    kernels = envelope * np.cos(2 * np.pi * turned.real / wavelength)
    kernels -= envelope * kernels.sum((1, 2), keepdims=True) / envelope.sum((1, 2), keepdims=True)
    return _low_band(-fft.rfft2(kernels).real).astype(np.float32)


_FINE = _gabors(across=2.6, along=5.5, wavelength=12)
_FINE -= _FINE.mean(axis=0) / 2  # a dot answers in every direction, and is half as telling as a line
_CREASE_BAND = _FINE.max(axis=0) > _FINE.max() / 2
_COARSE = np.tensordot(
    np.array([np.cos(2 * _ANGLES), np.sin(2 * _ANGLES), np.full(DIRECTIONS, 0.35)], np.float32),
    _gabors(across=2.1, along=4, wavelength=9.5),
    axes=1,
)


def heights(values: Floats, modality: Modality) -> Floats:
    """Log grey, or millimetres towards the camera. In both a crease is low, and a fixed pattern is an added term."""
    return -values if modality is Modality.DEPTH else np.log(values + np.float32(DARK_FLOOR))


def relief(roi: Roi) -> Floats:
    """(128, 128) heights less their smooth shape, and zero off usable skin."""
    height = heights(roi.values, roi.modality)
    return np.asarray((height - smooth_shape(height, roi.usable)) * roi.usable)


def local_mean(values: Floats, known: Array, sigma: float) -> Floats:
    """A Gaussian mean over the known pixels alone. `values` must be zero elsewhere."""
    size = (2 * round(2.5 * sigma) + 1,) * 2
    mean: Array = cv2.GaussianBlur(values, size, sigma)
    if not known.all():
        mean /= cv2.GaussianBlur(known.astype(np.float32), size, sigma) + np.float32(1e-4)
    return np.asarray(mean)


class LineField:
    """Both fields have unit RMS on usable skin, and are zero elsewhere."""

    def __init__(self, roi: Roi) -> None:
        self.roi = roi
        self.usable = roi.usable[::CELL, ::CELL]
        detail = relief(roi)
        detail = (detail - local_mean(detail, roi.usable, _SHADING_SIGMA)) * roi.usable
        detail = _levelled(detail, np.sqrt(local_mean(detail * detail, roi.usable, _SHADING_SIGMA)))
        self._spectrum = _low_band(fft.rfft2(detail, (_PADDED, _PADDED)))

    @cached_property
    def fine(self) -> Floats:
        """(6, 64, 64), for the verifier.

        The spectrum is whitened first. Deep principal lines and a device's own sharpness then weigh no more than
        faint texture, so strangers score alike on every device.
        """
        peaks = np.abs(self._spectrum) ** 2 + np.float32(1e-12)
        power = fft.ifftshift(cv2.GaussianBlur(fft.fftshift(peaks, axes=0), (0, 0), _SPECTRUM_SIGMA), axes=0)
        typical = np.exp(np.log(power[_CREASE_BAND]).mean())
        gain = (
            np.minimum(_RIPPLE * typical / power, 1)
            * np.minimum(_PEAK * power / peaks, 1)
            / np.sqrt(power + _SPECTRUM_FLOOR * typical)
        )
        return self._filtered(self._spectrum * gain * _FINE)

    @cached_property
    def coarse(self) -> Floats:
        """(3, 64, 64), for the scan: the directions projected on cos 2θ, sin 2θ and their sum."""
        return self._filtered(self._spectrum * _COARSE)

    def _filtered(self, spectra: Array) -> Floats:
        field: Array = fft.irfft2(spectra)[:, :CELLS, :CELLS] * self.usable
        field = _levelled(field, np.sqrt(np.einsum("dyx,dyx->yx", field, field)))
        energy = float(np.vdot(field, field))
        return np.asarray(field * (len(field) * float(self.usable.sum()) / (energy + 1e-12)) ** 0.5)


def _levelled(values: Array, strength: Array) -> Floats:
    return np.asarray(values / (strength + _CONTRAST_FLOOR * strength.mean() + 1e-12), np.float32)
