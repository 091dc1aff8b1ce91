"""The names of the 376 features, and the thesis's ten sets of them."""

from collections.abc import Iterable
from typing import NamedTuple

DIRECTIONAL = ("dx", "dy", "dz", "hx", "hy", "hz")
MAGNITUDES = ("a", "d", "v", "h")
SIGNALS = DIRECTIONAL + MAGNITUDES
DOMAINS = ("statistical", "frequency", "peak")

_SHAPE = ("mean", "std", "skew")
_PERCENTILES = ("p05", "p95")
_WHOLE = (*_SHAPE, *_PERCENTILES, "max_abs")
_BY_SIGN = tuple(
    f"{sign}_{name}" for sign in ("positive", "negative") for name in _SHAPE + _PERCENTILES
)
_BANDS = tuple(f"energy_{low}_{low + 5}hz" for low in range(0, 50, 5))
_PEAK = (
    "count",
    *(f"{of}_{name}" for of in ("height", "width", "width_height", "area") for name in _SHAPE),
)
_PEAKS = tuple(f"{way}_peak_{name}" for way in ("accel", "decel") for name in _PEAK)


class Group(NamedTuple):
    """The features of one signal in one domain, which are computed together."""

    signal: str
    domain: str

    @property
    def names(self) -> tuple[str, ...]:
        directional = self.signal in DIRECTIONAL
        suffixes = {
            "statistical": _WHOLE + _BY_SIGN if directional else _WHOLE,
            "frequency": _BANDS,
            "peak": _PEAKS if directional else (),
        }
        return tuple(f"{self.signal}_{suffix}" for suffix in suffixes[self.domain])


def _names(signals: Iterable[str], domains: tuple[str, ...]) -> tuple[str, ...]:
    return tuple(
        name for signal in signals for domain in domains for name in Group(signal, domain).names
    )


_GROUPS = [Group(signal, domain) for signal in SIGNALS for domain in DOMAINS]
GROUP_OF = {name: group for group in _GROUPS for name in group.names}

_DYNAMIC = ("d", "dx", "dy", "dz")
_HORIZONTAL = ("h", "hx", "hy", "hz")
SETS = {
    "D-S": _names(_DYNAMIC, ("statistical",)),
    "D-SF": _names(_DYNAMIC, ("statistical", "frequency")),
    "D-SFP": _names(_DYNAMIC, DOMAINS),
    "H-S": _names(_HORIZONTAL, ("statistical",)),
    "H-SF": _names(_HORIZONTAL, ("statistical", "frequency")),
    "H-SFP": _names(_HORIZONTAL, DOMAINS),
    "DIR-P": _names(DIRECTIONAL, ("peak",)),
    "DIR-SFP": _names(DIRECTIONAL, DOMAINS),
    "ALL": _names(SIGNALS, DOMAINS),
    # The thesis's highest Kruskal-Wallis p-values, so the least telling: kept for comparison.
    "TOP": ("hy_mean", "dx_mean", "dy_mean", "hx_mean", "hz_mean", "hz_skew", "hy_skew"),
}
