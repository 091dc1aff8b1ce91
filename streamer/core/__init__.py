"""Per-device stream processing: clocks, resampling, windows, smoothing and legs."""
