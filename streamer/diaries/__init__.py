"""Timelines as tables of legs, trips and days, from the history or from files."""
