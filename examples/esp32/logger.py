"""Turns the chip's samples into compact frames, and keeps them until the broker has them."""

import asyncio
import struct
from collections import deque

import config
from clock import SECOND, Clock, as_float64
from mpu6050 import SAMPLE_BYTES, SCALE
from publisher import Publisher

POLL_MS = 250
RETRY_MS = 3000
STEERING_FRAMES = 8  # over which a difference between the two clocks is made up


class Logger:
    """Two tasks, one that samples and one that sends, with a bounded queue between them."""

    def __init__(self, chip, wifi):
        most_frames = max(config.QUEUE_BYTES // (chip.rate * SAMPLE_BYTES), 1)
        # When full, it drops the oldest.
        self.queue = deque((), most_frames)  # noqa: RUF037 (MicroPython's takes no keywords)
        self._chip = chip
        self._wifi = wifi
        self._clock = Clock()
        self._samples = b""
        self._start = None  # the uptime of the first of those; None until the chip is started
        self._unacknowledged = None

    async def run(self):
        await asyncio.gather(self._keep_sampling(), self._keep_sending())

    async def _keep_sampling(self):
        while True:
            try:
                self._sample()
            except OSError:
                print("The MPU6050 does not answer: check its wires, and the pins in config.py")
                self._start = None
            await asyncio.sleep_ms(POLL_MS)

    def _sample(self):
        new = None if self._start is None else self._chip.read()
        now = self._clock.uptime()
        if new is None:
            self._chip.start()
            self._samples = b""
            self._start = now
            return
        self._samples += new
        count = len(self._samples) // SAMPLE_BYTES
        if count < self._chip.rate:
            return
        # The chip's clock may be 1% off. Frames are stretched to follow the board's crystal.
        span = count * SECOND // self._chip.rate
        span += (now - self._start - span) // STEERING_FRAMES
        self.queue.append((self._start, count * SECOND / span, self._samples))
        self._samples = b""
        self._start += span

    async def _keep_sending(self):
        publisher = Publisher()
        while True:
            try:
                if self._wifi.isconnected():
                    await self._send_through(publisher)
            except Publisher.FAULTS as fault:
                print("Cannot send to", config.HOST, repr(fault))
            await publisher.close()
            await asyncio.sleep_ms(RETRY_MS)

    async def _send_through(self, publisher):
        await publisher.connect(config.HOST, config.PORT, config.DEVICE, config.PASSWORD)
        if config.NTP_HOST and not self._clock.offset:
            self._clock.find_utc(config.NTP_HOST)
        topic = f"streamer/{config.DEVICE}/accel"
        while self._wifi.isconnected():
            if config.NTP_HOST and self._clock.is_due():
                self._clock.find_utc(config.NTP_HOST)
            if self._unacknowledged:
                await publisher.publish(topic, self._unacknowledged)
                self._unacknowledged = None
            elif self.queue:
                self._unacknowledged = self._frame(*self.queue.popleft())
            else:
                await asyncio.sleep_ms(POLL_MS)

    def _frame(self, start, rate, samples):
        """Stamped only now, so that samples from before NTP's answer get UTC too."""
        self._clock.slew()
        t0 = as_float64(start + self._clock.offset)
        return b"ACC2" + t0 + struct.pack("<ff", rate, SCALE) + samples
