"""Slow and obvious NumPy and SciPy oracles for the kernels."""
