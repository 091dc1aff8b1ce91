"""The forms that samples come in: payloads, files and units."""
