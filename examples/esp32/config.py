"""The logger's settings."""

WIFI_NAME = "my network"
WIFI_PASSWORD = "my password"

# `streamer pair DEVICE` prints these. Give an address: looking up a name holds up the sampling.
DEVICE = "esp32"
HOST = "192.168.1.10"
PORT = 1883
PASSWORD = ""  # empty for a broker with no logins

NTP_HOST = "pool.ntp.org"  # empty to send the time since power-up
RATE_HZ = 50  # 20, 25, 40, 50 or 100
QUEUE_BYTES = 60_000  # of samples that wait for the broker; beyond it the oldest are dropped
SDA_PIN = 21
SCL_PIN = 22
