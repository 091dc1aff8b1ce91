"""Runs the firmware under MicroPython's Unix port: board.py FIRMWARE SAMPLES SETTINGS

It stands in for the chip, Wi-Fi, NTP and the board's ticks. Time passes as the chip is read.
"""

import asyncio
import json
import struct
import sys

TICKS_WRAP = 1 << 30
STEP_MS = 250
CHIP_CLOCK = 1.01  # it runs fast


class Board:
    """The modules `machine`, `network`, `ntptime`, `time` and `asyncio`, and all that they give."""

    STA_IF = 0

    def __init__(self):
        self.ms = 0
        self.registers = {0x6B: 0x40}
        self.fifo = b""
        self.chip_ms = 0
        self.sampler = None

    def I2C(self, *_, **__):
        return self

    Pin = WLAN = active = connect = I2C

    def isconnected(self):
        return not any(start <= self.ms / 1000 < end for start, end in SETTINGS["offline"])

    def time(self):
        if not SETTINGS["utc"]:
            raise OSError(110)
        return (
            SETTINGS["utc"] - 946_684_800 + self.ms // 1000 + SETTINGS["drift"] * (self.ms > 5000)
        )

    def gmtime(self, _):
        return (2000,)

    def ticks_ms(self):
        return (self.ms - 20_000) % TICKS_WRAP

    def ticks_diff(self, later, earlier):
        return (later - earlier) % TICKS_WRAP

    def writeto_mem(self, address, register, data):
        assert address == 0x68
        if register == 0x6A and data[0] == 0x04:
            self.fifo = b""
        self.registers[register] = data[0]

    def readfrom_mem(self, address, register, size):
        if register == 0x72:
            return struct.pack(">H", len(self.fifo))
        assert register == 0x74
        data = self.fifo[:size]
        self.fifo = self.fifo[size:]
        return data

    def advance(self, ms):
        self.ms += ms
        assert (self.registers[0x6B], self.registers[0x6A], self.registers[0x23]) == (1, 0x40, 8)
        assert 1 <= self.registers[0x1A] <= 6  # or else it would divide 8 kHz
        counts_in_g = 16384 >> (self.registers[0x1C] >> 3)
        while self.chip_ms < self.ms * CHIP_CLOCK:
            xyz = struct.unpack_from("<3f", SAMPLES, 12 * self.chip_ms)
            counts = [round(value * counts_in_g) for value in xyz]
            self.fifo = (self.fifo + struct.pack(">3h", *counts))[-1024:]
            self.chip_ms += self.registers[0x19] + 1

    gather = staticmethod(asyncio.gather)

    async def sleep_ms(self, _):
        """The logger's waits. Time stands still while it has something to send, and can."""
        self.sampler = self.sampler or asyncio.current_task()
        await asyncio.sleep_ms(1)
        if asyncio.current_task() is not self.sampler:
            return
        logger = sys.modules["main"].logger
        while self.isconnected() and (logger.queue or logger._unacknowledged):
            await asyncio.sleep_ms(1)
        if self.ms >= 1000 * SETTINGS["seconds"]:
            sys.exit()
        self.advance(5000 if self.ms == 1000 * SETTINGS["stall"] else STEP_MS)


def lose_an_answer(stream_class):
    read = stream_class.readexactly
    answers = []

    async def readexactly(stream, size):
        answers.append(await read(stream, size))
        if len(answers) == SETTINGS["lost_answer"]:
            raise OSError(104)
        return answers[-1]

    stream_class.readexactly = readexactly


if __name__ == "__main__":
    with open(sys.argv[2], "rb") as file:  # noqa: PTH123 (MicroPython has no pathlib)
        SAMPLES = file.read()  # float32 in g, at 1,000 Hz by the chip's clock
    SETTINGS = json.loads(sys.argv[3])
    lose_an_answer(asyncio.StreamReader)
    board = Board()
    for name in "machine", "network", "ntptime":
        sys.modules[name] = board
    sys.path.insert(0, sys.argv[1])
    for name, value in SETTINGS["config"].items():
        setattr(__import__("config"), name, value)
    __import__("clock").time = board
    __import__("clock").ASK_EVERY = SETTINGS["ask_every_s"] * 1_000_000
    __import__("logger").asyncio = board
    __import__("main")
