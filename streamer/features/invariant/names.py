"""The rotation-free features by name, laid out as the record that their kernels fill."""

from itertools import pairwise

import numpy as np

RATE = 50  # Hz. Faster vibration says more about the phone than about the vehicle.
FFT_LENGTH = 256
# Bins of that FFT, from 0.2 to 22 Hz.
BAND_EDGES = (1, 3, 5, 7, 9, 12, 15, 20, 26, 33, 41, 51, 64, 77, 92, 113)
LINE_EDGES = (5, 15, 41, 113)  # 1, 3, 8 and 22 Hz
# The order of the directions, in a field that has both.
VERTICAL = 0
HORIZONTAL = 1


def _both_directions(*names: str) -> list[str]:
    return [f"{direction}_{name}" for direction in ("vertical", "horizontal") for name in names]


_BANDS = [
    f"{low * RATE / FFT_LENGTH:.1f}_{high * RATE / FFT_LENGTH:.1f}hz"
    for low, high in pairwise(BAND_EDGES)
]
_AVERAGED = {
    "power": _both_directions("power"),
    "lines": _both_directions("lines_low", "lines_mid", "lines_high"),
    "quietest": _both_directions("second_quietest"),
    "range": _both_directions("second_range"),
    "bounce": ["bounce_frequency", "bounce_width"],
    "change": [*(f"horizontal_change_{lag}s" for lag in (1, 2, 4)), "magnitude_change_1s"],
}
AVERAGED = sum(map(len, _AVERAGED.values()))
_LAYOUT = _AVERAGED | {
    "shares": _both_directions(*(f"share_{band}" for band in _BANDS)),
    "levels": _both_directions("second_mean", "second_latest", "second_rise"),
    "shape": ["magnitude_std", "magnitude_skewness", "magnitude_kurtosis"],
    "peaks": [
        f"{kind}_{name}" for kind in ("peak", "trough") for name in ("count", "height", "highest")
    ],
    "averages": [f"{name}_average" for names in _AVERAGED.values() for name in names],
    "history": ["history_length"],
    "stretch": [
        "stretch_expected",
        "stretch_observed",
        "stretch_expected_power",
        "stretch_observed_power",
        "stretch_correlation",
    ],
}
NAMES = tuple(name for names in _LAYOUT.values() for name in names)
FEATURES = np.dtype([(field, "f4", (len(names),)) for field, names in _LAYOUT.items()])
# For measuring what each part gives.
PARTS = {
    "history": frozenset(_LAYOUT["averages"] + _LAYOUT["history"] + _LAYOUT["stretch"]),
    "stretch": frozenset(_LAYOUT["stretch"]),
    "band shares": frozenset(_LAYOUT["shares"]),
    "peaks": frozenset(_LAYOUT["peaks"]),
}
