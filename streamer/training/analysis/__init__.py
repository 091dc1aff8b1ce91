"""The statistics of a corpus's features, and their report."""
