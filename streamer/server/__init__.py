"""Puts the parts together, so that a command imports one thing."""
