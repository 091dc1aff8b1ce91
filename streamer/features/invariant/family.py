"""Computes the rotation-free features, which share nearly all their work."""

from collections.abc import Sequence

import numpy as np

from streamer.core.jit import vector_kernel
from streamer.core.resample import Blocks
from streamer.core.samples import Array
from streamer.core.windows import Windowing
from streamer.errors import StreamerError
from streamer.features.invariant.bands import describe_bands
from streamer.features.invariant.frame import PAST, decimate, upright
from streamer.features.invariant.history import HISTORY, MEMORY_S, remember
from streamer.features.invariant.names import FEATURES, FFT_LENGTH, NAMES, RATE
from streamer.features.invariant.statistics import PARTS, describe_magnitude, describe_parts


class Invariant:
    """The family of features that do not depend on how the phone is turned."""

    columns: Sequence[str] = NAMES

    def __init__(self, wanted: Sequence[str], windowing: Windowing, capacity: int) -> None:
        if windowing.samples % (2 * PARTS) or windowing.block % 2:
            raise StreamerError(
                "the INVARIANT features need a window in steps of 0.1 s "
                "and a hop in steps of 0.02 s"
            )
        length = windowing.samples // 2
        self._padded_length = max(FFT_LENGTH, 1 << (length - 1).bit_length())
        taper = np.hanning(length + 2)[1:-1]
        # Scaled so that the bins' powers sum to the variance. The FFT divides by its length.
        scale = np.sqrt((taper**2).sum() * self._padded_length / 2) / self._padded_length
        self._taper = (taper / scale).astype(np.float32)
        self._log_hz = np.log(np.fft.rfftfreq(self._padded_length, 1 / RATE).clip(1e-9))
        self._keep = max(1 - windowing.hop / MEMORY_S, 0.0)
        self._pasts = np.zeros((capacity, 3, PAST), np.float32)
        self._windows = np.zeros((capacity, 3, length), np.float32)
        self._histories = np.zeros(capacity, HISTORY)
        # Scratch space, since kernels allocate nothing.
        self._padded = np.zeros(PAST + 3 * length, np.float32)
        self._magnitudes = np.zeros(2 * length)
        self._parts = np.zeros((6, PARTS))
        self._power = np.zeros((2, len(self._log_hz)))

    @property
    def memory(self) -> list[Array]:
        return [self._pasts, self._windows, self._histories]

    def compute(self, blocks: Blocks, windows: int) -> Array:
        out = np.empty(windows, FEATURES)
        values = np.ndarray((windows, len(NAMES)), np.float32, out)
        gravity = np.empty((windows, 3))
        frames = np.empty((windows, 3, self._padded_length), np.float32)
        _in_time(
            self._pasts,
            self._windows,
            *blocks,
            self._taper,
            self._padded,
            self._magnitudes,
            self._parts,
            frames,
            gravity,
            out,
        )
        if windows:
            # NumPy's spares the slow import of SciPy's. With no `norm`, it would work in doubles.
            spectra = np.fft.rfft(frames, norm="forward").view(np.float32)
            _in_frequency(
                self._histories,
                blocks.info,
                spectra,
                gravity,
                self._log_hz,
                self._keep,
                self._power,
                values,
                out,
            )
        return values


@vector_kernel
def _in_time(
    pasts: Array,
    windows: Array,
    info: Array,
    xyz: Array,
    taper: Array,
    padded: Array,
    magnitudes: Array,
    parts: Array,
    frames: Array,
    gravity: Array,
    out: Array,
) -> None:
    """Fill the features of the samples, and leave each window in `frames`, ready for the FFT."""
    length = len(taper)
    for number in range(len(info)):
        block = info[number]
        decimate(pasts[block.row], block.index == 0, xyz[number], padded, windows[block.row])
        if block.window >= 0:
            frame = frames[block.window]
            g = upright(windows[block.row], gravity[block.window], frame)
            describe_parts(frame, length, g, parts, out[block.window])
            describe_magnitude(frame, length, g, magnitudes, out[block.window])
            _taper_and_pad(frame, taper)


@vector_kernel
def _taper_and_pad(frame: Array, taper: Array) -> None:
    for axis in range(3):
        samples = frame[axis]
        padding = frame[axis, len(taper) :]
        for i in range(len(taper)):
            samples[i] *= taper[i]
        for i in range(len(padding)):
            padding[i] = 0


@vector_kernel
def _in_frequency(
    histories: Array,
    info: Array,
    spectra: Array,
    gravity: Array,
    log_hz: Array,
    keep: float,
    power: Array,
    values: Array,
    out: Array,
) -> None:
    """Fill the features of the spectra, and of the history.

    `values` and `out` are the same memory, as rows and as records.
    """
    for number in range(len(info)):
        block = info[number]
        window = block.window
        if window >= 0:
            walking = describe_bands(spectra[window], log_hz, power, out[window])
            remember(
                histories[block.row],
                block.track,
                keep * (1 - walking),
                gravity[window],
                values[window],
                out[window],
            )
