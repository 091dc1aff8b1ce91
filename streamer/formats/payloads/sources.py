"""Notices the samples of several devices or sensors in one stream."""

import math

from streamer.formats.payloads.readings import Source

REMEMBERED = 64
MIXED_FOR_S = 10.0  # after the last sign of it
SHOWN_CHARACTERS = 40


class Sources:
    """Whose the latest samples were. One that comes back after another shows a mixture.

    A name that changes for good is no mixture, and nor is a field that only counts.
    """

    __slots__ = ("_last", "_mixed_at", "_mixture", "_seen")

    def __init__(self) -> None:
        self._last: Source = ()
        self._seen: list[int] = []  # hashes
        self._mixture = ""
        self._mixed_at = -math.inf

    def mixture(self, source: Source, now: float = 0.0) -> str:
        """The refusal, for as long as the stream is mixed."""
        if source != self._last:
            if hash(source) in self._seen and (text := difference(self._last, source)):
                self._mixture = text
                self._mixed_at = now
            self._seen = [*self._seen[-REMEMBERED:], hash(source)]
            self._last = source
        return self._mixture if now - self._mixed_at < MIXED_FOR_S else ""


def difference(one: Source, other: Source) -> str:
    """The refusal of samples from both, if a field tells them apart."""
    values = dict(one)
    for name, value in other:
        if values.get(name, value) != value:
            both = sorted(repr(str(text)[:SHOWN_CHARACTERS]) for text in (values[name], value))
            return (
                f"it mixes devices or sensors, as {name[:SHOWN_CHARACTERS]!r} is both "
                f"{' and '.join(both)}: give each its own topic or file"
            )
    return ""
