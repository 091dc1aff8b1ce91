"""Time in whole microseconds, since an ESP32's floats hold UTC only to two minutes."""

import struct
import time

import ntptime

SECOND = 1_000_000
FROM_1970_TO_2000_S = 946_684_800
ASK_EVERY = 600 * SECOND
SLEW = 200  # microseconds a frame: more than any crystal drifts, and far less than a sample


class Clock:
    """The time since power-up, and what to add to it for UTC once that is known."""

    def __init__(self):
        self.offset = 0
        self._answered_offset = 0
        self._ask_at = 0
        self._ticks = time.ticks_ms()
        self._uptime = 0

    def uptime(self):
        """Unlike the board's ticks, it does not wrap round."""
        ticks = time.ticks_ms()
        self._uptime += 1000 * time.ticks_diff(ticks, self._ticks)
        self._ticks = ticks
        return self._uptime

    def slew(self):
        """Move the offset a little towards NTP's last answer, so that times never jump."""
        self.offset += max(-SLEW, min(self._answered_offset - self.offset, SLEW))

    def is_due(self):
        return self.uptime() >= self._ask_at

    def find_utc(self, host):
        self._ask_at = self.uptime() + ASK_EVERY
        ntptime.host = host
        try:
            seconds = ntptime.time()
        except OSError:
            print("No answer from", host, "so the board goes by its own clock")
            return
        if time.gmtime(0)[0] == 2000:  # the epoch depends on the port and the release
            seconds += FROM_1970_TO_2000_S
        self._answered_offset = seconds * SECOND + SECOND // 2 - self.uptime()
        self.offset = self.offset or self._answered_offset


def as_float64(microseconds):
    """The 8 bytes of that many seconds, made with integers alone."""
    if not microseconds:
        return bytes(8)
    fraction = (microseconds << 72) // SECOND
    exponent = 1023 - 20
    while fraction >> 53:
        fraction >>= 1
        exponent += 1
    bits = (exponent << 52) + fraction - (1 << 52)
    return struct.pack("<II", bits & 0xFFFFFFFF, bits >> 32)
