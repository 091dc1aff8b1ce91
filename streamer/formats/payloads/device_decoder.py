"""Decodes one device's messages, whichever formats they come in."""

from typing import Any

from streamer.formats.hints import Hints
from streamer.formats.payloads.decoder import Decoded, Decoder
from streamer.formats.payloads.table import Format


class DeviceDecoder:
    """The decoder of a device's latest format. What an earlier format refused goes with it."""

    __slots__ = ("_decoder", "_hints")

    def __init__(self, hints: Hints) -> None:
        self._hints = hints
        self._decoder: Decoder | None = None

    def feed(self, found: Format, content: Any, now: float) -> Decoded:
        if type(self._decoder) is found.decoder:
            return self._decoder.feed(content, now)
        left_over = self.close()
        self._decoder = found.decoder(self._hints)
        return left_over.then(self._decoder.feed(content, now))

    def flush(self, now: float) -> Decoded:
        return self._decoder.flush(now) if self._decoder else Decoded()

    def close(self) -> Decoded:
        """The next message is decoded afresh."""
        decoder = self._decoder
        self._decoder = None
        return decoder.close() if decoder else Decoded()
