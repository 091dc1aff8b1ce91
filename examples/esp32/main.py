"""What the board runs at power-up."""

import asyncio

import config
import network
from logger import Logger
from machine import I2C, Pin
from mpu6050 import Mpu6050

bus = I2C(0, sda=Pin(config.SDA_PIN), scl=Pin(config.SCL_PIN), freq=400_000)
wifi = network.WLAN(network.STA_IF)
wifi.active(True)
if not wifi.isconnected():
    wifi.connect(config.WIFI_NAME, config.WIFI_PASSWORD)  # the board keeps trying by itself
logger = Logger(Mpu6050(bus, config.RATE_HZ), wifi)
asyncio.run(logger.run())
