"""A signal's energy in ten bands of 5 Hz."""

import numpy as np
from scipy.fft import rfft

from streamer.core.jit import vector_kernel
from streamer.core.limits import GRID_HZ
from streamer.core.samples import Array

BAND_HZ = 5
BANDS = 10


def band_energies(windows: Array) -> Array:
    """(windows, signals, BANDS)"""
    centred = np.empty_like(windows)
    _centre(windows, centred)
    out = np.empty((*windows.shape[:2], BANDS), np.float32)
    _sum_bands(rfft(centred, overwrite_x=True).view(np.float32), windows.shape[2], out)
    return out


@vector_kernel
def _centre(windows: Array, out: Array) -> None:
    for window in range(len(windows)):
        for signal in range(windows.shape[1]):
            values, centred, total = windows[window, signal], out[window, signal], 0.0
            for i in range(len(values)):
                total += values[i]
            mean = total / len(values)
            for i in range(len(values)):
                centred[i] = values[i] - mean


@vector_kernel
def _sum_bands(spectra: Array, length: int, out: Array) -> None:
    """`spectra` holds real and imaginary parts in turn."""
    for window in range(len(out)):
        for signal in range(out.shape[1]):
            start = 0
            for band in range(BANDS):
                end = -(
                    -(band + 1) * BAND_HZ * length // GRID_HZ
                )  # the first bin at or past the edge
                parts, energy = spectra[window, signal, 2 * start : 2 * end], np.float32(0)
                for i in range(len(parts)):
                    energy += parts[i] * parts[i]
                out[window, signal, band], start = energy / length, end
