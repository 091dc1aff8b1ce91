"""A signal's energy in ten bands of 5 Hz."""

import numpy as np

from streamer.core.jit import vector_kernel
from streamer.core.limits import GRID_HZ
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.features.arrays import copy

BAND_HZ = 5
BANDS = 10


class Bands:
    """The band energies of some signals, with the window of every device."""

    def __init__(self, chosen: Array, windowing: Windowing, capacity: int) -> None:
        self._chosen = chosen
        self._rings = np.zeros((capacity, len(chosen), windowing.samples), np.float32)
        edges_hz = BAND_HZ * np.arange(BANDS + 1)
        # The first bin at or past each edge. Bin 0 holds only the mean.
        self._edges = np.ceil(edges_hz * windowing.samples / GRID_HZ).astype(np.int64).clip(min=1)

    @property
    def memory(self) -> list[Array]:
        return [self._rings]

    def compute(self, info: Array, signals: Array, windows: int) -> Array:
        """(windows, signals, BANDS)"""
        from scipy.fft import rfft  # quicker than NumPy's, but slow to import

        _, channels, length = self._rings.shape
        centred = np.empty((windows, channels, length), np.float32)
        _slide(self._rings, info, signals, self._chosen, centred)
        out = np.empty((windows, channels, BANDS), np.float32)
        _sum_bands(rfft(centred).view(np.float32), self._edges, length, out)
        return out


@vector_kernel
def _slide(rings: Array, info: Array, signals: Array, chosen: Array, out: Array) -> None:
    """A ring need not be put in order, since turning it changes only its spectrum's phases."""
    for number in range(len(info)):
        block = info[number]
        start = block.index * signals.shape[2] % rings.shape[2]
        for channel in range(len(chosen)):
            ring = rings[block.row, channel]
            copy(signals[number, chosen[channel]], ring[start:])
            if block.window >= 0:
                _centre(ring, out[block.window, channel])


@vector_kernel
def _centre(values: Array, out: Array) -> None:
    """Take off the mean, whose rounding in the FFT would spill into every bin."""
    total = np.float32(0)
    for i in range(len(values)):
        total += values[i]
    mean = np.float32(total / len(values))
    for i in range(len(values)):
        out[i] = values[i] - mean


@vector_kernel
def _sum_bands(spectra: Array, edges: Array, length: int, out: Array) -> None:
    """`spectra` holds real and imaginary parts in turn."""
    for window in range(len(out)):
        for channel in range(out.shape[1]):
            for band in range(BANDS):
                parts = spectra[window, channel, 2 * edges[band] : 2 * edges[band + 1]]
                energy = np.float32(0)
                for i in range(len(parts)):
                    energy += parts[i] * parts[i]
                out[window, channel, band] = energy / length
