"""Recordings and simulated trips as live streams."""
