"""Fits estimators to examples, and exports them as model files."""
