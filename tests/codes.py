"""Reads QR codes as a phone would see them on white paper."""

import re

import numpy as np
import zxingcpp

PIXELS = 4  # of a module


def scanned(image):
    """Only codes that are dark on light."""
    found = zxingcpp.read_barcodes(image, zxingcpp.BarcodeFormat.QRCode, try_invert=False)
    return [code.text for code in found]


def printed_codes(text):
    """The contents of the codes in the text, with its blocks in black ink."""
    lines = re.sub(r"\x1b\[[\d;]*m", "", text).splitlines()
    width = max(map(len, lines))
    inked = [
        [character in blocks for character in line.ljust(width)]
        for line in lines
        for blocks in ("▀█", "▄█")
    ]
    paper = np.where(inked, 0, 255).astype(np.uint8)
    return scanned(paper.repeat(PIXELS, axis=0).repeat(PIXELS, axis=1))
