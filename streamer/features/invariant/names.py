"""The rotation-free features by name, laid out as the record that their kernels fill."""

from itertools import pairwise

import numpy as np

RATE = 50  # Hz. Faster vibration says more about the phone than about the vehicle.
FFT_LENGTH = 256
BAND_EDGES = (
    1,
    3,
    5,
    7,
    9,
    12,
    15,
    20,
    26,
    33,
    41,
    51,
    64,
    77,
    92,
    113,
)  # bins of that FFT: 0.2 to 22 Hz
LINE_EDGES = (5, 15, 41, 113)  # 1, 3, 8 and 22 Hz


def _each(*names: str) -> list[str]:
    return [f"{direction}_{name}" for direction in ("vertical", "horizontal") for name in names]


_BANDS = [
    f"{low * RATE / FFT_LENGTH:.1f}_{high * RATE / FFT_LENGTH:.1f}hz"
    for low, high in pairwise(BAND_EDGES)
]
_AVERAGED = {
    "power": _each("power"),
    "lines": _each("lines_low", "lines_mid", "lines_high"),
    "quietest": _each("second_quietest"),
    "range": _each("second_range"),
    "bounce": ["bounce_frequency", "bounce_width"],
    "change": [*(f"horizontal_change_{lag}s" for lag in (1, 2, 4)), "magnitude_change_1s"],
}
AVERAGED = sum(map(len, _AVERAGED.values()))
_LAYOUT = _AVERAGED | {
    "shares": _each(*(f"share_{band}" for band in _BANDS)),
    "levels": _each("second_mean", "second_latest", "second_rise"),
    "shape": ["magnitude_std", "magnitude_skewness", "magnitude_kurtosis"],
    "peaks": [
        f"{kind}_{name}" for kind in ("peak", "trough") for name in ("count", "height", "highest")
    ],
    "averages": [f"{name}_average" for names in _AVERAGED.values() for name in names],
    "history": ["history_length"],
    "stretch": [
        f"stretch_{n}"
        for n in ("expected", "observed", "expected_power", "observed_power", "correlation")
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
