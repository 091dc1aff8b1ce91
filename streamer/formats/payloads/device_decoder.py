"""Decodes one device's messages, whichever formats they come in."""

import math
from typing import Any

from streamer.formats.hints import Hints
from streamer.formats.payloads.decoder import Decoded, Decoder
from streamer.formats.payloads.table import Format
from streamer.formats.units.timebase import TICKS, LastHeard


class DeviceDecoder:
    """A decoder for each format that a device has used. The latest one's refusal is what counts."""

    __slots__ = ("_earlier", "_hints", "_latest", "last_heard")

    def __init__(self, hints: Hints) -> None:
        self.last_heard: LastHeard | None = None  # before the device left memory
        self._hints = hints
        self._latest: Decoder | None = None
        self._earlier: dict[type[Decoder], Decoder] = {}

    @property
    def time_unit(self) -> str | None:
        """The unit of the device's own stamps, once it is known."""
        return self._latest.time_unit if self._latest else None

    @property
    def pending(self) -> int:
        """How many samples are held back."""
        if self._latest is None:
            return 0
        return sum(decoder.pending for decoder in (self._latest, *self._earlier.values()))

    def to_seconds(self, ticks: float) -> float:
        """The time that a sample with this stamp gets. It changes nothing.

        While the unit is unknown, it is that of the hints, or else seconds.
        """
        if self._latest and self._latest.time_unit:
            return self._latest.to_seconds(ticks)
        return ticks / TICKS[self._hints.time_unit or "s"]

    def feed(self, found: Format, content: Any, now: float) -> Decoded:
        decoder = self._latest
        if type(decoder) is not found.decoder:
            decoder = self._change_to(found.decoder)
        if not self._earlier:
            return decoder.feed(content, now)
        return self._after_earlier(decoder.feed(content, now), now)

    def flush(self, now: float) -> Decoded:
        if self._latest is None:
            return Decoded()
        return self._after_earlier(self._latest.flush(now), now)

    def close(self) -> Decoded:
        """Give all that can still be used. The next message is decoded afresh."""
        decoded = self.flush(math.inf)
        self._latest = None
        self._earlier.clear()
        self.last_heard = None
        return decoded

    def _change_to(self, kind: type[Decoder]) -> Decoder:
        if self._latest:
            self._earlier[type(self._latest)] = self._latest
        self._latest = self._earlier.pop(kind, None) or kind(self._hints)
        if self.last_heard:
            self._latest.resume(self.last_heard)
            self.last_heard = None
        return self._latest

    def _after_earlier(self, decoded: Decoded, now: float) -> Decoded:
        for decoder in self._earlier.values():
            left_over = decoder.flush(now)
            decoded = left_over.then(decoded)
            decoded.waiting |= left_over.waiting
        return decoded
