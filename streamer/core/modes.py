"""Modes, and the families that they fall into."""

from collections.abc import Iterable, Mapping

import numpy as np

# The kinds of mode.
STILL = 0
FOOT = 1
RIDE = 2
VEHICLE_FAMILIES = ("road", "rail")
USUAL_FAMILIES = {
    "still": "still",
    "walk": "foot",
    "run": "foot",
    "bike": "bike",
    "car": "road",
    "bus": "road",
    "train": "rail",
    "tram": "rail",
    "metro": "rail",
    "subway": "rail",
    "walking": "foot",
    "running": "foot",
    "cycling": "bike",
    "bicycle": "bike",
    "stationary": "still",
}


def usual_families(modes: Iterable[str]) -> dict[str, str]:
    """The modes in their usual order, each with its family. An unknown mode is its own family.

    >>> usual_families(["ferry", "bus", "walk"])
    {'walk': 'foot', 'bus': 'road', 'ferry': 'ferry'}
    """
    present = set(modes)
    known = {mode: family for mode, family in USUAL_FAMILIES.items() if mode in present}
    return known | {mode: mode for mode in sorted(present - set(known))}


class Taxonomy:
    """A model's modes, in the order of its output, and the family of each."""

    def __init__(self, family_of: Mapping[str, str]) -> None:
        self.family_of = dict(family_of)
        self.modes = tuple(family_of)
        self.families = tuple(dict.fromkeys(family_of.values()))
        self.family_index = np.array([self.families.index(family) for family in family_of.values()])

    def within(self, *families: str) -> np.ndarray:
        """For each mode, whether it is in one of these families."""
        return np.array([family in families for family in self.family_of.values()])

    @property
    def kinds(self) -> np.ndarray:
        """Each mode's kind, which is what the smoother's rules speak of."""
        kinds = np.full(len(self.modes), RIDE)
        kinds[self.within("foot")] = FOOT
        kinds[self.within("still")] = STILL
        return kinds
