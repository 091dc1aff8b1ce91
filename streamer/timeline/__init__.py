"""A device's time in UTC: its legs, holes and labels. Nothing here does I/O."""
