"""The units of time and of acceleration, and how they are told from the samples."""
