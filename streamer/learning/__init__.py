"""Learns one person's phone and vehicles from their labels, on top of a model."""
