"""Filters and wrappers that choose features."""
