"""The one code path from samples to predictions. It does no I/O and reads no clock."""
