"""An MPU6050's accelerometer, read through its FIFO so that the chip keeps the pace."""

ADDRESS = 0x68
SMPLRT_DIV = 0x19
CONFIG = 0x1A
ACCEL_CONFIG = 0x1C
FIFO_EN = 0x23
USER_CTRL = 0x6A
PWR_MGMT_1 = 0x6B
FIFO_COUNT = 0x72
FIFO_R_W = 0x74

SCALE = 9.80665 / 4096  # m/s² in one count, at ±8 g
SAMPLE_BYTES = 6
LOW_PASS = {20: 5, 25: 5, 40: 4, 50: 4, 100: 3}  # by rate: 5 is 10 Hz, 4 is 21 Hz and 3 is 44 Hz
# The FIFO's 1,024 bytes are no whole number of samples, so an overflow mixes up the axes.
NEARLY_FULL_BYTES = 1000


class Mpu6050:
    """The chip, on an I2C bus."""

    def __init__(self, bus, rate):
        if rate not in LOW_PASS:
            raise ValueError("RATE_HZ must be 20, 25, 40, 50 or 100: see config.py")
        self.rate = rate
        self._bus = bus

    def start(self):
        """Set the chip up, with an empty FIFO."""
        self._write(PWR_MGMT_1, 0x01)  # awake, on the gyroscope's clock, which is the steadier
        self._write(CONFIG, LOW_PASS[self.rate])  # with any filter, it divides 1,000 Hz
        self._write(SMPLRT_DIV, 1000 // self.rate - 1)
        self._write(ACCEL_CONFIG, 0x10)  # ±8 g, since running clips at the default ±2 g
        self._write(FIFO_EN, 0x08)  # the accelerometer alone
        self._write(USER_CTRL, 0x04)  # emptying works only while the FIFO is off
        self._write(USER_CTRL, 0x40)

    def read(self):
        """The new samples as little-endian int16. None if the chip must be started again."""
        size = int.from_bytes(self._bus.readfrom_mem(ADDRESS, FIFO_COUNT, 2), "big")
        if not SAMPLE_BYTES <= size <= NEARLY_FULL_BYTES:  # after a loss of power it is asleep
            return None
        big = self._bus.readfrom_mem(ADDRESS, FIFO_R_W, size - size % SAMPLE_BYTES)
        return bytes(big[place ^ 1] for place in range(len(big)))

    def _write(self, register, value):
        self._bus.writeto_mem(ADDRESS, register, bytes([value]))
