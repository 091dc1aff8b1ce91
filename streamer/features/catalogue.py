"""Every feature by name, and the named sets of them. Reading it compiles nothing."""

import difflib
from collections.abc import Sequence

from streamer.errors import StreamerError
from streamer.features.invariant import names as invariant
from streamer.features.published import names as published

SHIPPED_SET = "INVARIANT"
SETS: dict[str, tuple[str, ...]] = {SHIPPED_SET: invariant.NAMES, **published.SETS}
KNOWN = frozenset(invariant.NAMES + published.SETS["ALL"])


def resolve(features: str | Sequence[str]) -> tuple[str, ...]:
    """The names in a named set or in a list of features, in any letter case.

    >>> len(resolve("h-sf"))
    94
    """
    if isinstance(features, str):
        if features.upper() not in SETS:
            raise StreamerError(
                f"there is no feature set {features!r}: choose one of {', '.join(SETS)}"
            )
        return SETS[features.upper()]
    names = tuple(dict.fromkeys(name.lower() for name in features))
    if not names:
        raise StreamerError("the list of features is empty: name at least one")
    for name in names:
        if name not in KNOWN:
            raise StreamerError(f"there is no feature {name!r}: {_hint(name)}")
    return names


def _hint(unknown: str) -> str:
    close = difflib.get_close_matches(unknown, KNOWN, n=1)
    if close:
        return f"did you mean {close[0]!r}?"
    return "`streamer features` prints the names"
