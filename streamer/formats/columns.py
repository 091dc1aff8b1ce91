"""Finds a recording's columns in its header."""

import re
from collections.abc import Sequence
from typing import NamedTuple

WANTED = "the columns t, x, y and z"
_TIME = ("t", "time", "timestamp", "seconds")


class Columns(NamedTuple):
    t: int
    x: int
    y: int
    z: int
    mode: int | None

    @property
    def present(self) -> list[int]:
        return [column for column in self if column is not None]


def find_columns(header: Sequence[str]) -> Columns | None:
    names = [re.sub(r"[(\[].*|\W", "", name.lower()) for name in header]
    time = next((name for name in _TIME if name in names), None)
    if time is None or not {"x", "y", "z"} <= set(names):
        return None
    t, x, y, z = (names.index(name) for name in (time, "x", "y", "z"))
    return Columns(t, x, y, z, names.index("mode") if "mode" in names else None)
